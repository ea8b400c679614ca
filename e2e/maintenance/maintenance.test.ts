import fs from "node:fs";
import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { applyBackup } from "../backup/verbs.ts";
import { atRest, durable, nameOf, namesOf, stepsTaken, uidsOf } from "../cluster/verbs.ts";
import { alertQueries, dashboardQueries, metricsIn, scrape, startPrometheus } from "../monitoring/prometheus.ts";
import { conditionOf, eventually, isReady, sharedNamespace } from "../support/index.ts";
import { containersOf, databaseOf, defragmented, fileSizes, fill, MiB, triggerReconcile, overfill } from "./verbs.ts";
import { quota, corruptValue, takesWrites, fragmentDatabase } from "./verbs.ts";

const ns = sharedNamespace("maintenance");

// Frequent hash checks also save these tests from waiting for the operator's next periodic reconcile.
const often = { hashCheck: { interval: "3s" } };
const operatorMetrics = async () => scrape((await ns.operatorPods())[0], 8080);

test("unused space is freed and a full database recovers, with no restart", async () => {
  const maintenance = { ...often, defragmentation: { minWaste: "2Mi" }, earlyCompaction: { enabled: false } };
  const cluster = await ns.createCluster("space", { maintenance, pod: { etcdEnv: [quota(12)] } });
  const [pod] = await cluster.pods();
  expect(await ns.logs(nameOf(pod))).toMatch(/"auto-compaction-mode":"periodic","auto-compaction-retention":"1h0m0s"/);
  const containers = await containersOf(cluster);

  const writer = await cluster.startWriter();
  await fragmentDatabase(cluster, 5);
  await eventually(async () => (await cluster.status()).maintenance?.defragmented?.length === 3);
  await atRest(cluster);
  await writer.verify();
  expect(Math.max(...(await fileSizes(cluster)))).toBeLessThan(2 * MiB);
  const steps = await stepsTaken(ns, cluster);
  const order = await defragmented(cluster);
  expect(order.toSorted()).toEqual(namesOf(await cluster.pods()));
  for (const name of order) {
    const expected = [
      `take ${name} out of the client Service`,
      `defragment ${name}`,
      `note that ${name} is defragmented`,
    ];
    expect(steps.filter((step) => expected.includes(step)).slice(-3)).toEqual(expected);
  }

  await fill(cluster, "history");
  await takesWrites(cluster);
  expect(Math.max(...(await fileSizes(cluster)))).toBeLessThan(2 * MiB);
  await atRest(cluster);
  expect(await defragmented(cluster)).toHaveLength(6);
  expect(await containersOf(cluster)).toEqual(containers);
});

test("a member that would be blocked for too long restarts in its Pod, and defragments before it serves", async () => {
  const maintenance = { ...often, defragmentation: { minWaste: "2Mi", maxPause: "0s" } };
  const cluster = await ns.createCluster("restarted", { maintenance });
  const [pods, writer] = [await cluster.pods(), await cluster.startWriter()];

  await fragmentDatabase(cluster, 5);

  await eventually(async () => (await cluster.status()).maintenance?.defragmented?.length === 3, { timeout: 240_000 });
  const after = await cluster.settled();
  await writer.verify();
  expect(Math.max(...(await fileSizes(cluster)))).toBeLessThan(2 * MiB);
  expect(uidsOf(after)).toEqual(uidsOf(pods));
  expect(after.map(({ status }) => status.containerStatuses[0].restartCount)).toEqual([1, 1, 1]);
  expect(await defragmented(cluster)).toEqual([]);
  await cluster.condition("Degraded", "False");
});

test(
  "a quota that live data fills is reported, and the alarm is cleared once keys are deleted",
  { tags: ["long"] },
  async () => {
    const cluster = await ns.createCluster("full", { size: 1, pod: { etcdEnv: [quota(12)] } });

    expect(await overfill(cluster, "live")).toContain("live data fills the quota of 12 MiB");
    await cluster.condition("Degraded", "True", /QuotaFull/);
    expect(await operatorMetrics()).toMatch(/cluster_alarm\{.*name="full",alarm="NOSPACE"\} 1/);
    const { length } = await defragmented(cluster);
    await cluster.etcd((client) => client.delete().prefix("live/").exec());
    await triggerReconcile(cluster);
    await takesWrites(cluster);

    await atRest(cluster);
    expect(await defragmented(cluster)).toHaveLength(length + 1);
  },
);

