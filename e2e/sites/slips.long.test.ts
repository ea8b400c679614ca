// @module-tag long
// @module-tag lab
import { expect, test } from "vitest";
import { azureBucket } from "../backup/buckets.ts";
import { pluginAt } from "../plugin/verbs.ts";
import { applyRestore } from "../restore/verbs.ts";
import { eventually, ownNamespace } from "../support/index.ts";
import { isPrimary, isStandby, missingAt, type Site, startSites, twoSites, writerAt } from "./verbs.ts";

const slow = { timeout: 900_000 };

const containersOf = async ({ cluster }: Site) =>
  (await cluster.pods()).map(({ status }) => status.containerStatuses[0].containerID);

test("a running cluster gains a site, moves there and drops spec.site, with no restart", slow, async () => {
  const { paris, lyon } = await twoSites(await ownNamespace("move"), { spec: { auth: {}, TLS: { auto: {} } } });
  await Promise.all([paris.apply(), paris.applyBackup()]);
  await paris.cluster.settled();
  const [writer, before] = [writerAt(paris), await containersOf(paris)];
  await (await paris.applyBackup()).succeeded();

  // The new site names itself, and is applied first.
  await Promise.all([lyon.apply("lyon"), lyon.applyBackup()]);
  await lyon.cluster.condition("Promotable", "False", /a cluster that is no site/);
  await paris.apply("paris");
  await isStandby(lyon);
  await lyon.cluster.condition("Progressing", "True", /BothPrimary/);
  expect(await containersOf(paris)).toEqual(before);
  await eventually(
    async () => (await lyon.ns.get("etcdbackups", "stream")).status.verification?.last?.succeeded === true,
  );

  await paris.apply("lyon");
  await isPrimary(lyon);
  await lyon.cluster.settled();
  expect(await missingAt(lyon.cluster, [writer])).toEqual([]);
  const after = await containersOf(lyon);

  // An old manifest does not wake the old site, and a restore does not either.
  await paris.apply();
  await paris.cluster.condition("Degraded", "True", /SiteLeftOut/);
  await applyRestore(paris.ns, "wake", "main", { etcdBackup: { name: "stream" } });
  await eventually(async () => expect((await paris.ns.get("etcdrestores", "wake")).status.reason).toMatch(/standby/));
  expect(await paris.cluster.pods()).toEqual([]);
  await lyon.apply();
  await lyon.cluster.condition("Degraded", "True", /SiteLeftOut.*paris/);

  await paris.cluster.delete();
  await lyon.until(({ site, state }) => !site && state === "Settled");
  expect(await containersOf(lyon)).toEqual(after);
  await lyon.cluster.write("alone", "yes");
  const { header } = await lyon.cluster.etcd((client) => client.get("alone").exec());
  await (await lyon.applyBackup()).reached(Number(header.revision));
});

test(
  "putting the value back cancels a switchover, and a second site of the same name does not start",
  slow,
  async () => {
    const { paris, lyon } = await twoSites(await ownNamespace("cancel"));
    await startSites(paris, lyon);
    const [writer, before] = [writerAt(paris), await containersOf(paris)];
    const seeds = () => lyon.ns.list("pods", "etcd.database.coreos.com/seed-of");

    paris.relay.handling = ({ method, url }) => (method === "PUT" && url!.includes("stream_v") ? "hold" : "pass");
    await Promise.all([lyon.apply("lyon"), paris.apply("lyon")]);
    await paris.until(({ site }) => site.handover?.fenced);
    await paris.cluster.condition("Available", "False", /SwitchingOver/);
    await paris.apply("paris");
    await paris.ns.event("main", "Switchover Cancelled");
    await writer.progress();
    paris.rejoinStore();
    paris.relay.release();
    await paris.cluster.settled();
    expect(await containersOf(paris)).toEqual(before);
    await eventually(async () => (await seeds()).length === 0);

    // The record is stored, although paris never hears that, so it is too late to put the value back.
    paris.relay.handling = ({ method, url }) => (method === "PUT" && url!.includes("record_") ? "mute" : "pass");
    await paris.apply("lyon");
    await lyon.until(({ site }) => site.primary === "lyon");
    await paris.apply("paris");
    await isPrimary(lyon);
    await isStandby(paris);
    expect(await missingAt(lyon.cluster, [writer])).toEqual([]);

    await paris.cluster.patch({ site: { name: "lyon", primary: "lyon" } });
    await paris.cluster.condition("Degraded", "True", /SiteNameTaken/);
    expect(await paris.cluster.pods()).toEqual([]);
  },
);

test(
  "on Azure, a site that has never served is promoted, and a primary that was down stops when it returns",
  slow,
  async () => {
    const spec = { size: 1, auth: {}, retainClaims: true };
    const { paris, lyon } = await twoSites(await ownNamespace("failover"), { newBucket: azureBucket, spec });
    for (const site of [lyon, paris]) await Promise.all([site.apply("paris"), site.applyBackup()]);
    await isStandby(lyon);
    const password = await eventually(async () => atob((await lyon.ns.get("secrets", "main-root")).data.password));
    paris.cluster.rootPassword = lyon.cluster.rootPassword = password;
    const { header } = await eventually(() => paris.cluster.etcd((client) => client.put("stored").value("yes").exec()));
    await (await paris.applyBackup()).reached(Number(header.revision));
    paris.cutFromStore();
    await paris.cluster.write("unstored", "yes");

    // Only the PVC is left of paris, and it comes back from a manifest that has no `site`.
    await paris.cluster.delete();
    await eventually(async () => (await paris.cluster.pods()).length === 0);
    await lyon.cluster.condition("Primary", "False", /PrimarySilent/);
    expect(await pluginAt(lyon.ns, "promote main --yes")).toMatch(/is the primary: recovered.*exit 0/s);
    expect([await lyon.cluster.read("stored"), await lyon.cluster.read("unstored")]).toEqual(["yes", null]);

    paris.rejoinStore();
    await paris.apply();
    const { site } = await paris.until(({ clusterID, site }) => !clusterID && site?.replaced);
    expect(await paris.cluster.pods()).toEqual([]);
    const [, history] = /kubectl etcd (history .*)/.exec(site.replaced.outcome)!;
    expect(await pluginAt(lyon.ns, history!)).toMatch(/unstored +yes/);
    await lyon.cluster.write("later", "yes");
    await applyRestore(lyon.ns, "newest", "main", { etcdBackup: { name: "stream" } }).then(({ succeeded }) =>
      succeeded(),
    );
    expect(await lyon.cluster.read("unstored")).toBeNull();
  },
);
