// What keeps a database from filling, and its members from running out of memory.
import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { applyBackup } from "../backup/verbs.ts";
import { atRest, durable, namesOf, noneOf, stepsTaken, uidsOf } from "../cluster/verbs.ts";
import { pluginIn } from "../plugin/verbs.ts";
import { revisionOf } from "../restore/verbs.ts";
import { api, claimSpec, conditionOf, eventually, ownNamespace, sharedNamespace } from "../support/index.ts";
import { containersOf, overwrite, quotasOf, triggerReconcile } from "./verbs.ts";

const ns = sharedNamespace("space");
const etcd = pluginIn(ns);
const long = { tags: ["long"] };

// Values that span several pages would fragment the file by up to a quarter. Six of these batches take 1 MiB.
const store = (cluster, mebibytes: number, prefix = "live") =>
  cluster.etcd(async (client) => {
    for (let batch = 0; batch < 6 * mebibytes; batch++) {
      const puts = Array.from({ length: 128 }, (_, key) =>
        client.put(`${prefix}/${batch}/${key}`).value(randomBytes(900)),
      );
      await client
        .if(prefix, "Version", "==", 0)
        .then(...puts)
        .commit();
    }
  });

const limited = (memory: string) => ({ resources: { requests: { memory: "64Mi" }, limits: { memory } } });

test("history that would fill the database is compacted early, and the status says so", async () => {
  const cluster = await ns.createCluster("early", { size: 1, quota: "32Mi" });

  expect(await overwrite(cluster, { size: 100_000, perSecond: 8, seconds: 50 })).toEqual([]);

  await cluster.condition("LowSpace", "True", /^RetentionTooLong: the retention does not fit the quota of 32Mi/);
  await atRest(cluster, { notices: ["LowSpace"] });
});

test("on 1Gi with the defaults, 2 MB a second is never refused, and the backup has no gap", long, async () => {
  const [cluster, bucket] = await Promise.all([ns.createCluster("hot", { pod: durable }), s3Bucket(ns)]);
  const spec = { etcdCluster: { name: "hot" }, continuous: {}, ...bucket.storage("hot") };
  const backup = await applyBackup(ns, "hot", spec);
  await backup.succeeded();

  expect(await overwrite(cluster, { seconds: 240 })).toEqual([]);

  const { continuous } = await backup.reached(await revisionOf(cluster));
  expect(continuous.windows).toHaveLength(1);
  await cluster.condition("LowSpace", "True", /^RetentionTooLong/);
  await backup.delete();
});

test("on 1Gi with the defaults, 10 MB a second that begin all at once are never refused", long, async () => {
  const cluster = await ns.createCluster("burst", { size: 1, pod: durable });
  await atRest(cluster);

  expect(await overwrite(cluster, { perSecond: 50, seconds: 60 })).toEqual([]);

  await cluster.condition("LowSpace", "True", /^RetentionTooLong/);
});

test("the quota grows after the volumes, up to its limit, and stays when the field is left out", async () => {
  const pod = { persistentVolumeClaimSpec: claimSpec("432Mi") };
  const spec = { size: 1, quota: "16Mi", pod, maintenance: { growth: { maxQuota: "24Mi" } } };
  const cluster = await ns.createCluster("grows", spec);

  await store(cluster, 12);
  await triggerReconcile(cluster);

  const pods = await cluster.settled({ each: (each) => quotasOf([each])[0] === 24 });
  expect((await cluster.claims()).map(({ status }) => status.capacity.storage)).toEqual(["456Mi"]);
  expect((await stepsTaken(ns, cluster)).filter((step) => /^(grow|expand|give)/.test(step))).toEqual([
    "grow the PVCs to 456Mi, and then the quota from 16Mi to 24Mi",
    `expand the PVCs ${namesOf(pods)[0]}`,
    `give member ${namesOf(pods)[0]} a new Pod on its PVC`,
  ]);
  await store(cluster, 8, "more");
  await triggerReconcile(cluster);
  await cluster.condition(
    "LowSpace",
    "True",
    /^NearQuota: .* of 24Mi is in use.*raise spec.maintenance.growth.maxQuota/,
  );
  expect((await etcd.succeeds("status grows")).stdout).toMatch(/Space: [\d.]+ MiB of 24 MiB in use \(8\d%\), growing/);

  await cluster.patch({ maintenance: null });
  await atRest(cluster, { notices: ["LowSpace"] });
  expect(uidsOf(await cluster.pods())).toEqual(uidsOf(pods));
});

test("the default quota follows larger volumes and a larger memory limit, and never falls", long, async () => {
  const cluster = await ns.createCluster("raised", { pod: { ...durable, ...limited("1Gi") } });
  const writer = await cluster.startWriter();
  const reaches = (quota: number) => cluster.settled({ each: (pod) => quotasOf([pod])[0] === quota });
  await reaches(213);

  await cluster.patch({ pod: { persistentVolumeClaimSpec: claimSpec("4Gi") } });
  await reaches(240);
  await cluster.patch({ pod: limited("2Gi") });
  const pods = await reaches(496);
  await cluster.patch({ pod: limited("1Gi") });

  expect(quotasOf(await cluster.settled({ each: noneOf(pods) }))).toEqual([496, 496, 496]);
  await writer.verify();
});