test(
  "a member whose data differs is reported and taken out of service, and its PVC is kept after the operator replaces it",
  { tags: ["lab"] },
  async () => {
    const maintenance = { hashCheck: { ...often.hashCheck, replace: false } };
    const cluster = await ns.createCluster("rot", { maintenance, pod: durable });
    await cluster.write("balance", "one thousand pounds");
    const checkedAt = async () =>
      /hash_check_timestamp_seconds\{.*name="rot"\} (\S+)/.exec(await operatorMetrics())![1];
    // A hash check that finds no difference writes nothing. An election may cause a write, so retry until there is none.
    await eventually(async () => {
      const [{ metadata }, first] = [await cluster.object(), await checkedAt()];
      await eventually(async () => (await checkedAt()) !== first, { interval: 1000 });
      expect((await cluster.object()).metadata.resourceVersion).toBe(metadata.resourceVersion);
    });

    const victim = await cluster.leader();
    const name = nameOf(victim);
    await corruptValue(cluster, victim, "one thousand pounds", "ten thousand pounds");

    await cluster.condition("Corrupt", "True", new RegExp(`HashMismatch: the data of ${name} differs`));
    await eventually(async () => !isReady(await ns.get("pods", name)) && nameOf(await cluster.leader()) !== name);
    const corrupt = (await operatorMetrics()).match(/(?<=member_corrupt\{.*member=")[^"]+(?="\} 1)/g);
    expect(corrupt).toEqual([name]);

    await cluster.patch({ maintenance: { hashCheck: { replace: null } } });
    const pods = await cluster.settled({ each: (pod) => nameOf(pod) !== name });
    await atRest(cluster);
    for (const pod of pods) {
      expect(await cluster.etcd((client) => client.get("balance").string(), pod)).toBe("one thousand pounds");
    }
    const kept = await ns.list("persistentvolumeclaims", "etcd.database.coreos.com/evidence-of=rot");
    expect(namesOf(kept)).toEqual([name]);
    expect(fs.readFileSync(databaseOf(kept[0])).includes("ten thousand pounds")).toBe(true);
    await eventually(async () => expect(await operatorMetrics()).not.toContain(name));
  },
);

test(
  "Prometheus has data for every panel and alert, and series are removed with their object",
  { tags: ["lab"] },
  async () => {
    const maintenance = { defragmentation: { enabled: true, minWaste: "1Mi" } };
    // A member has the metrics of its peers only if there is one.
    const cluster = await ns.createCluster("watched", { size: 2, TLS: { auto: {} }, auth: {}, maintenance });
    // Only a standby has the metrics of both alerts on sites.
    await ns.applyCluster("standby", { pod: durable, site: { name: "lyon", primary: "paris", backupName: "missing" } });
    await fragmentDatabase(cluster, 3);
    await triggerReconcile(cluster);
    await eventually(async () => Boolean((await cluster.status()).maintenance?.defragmented));
    const storage = (await s3Bucket(ns)).storage("watched");
    const spec = { etcdCluster: { name: "watched" }, ...storage, continuous: {}, verify: { schedule: "@daily" } };
    const backup = await applyBackup(ns, "watched", spec);
    await backup.until(({ verification }) => verification?.last?.succeeded);

    const ask = await startPrometheus((await ns.operatorPods())[0], await cluster.pods());
    const hasData = (query) =>
      eventually(async () => expect(await ask(query), query).not.toEqual([]), { interval: 1000 });
    for (const query of dashboardQueries(ns.name, "watched")) await hasData(query);
    for (const metric of new Set(alertQueries.flatMap(metricsIn))) await hasData(metric);
    expect(await ask('ALERTS{name="watched"}')).toEqual([]);
    expect(await ask('etcd_operator_cluster_has_quorum{name="watched"} == 1')).toHaveLength(1);

    await Promise.all([backup.delete(), cluster.delete()]);
    await eventually(async () => expect(await operatorMetrics()).not.toContain('"watched"'));
  },
);

test.each([
  [{ defragmentation: { window: { start: "2am", end: "04:00" } } }, /window\.start/],
  [{ defragmentation: { window: { start: "02:00", end: "04:00", timeZone: "Mars/Olympus" } } }, /Europe\/Paris/],
  [{ defragmentation: { minWaste: "lots" } }, /minWaste/],
  [{ compaction: { retention: "0s" } }, /from 1s to 8760h/],
])("the API server refuses the maintenance %j", async (maintenance, advice) => {
  await expect(ns.applyCluster("refused", { paused: true, maintenance })).rejects.toThrow(advice);
});

test("the API server accepts a defragmentation window in a real time zone", async () => {
  const window = { start: "22:00", end: "04:00", days: ["Sat"], timeZone: "Europe/Paris" };
  const cluster = await ns.applyCluster("zoned", { paused: true, maintenance: { defragmentation: { window } } });
  await eventually(async () => conditionOf(await cluster.object(), "Progressing").reason === "Paused");
});
