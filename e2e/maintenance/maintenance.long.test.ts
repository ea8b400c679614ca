// @module-tag long
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { atRest, durable, followers, nameOf, namesOf, noneOf, stepsTaken } from "../cluster/verbs.ts";
import { scrape } from "../monitoring/prometheus.ts";
import { replicaOf } from "../operator/command.ts";
import { pluginIn } from "../plugin/verbs.ts";
import { etcdVersion, eventually, isReady, killProcess, ownNamespace, sharedNamespace } from "../support/index.ts";
import { containersOf, defragmented, fileSizes, fill, MiB, overfill, quota } from "./verbs.ts";
import { stallDefragmentation, takesWrites, fragmentDatabase } from "./verbs.ts";

const ns = sharedNamespace("maintenance-long");
const etcd = pluginIn(ns);

test.each(["3.2", "3.3", "3.4"])("etcd %s compacts by default, and recovers from NOSPACE", async (minor) => {
  const spec = { version: etcdVersion(minor), pod: { etcdEnv: [quota(8)] } };
  const cluster = await ns.createCluster(`old-${minor.slice(2)}`, spec);
  const [pod] = await cluster.pods();
  expect(await ns.logs(nameOf(pod))).toMatch(/recognized and used .*ETCD_AUTO_COMPACTION_RETENTION=1\n/);
  const containers = await containersOf(cluster);

  await fill(cluster, "history");

  await takesWrites(cluster);
  await atRest(cluster);
  expect(await defragmented(cluster)).toHaveLength(3);
  expect(await containersOf(cluster)).toEqual(containers);
});

