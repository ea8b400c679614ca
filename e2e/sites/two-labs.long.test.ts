// @module-tag long
// @module-tag lab
import assert from "node:assert/strict";
import { expect, test } from "vitest";
import { startApiServer, userOfApiServer } from "../applications/api-server.ts";
import { applyUser, createUser, filesOf, readwrite, userIs } from "../applications/verbs.ts";
import type { Json } from "../lab/api.ts";
import { controlAddress } from "../lab/layout.ts";
import { pluginAt } from "../plugin/verbs.ts";
import { defer, eventually, ownNamespace } from "../support/index.ts";
import { logIn } from "../tls/verbs.ts";
import {
  isPrimary,
  isStandby,
  loadBalancer,
  missingAt,
  type Site,
  startSites,
  turnsOf,
  twoSites,
  writerAt,
} from "./verbs.ts";

const slow = { timeout: 1_500_000, concurrent: false };

async function switchTo(next: Site, old: Site) {
  await Promise.all([next.apply(next.name), old.apply(next.name)]);
  await isPrimary(next);
}

test("a kube-apiserver and a password follow a switchover, the way back and a failover", slow, async () => {
  const spec = { TLS: { auto: { extraSANs: [controlAddress] } }, auth: {} };
  const { paris, lyon } = await twoSites(await ownNamespace("paris"), { inOtherLab: true, spec });
  await startSites(paris, lyon);
  const endpoint = `https://${await loadBalancer([paris, lyon])}`;
  const kubectl = await startApiServer(paris.ns, "tenant", endpoint);
  const shop = { etcdCluster: { name: "main" }, permissions: readwrite("/shop/"), login: "Password" };
  const { username, password } = await createUser(paris.ns, "shop", shop);
  await lyon.cluster.condition("Promotable", "False", /UsersDiffer.*shop.*tenant/);
  await applyUser(lyon.ns, "tenant", userOfApiServer("tenant"));
  await applyUser(lyon.ns, "shop", shop);
  await userIs(lyon.ns, "shop");
  expect(await filesOf(lyon.ns, "shop")).toMatchObject({ username, password });
  const writers = { paris: [writerAt(paris)], lyon: [writerAt(lyon)] };
  const created: string[] = [];
  async function applicationsWork({ cluster, name }: Site) {
    const configMap = `at-${name}-${created.length}`;
    await eventually(() =>
      kubectl(`create configmap ${configMap}`).catch((error) => assert.match(String(error), /exists/)),
    );
    created.push(`configmap/${configMap}`);
    await eventually(async () =>
      expect((await kubectl("get configmaps -o name")).split("\n")).toEqual(expect.arrayContaining(created)),
    );
    using connection = await cluster.connect(undefined, undefined, "shop");
    await (await logIn(connection.client, username!, password!)).put("/shop/order");
    await writers[name as "paris"][0]!.progress();
  }
  await applicationsWork(paris);

  await switchTo(lyon, paris);
  await applicationsWork(lyon);
  await switchTo(paris, lyon);
  await applicationsWork(paris);
  expect(await missingAt(paris.cluster, Object.values(writers).flat())).toEqual([]);
  expect(turnsOf(writers).map(({ site }) => site)).toEqual(["paris", "lyon", "paris"]);
  await Promise.all([paris.cluster.settled(), isStandby(lyon)]);
  expect(await pluginAt(lyon.ns, "promote main --yes")).toMatch(/serving.*--force\nexit 1/);

  // Paris loses the store, and goes on serving.
  paris.cutFromStore();
  await paris.cluster.condition("Promotable", "False", /Store/);
  await paris.cluster.write("only-in-paris", "late");
  await lyon.cluster.condition("Primary", "False", /PrimarySilent/);
  expect(await pluginAt(lyon.ns, "doctor main")).toMatch(/has not reported since.*newest stored write is revision/s);
  await writers.paris[0]!.progress();
  expect(await pluginAt(lyon.ns, "promote main --yes")).toMatch(/will be lost.*is the primary: recovered.*exit 0/s);
  expect(await lyon.cluster.read("only-in-paris")).toBeNull();

  const claims = (await paris.cluster.claims()).map(({ metadata }) => metadata.name);
  paris.rejoinStore();
  await isStandby(paris);
  await applicationsWork(lyon);
  expect((await paris.cluster.claims()).map(({ metadata }) => metadata.name)).toEqual(claims);
  const { outcome } = (await paris.cluster.status()).site.replaced;
  const [, history] = /kubectl etcd (history .*)/.exec(outcome)!;
  expect(await pluginAt(lyon.ns, history!)).toMatch(/only-in-paris +late/);

  // Both manifests still name paris, which must not take the role back.
  await lyon.cluster.condition("Progressing", "True", /was promoted/);
  await paris.cluster.condition("Progressing", "True", /was promoted/);
  await Promise.all([lyon.apply("lyon"), paris.apply("lyon")]);
  await paris.cluster.condition("Progressing", "False", /Standby/);
  await lyon.cluster.condition("Progressing", "False", /Settled/);
  await switchTo(paris, lyon);
  await applicationsWork(paris);
  expect(await paris.cluster.read("only-in-paris")).toBeNull();
});