test("a volume that grows only when it is mounted gets its member one restart", { tags: ["lab", "long"] }, async () => {
  const on = (storage: string) => ({ persistentVolumeClaimSpec: claimSpec(storage, "offline") });
  const cluster = await ns.createCluster("offline", { size: 1, quota: "64Mi", pod: on("1Gi") });
  const before = await cluster.pods();

  await cluster.patch({ pod: on("2Gi") });

  await cluster.condition("Progressing", "True", /^Expanding: waiting for the PVCs/);
  const after = await cluster.settled({ each: noneOf(before), timeout: 240_000 });
  const status = { capacity: { storage: "2Gi" }, conditions: null };
  await api.request("PATCH", `${await ns.path("persistentvolumeclaims")}/${namesOf(after)[0]}/status`, { status });
  await atRest(cluster);
  expect(uidsOf(await cluster.pods())).toEqual(uidsOf(after));
});

/** Writes keys of 40 bytes with empty values until `isDone` or an error, and resolves to that error and their number. */
function writeSmallKeys(cluster, isDone = async () => false) {
  return cluster.etcd(async (client) => {
    let keys = 0;
    const put = () => ({ request_put: { key: Buffer.from(String(keys++).padStart(40, "k")) } });
    const batch = () => client.kv.txn({ success: Array.from({ length: 128 }, put) });
    try {
      while (!(await isDone())) await Promise.all(Array.from({ length: 16 }, batch));
      return { keys };
    } catch (error) {
      return { keys, error: String(error) };
    }
  });
}

test(
  "under a limit of 256Mi, the default quota stops small keys before the limit kills",
  long,
  async ({ annotate }) => {
    const cluster = await ns.createCluster("small", { size: 1, pod: { ...durable, ...limited("256Mi") } });
    const containers = await containersOf(cluster);

    const { keys, error } = await writeSmallKeys(cluster);

    await annotate(`${keys} keys`);
    expect(error).toContain("database space exceeded");
    await cluster.condition("NoSpace", "True", /QuotaFull/, { timeout: 300_000 });
    expect(await containersOf(cluster)).toEqual(containers);
  },
);

test(
  "with a quota that the memory does not fit, a warning comes before the limit kills",
  long,
  async ({ annotate }) => {
    const cluster = await ns.createCluster("warned", {
      size: 1,
      quota: "128Mi",
      pod: { ...durable, ...limited("256Mi") },
    });
    const containers = await containersOf(cluster);

    async function isWarned() {
      await new Promise((resolve) => setTimeout(resolve, 500));
      return Boolean(conditionOf(await cluster.object(), "LowMemory"));
    }
    const { keys, error } = await writeSmallKeys(cluster, isWarned);

    await annotate(`${keys} keys`);
    expect(error).toBeUndefined();
    expect(await containersOf(cluster)).toEqual(containers);
  },
);

test("under a limit of 256Mi, the Raft log of large values fits", long, async () => {
  const cluster = await ns.createCluster("log", { size: 1, pod: { ...durable, ...limited("256Mi") } });
  const containers = await containersOf(cluster);
  // The variable's name depends on the release, and etcd ignores one that it does not know.
  expect(await ns.logs(namesOf(await cluster.pods())[0])).toContain('"snapshot-catchup-entries":128,');

  expect(await overwrite(cluster, { seconds: 150 })).toEqual([]);

  expect(await containersOf(cluster)).toEqual(containers);
});

test("members request resources, unless their namespace has defaults", async () => {
  const requestsOf = async (cluster) => (await cluster.pods())[0].spec.containers[0].resources.requests;
  const own = await ownNamespace("defaults");
  const limits = [{ type: "Container", default: { memory: "100Mi" } }];
  await own.apply({ apiVersion: "v1", kind: "LimitRange", metadata: { name: "defaults" }, spec: { limits } });

  const clusters = await Promise.all([ns, own].map((each) => each.createCluster("modest", { size: 1 })));

  expect(await Promise.all(clusters.map(requestsOf))).toEqual([{ cpu: "25m", memory: "128Mi" }, { memory: "100Mi" }]);
});

test("a member that is evicted again and again is named with the cure", long, async () => {
  const hog = {
    name: "hog",
    image: "busybox:1.35",
    command: ["sh", "-c", "head -c 4000000 /dev/zero > /scratch/ballast; trap 'exit 0' TERM; sleep 9999 & wait"],
    volumeMounts: [{ name: "scratch", mountPath: "/scratch" }],
  };
  const volumes = (sizeLimit: string) => [{ name: "scratch", emptyDir: { sizeLimit } }];
  const cluster = await ns.createCluster("evicted", {
    size: 1,
    pod: { ...durable, sidecars: [hog], volumes: volumes("1Mi") },
  });

  await eventually(
    async () => {
      const events = await ns.list("events");
      expect(
        events.find(({ reason, involvedObject }) => reason === "Evicted" && involvedObject.name === "evicted").message,
      ).toMatch(/raise .* sizeLimit/);
    },
    { timeout: 240_000, interval: 2000 },
  );

  await cluster.patch({ pod: { volumes: volumes("64Mi") } });
  await cluster.settled({ each: ({ spec }) => spec.volumes.at(-1).emptyDir.sizeLimit === "64Mi" });
});