test("etcd 3.3 reports unused space through its metrics, and is defragmented only once the window opens", async () => {
  const hour = (from) => new Date(Date.now() + from * 3_600_000).toISOString().slice(11, 16);
  const maintenance = {
    defragmentation: { minWaste: "2Mi", window: { start: hour(1), end: hour(2) } },
    hashCheck: { interval: "2s" },
  };
  const cluster = await ns.createCluster("window", { size: 2, version: etcdVersion("3.3"), maintenance });
  await fragmentDatabase(cluster, 5);
  await sleep(10_000);
  expect(await defragmented(cluster)).toEqual([]);
  expect(await scrape((await ns.operatorPods())[0], 8080)).toMatch(/hash_check_timestamp_seconds\{.*"window"/);

  await cluster.patch({ maintenance: { defragmentation: { window: { start: hour(-1) } } } });

  await eventually(async () => Math.max(...(await fileSizes(cluster))) < 2 * MiB);
  await atRest(cluster);
});

test("without compaction no history is dropped, and a larger quota rolls out though no member is Ready", async () => {
  const off = { name: "ETCD_AUTO_COMPACTION_RETENTION", value: "0" };
  const pod = { ...durable, etcdEnv: [off, quota(8)] };
  const cluster = await ns.createCluster("history", { version: etcdVersion("3.3"), pod });
  const { header } = await eventually(() => cluster.etcd((client) => client.put("scrap").value("first").exec()));

  expect(await overfill(cluster, "history")).toContain("compaction is off");
  const before = await defragmented(cluster);
  await sleep(70_000);
  expect(await defragmented(cluster)).toEqual(before);
  expect((await cluster.pods()).filter(isReady)).toEqual([]);

  await cluster.patch({ pod: { etcdEnv: [off, quota(64)] } });
  await eventually(() => takesWrites(cluster), { timeout: 240_000 });
  expect(await cluster.etcd((client) => client.get("scrap").revision(header.revision).string())).toBe("first");
});

test("without compaction, the command that the status gives ends the alarm", async () => {
  const off = { name: "ETCD_AUTO_COMPACTION_RETENTION", value: "0" };
  const cluster = await ns.createCluster("advised", {
    size: 1,
    TLS: { auto: {} },
    auth: {},
    pod: { etcdEnv: [off, quota(8)] },
  });

  const [, command] = /kubectl etcd (ctl .* compact \d+)/.exec(await overfill(cluster, "history"))!;
  await etcd.succeeds(command!);

  await eventually(() => takesWrites(cluster), { timeout: 240_000 });
});

test("a rolling update, a resize and the next member wait for a defragmentation that outlives the operator", async () => {
  const own = await ownNamespace("maintenance-death", { operator: { replicas: 2 } });
  const spec = {
    pod: durable,
    maintenance: { defragmentation: { enabled: false } },
    recovery: { replaceAfter: "15s" },
  };
  const cluster = await own.createCluster("held", spec);
  const pods = await cluster.pods();
  await fragmentDatabase(cluster, 30);
  const stalls = await Promise.all(pods.map((pod) => stallDefragmentation(cluster, pod)));
  const writer = await cluster.startWriter();
  const containers = await containersOf(cluster);

  await cluster.patch({ maintenance: { defragmentation: { enabled: true, minWaste: "10Mi" } } });
  await eventually(async () => (await defragmented(cluster)).length > 0);
  const { defragmenting } = (await cluster.status()).maintenance;
  await cluster.condition("Degraded", "True", new RegExp(`MemberDown: .*${defragmenting.member}`));
  expect(isReady(await own.get("pods", defragmenting.member))).toBe(false);

  const holder = await replicaOf(own, "held");
  const [leader, standby] = (await own.operatorPods()).toSorted((a) => (nameOf(a) === holder ? -1 : 1));
  const figures = async (pod) => (await scrape(pod, 8080)).match(/^etcd_operator_cluster_\w+\{.*"held".*/gm);
  expect(await figures(standby)).toBeNull();
  await killProcess(leader, "SIGSTOP");
  await cluster.patch({ size: 4, maintenance: { compaction: { retention: "30m" } } });
  await eventually(async () => (await figures(standby)) !== null);
  await killProcess(leader, "SIGCONT");
  // The cluster's share returns to the replica that wakes up.
  await eventually(async () => expect(await figures(standby)).toBeNull());
  await sleep(20_000);

  await cluster.condition("Progressing", "True", new RegExp(`waiting for ${defragmenting.member} to be defragmented`));
  expect((await cluster.status()).maintenance.defragmenting).toEqual(defragmenting);
  expect(await containersOf(cluster)).toEqual(containers);
  await writer.progress();

  // Restore the default `replaceAfter`, because a restart on a busy machine can take longer than the short one above.
  await cluster.patch({ recovery: null });
  for (const end of stalls) end();
  const after = await cluster.settled({ each: noneOf(pods), timeout: 240_000 });
  expect(namesOf(after)).toEqual(expect.arrayContaining(namesOf(pods)));
  expect(await own.logs(nameOf(after[0]))).toContain('"auto-compaction-retention":"30m0s"');
  await writer.verify();
});

test("a CORRUPT alarm names its member, whose Pod is kept if it has no PVC", async () => {
  const cluster = await ns.createCluster("alarm");
  const name = nameOf((await followers(cluster))[0]);
  const memberID = (await cluster.members()).find((member) => member.name === name)!.ID;
  const [healthy] = (await cluster.pods()).filter((pod) => nameOf(pod) !== name);
  const alarm = (action) =>
    cluster.etcd((client) => client.maintenance.alarm({ action, memberID, alarm: "Corrupt" }), healthy);

  await alarm("Activate");
  await cluster.condition("Corrupt", "True", new RegExp(`CorruptAlarm: .* names ${name};`));
  await ns.patch("pods", name, { metadata: { annotations: { "etcd.database.coreos.com/replace": "" } } });
  await cluster.condition("Corrupt", "True", /names no present member/);
  await alarm("Deactivate");

  await cluster.settled();
  await atRest(cluster);
  await cluster.write("after", "the cure");
  expect(namesOf(await ns.list("pods", "etcd.database.coreos.com/evidence-of=alarm"))).toEqual([name]);
  expect(await stepsTaken(ns, cluster)).toContain(`take ${name} out of the client Service`);
});