/** Kills the site's operator each time that the status shows a step of the switchover for the first time. */
function killAtEachStep({ ns }: Site): string[] {
  const seen: string[] = [];
  async function watch() {
    const events = await ns.place.api.stream(`${await ns.path("etcdclusters")}?watch=true`);
    defer(() => events.destroy());
    let pending = "";
    for await (const chunk of events) {
      const lines = (pending + chunk).split("\n");
      pending = lines.pop()!;
      const { procedures = [], site, rebuild } = JSON.parse(lines.at(-1) ?? "{}").object?.status ?? {};
      const phase = procedures.find(({ name }: Json) => name === "Site")?.phase;
      const step = [phase, site?.handover?.fenced && "fenced", rebuild?.phase, rebuild?.snapshot && "data"]
        .filter(Boolean)
        .join(" ");
      if (!step || step === "Standby" || seen.includes(step)) continue;
      seen.push(step);
      for (const { metadata } of await ns.operatorPods())
        await ns.delete("pods", metadata.name, { gracePeriodSeconds: 0 });
    }
  }
  watch().catch(() => undefined);
  return seen;
}

test(
  "a switchover loses nothing when either operator is killed at each step, or either site loses the store",
  slow,
  async () => {
    const { paris, lyon } = await twoSites(await ownNamespace("paris"), { inOtherLab: true });
    await startSites(paris, lyon);
    const writers = { paris: [writerAt(paris)], lyon: [writerAt(lyon)] };
    await writers.paris[0]!.progress();

    const [atParis, atLyon] = [killAtEachStep(paris), killAtEachStep(lyon)];
    await Promise.all([lyon.apply("lyon"), paris.apply("lyon")]);
    await eventually(() => atLyon.some((step) => step.includes("data")), { timeout: 600_000 });
    await isPrimary(lyon);
    await writers.lyon[0]!.progress();
    await Promise.all([isStandby(paris), lyon.cluster.settled()]);
    console.log("Killed at:", atParis, atLyon);
    expect(atParis).toEqual(expect.arrayContaining(["Stopping fenced", "SteppingDown"]));
    [atParis, atLyon].forEach((seen) => (seen.includes = () => true));

    // Lyon cannot store its last snapshot, so it goes back to serving.
    lyon.relay.handling = ({ method, url }) =>
      method !== "GET" && method !== "HEAD" && url!.includes("stream_v") ? "refuse" : "pass";
    await Promise.all([lyon.apply("paris"), paris.apply("paris")]);
    await lyon.until(({ site }) => site.failedHandover);
    await writers.lyon[0]!.progress();

    // The answer to the handover's record is lost, and paris cannot read the store for a while after it.
    lyon.relay.handling = ({ method, url }) => {
      if (method !== "PUT" || !url!.includes("record_")) return "pass";
      paris.cutFromStore();
      return "cut";
    };
    await isStandby(lyon);
    expect(await paris.cluster.pods()).toEqual([]);
    paris.rejoinStore();
    await isPrimary(paris);
    await writers.paris[0]!.progress();

    expect(await missingAt(paris.cluster, Object.values(writers).flat())).toEqual([]);
    expect(turnsOf(writers).map(({ site }) => site)).toEqual(["paris", "lyon", "paris"]);
  },
);
