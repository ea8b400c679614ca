import { expect, test } from "vitest";
import { clusterSpec } from "../../src/api/cluster.ts";
import { parseSpec } from "../../src/api/kind.ts";
import { ignoredVariables } from "../../src/controllers/cluster/manifests/environment.ts";
import { podOf } from "../../src/controllers/cluster/manifests/pod.ts";
import { memberSubject } from "../../src/controllers/cluster/manifests/requests.ts";
import { readPod } from "../../src/controllers/cluster/observe/pod.ts";
import { statusOfUnobserved } from "../../src/controllers/cluster/status/status.ts";
import { troubleOf } from "../../src/resources/cluster/pod-status.ts";
import { given } from "./given.ts";

const MiB = 1024 ** 2;
const claimed = (storage, memory?) => ({
  pod: { persistentVolumeClaimSpec: { resources: { requests: { storage } } }, resources: { limits: { memory } } },
});
const variablesOf = (state) => {
  const { env } = podOf(state, { name: "db-a" }, "resume").spec.containers[0];
  return Object.fromEntries(env.map(({ name, value }) => [name, value]));
};
const members = { a: {}, b: {}, c: {} };

test.each([
  ["no limits", {}, 2048],
  ["a PVC of 1Gi", claimed("1Gi"), 213],
  ["a PVC of 8Gi", claimed("8Gi"), 2048],
  ["a PVC of 8Gi and 512Mi of memory", claimed("8Gi", "512Mi"), 112],
  ["256Mi of memory", claimed("8Gi", "256Mi"), 48],
])("a new cluster with %s gets a quota that fits", (_, spec, mebibytes) => {
  expect(variablesOf(given({ spec })).ETCD_QUOTA_BACKEND_BYTES).toBe(String(mebibytes * MiB));
});

test.each([
  ["3.5.30", "ETCD_EXPERIMENTAL_SNAPSHOT_CATCHUP_ENTRIES"],
  ["3.7.1", "ETCD_SNAPSHOT_CATCHUP_ENTRIES"],
])("on etcd %s, the Raft log in memory is fitted to the limit", (version, name) => {
  const variables = (memory?) => variablesOf(given({ spec: { version, ...claimed("8Gi", memory) } }));
  expect(variables("256Mi")).toMatchObject({ ETCD_SNAPSHOT_COUNT: "128", [name]: "128" });
  expect(variables()).not.toHaveProperty(name);
});

test("only the members of a new cluster that names no resources are offered requests", () => {
  const offered = (scene) => memberSubject(given(scene), podOf(given(scene), { name: "db-a" }, "resume")).withRequests;
  expect(offered({}).spec.containers[0].resources).toEqual({ requests: { cpu: "25m", memory: "128Mi" } });
  expect([offered({ members }), offered({ spec: { pod: { resources: {} } } })]).toEqual([undefined, undefined]);
});

test("the default quota does not shrink with a later edit", () => {
  const stored = { clusterID: "c1", defaultQuota: 2048 * MiB };

  expect(given({ spec: claimed("8Gi", "256Mi"), members, stored }).record.defaultQuota).toBe(2048 * MiB);
});

test("an existing cluster gets no default, and spec.quota gives way to etcdEnv", () => {
  const etcdEnv = [{ name: "ETCD_QUOTA_BACKEND_BYTES", value: "5" }];

  expect(variablesOf(given({ spec: claimed("1Gi"), members }))).not.toHaveProperty("ETCD_SNAPSHOT_COUNT");
  expect(variablesOf(given({ spec: { quota: "1.5Gi" }, members })).ETCD_QUOTA_BACKEND_BYTES).toBe(String(1536 * MiB));
  expect(variablesOf(given({ spec: { quota: 2e9, pod: { etcdEnv } }, members })).ETCD_QUOTA_BACKEND_BYTES).toBe("5");
});

test.each(["lots", "0", -1, "2Ti", {}])("a quota of %j is refused", (quota) => {
  expect(parseSpec(clusterSpec, { size: 1, quota }).problem).toMatch(/^spec.quota: must be a size/);
});

test("a full volume is not taken for damaged data", () => {
  const message =
    '{"level":"fatal","msg":"failed to commit tx","error":"write /var/etcd/data/member/snap/db: no space left on device"}';
  const status = { containerStatuses: [{ name: "etcd", state: { terminated: { exitCode: 1, message } } }] };

  expect(troubleOf({ metadata: { name: "db-a" }, status }, 0).reason).toBe("VolumeFull");
});

test.each([
  ['persistentvolumeclaim "anti-affinity-x-abc" not found', false],
  ["3 node(s) had untolerated taint {Insufficient : x}", false],
  ["0/3 nodes are available: 3 node(s) didn't match pod anti-affinity rules.", true],
  ["0/3 nodes are available: 1 Insufficient memory.", true],
])("the scheduler's message %j blames other Pods: %s", (message, blamed) => {
  const status = { conditions: [{ type: "PodScheduled", status: "False", message }] };

  expect(
    readPod({ metadata: { name: "anti-affinity-x-abc" }, status }, "anti-affinity-x", [], 0).blockedByOtherPods,
  ).toBe(blamed);
});

test.each([
  ["ETCD_WAL_DIR", "/tmp/wal"],
  ["ETCD_WAL_DIR", "/var/etcd/../wal"],
  ["ETCD_PROXY", "on"],
])("%s=%s is ignored, since it would lose the member's data", (name, value) => {
  expect(ignoredVariables({ pod: { etcdEnv: [{ name, value }] } })).toEqual([name]);
});

test("a message of any length leaves the status small enough to store", () => {
  const status = statusOfUnobserved({}, { reason: "InvalidSpec", message: "x".repeat(2e6) }, 1, 0);

  expect(JSON.stringify(status).length).toBeLessThan(10_000);
});
