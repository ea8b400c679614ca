import { expect, test } from "vitest";
import { clusterKind } from "../../src/api/cluster.ts";
import { schemaOf } from "../../src/api/crd.ts";
import { cureOf, reasonGroups } from "../../src/api/reasons.ts";
import { findingsOf } from "../../src/cli/plugin/doctor/checks.ts";
import { ago, now } from "../cluster/given.ts";
import { aBackup, aCluster, roster } from "./given.ts";

const day = 86_400;
const operators = (seen, ...running) => ({ operators: { seen, running } });
const sound = { cluster: aCluster(), ...operators("everywhere", { namespace: "ns" }), backups: [aBackup("b")], now };
const found = (changes) => findingsOf({ ...sound, ...changes }).map(({ problem, cure }) => `${problem} => ${cure}`);

const scoped = (scope) => ({ cluster: aCluster({}, {}, { "etcd.database.coreos.com/scope": scope }) });
const managedBy = (lease) => ({
  cluster: aCluster({}, {}, { "etcd.database.coreos.com/managed-by": JSON.stringify({ lease }) }),
});
const selecting = { namespace: "ns", lease: "ns/etcd-operator.1", selector: "shard=a" };
const backedUp = (days, backupPolicy, status) => ({
  backups: [aBackup("b", { backupPolicy }, { lastSuccessDate: ago(days * day), ...status })],
});
const certificate = (used, left, renewed) => ({
  certificates: [
    { use: "peer", secret: "s", notBefore: now - used * day * 1000, notAfter: now + left * day * 1000, renewed },
  ],
});
const streaming = {
  conditions: [{ type: "Streaming", status: "True" }],
  continuous: { lagSeconds: 0, windows: [{ to: { date: ago(9 * day) } }] },
};

test.for([
  ["a healthy cluster", {}],
  ["a weekly backup that is on time", backedUp(5, { schedule: "@every 7d" }, { nextRunDate: ago(-2 * day) })],
  ["an idle continuous backup", backedUp(9, {}, streaming)],
  ["backups that RBAC hides", { backups: undefined }],
  ["a short-lived certificate before its renewal", certificate(0.6, 0.4, true)],
  ["an operator whose selector has taken it", { ...managedBy(selecting.lease), ...operators("namespace", selecting) }],
  ["an operator that lists its namespace", operators("everywhere", { namespace: "x", namespaces: ["n*"] })],
  ["such an operator whose Lease RBAC hides", { ...managedBy("x/etcd-operator"), ...operators("namespace") }],
  ["Leases that RBAC hides", operators("nowhere")],
  ["a cluster-wide operator whose Lease RBAC hides", { ...scoped("clusterwide"), ...operators("namespace") }],
  [
    "a cluster-wide operator",
    { ...scoped("clusterwide"), ...operators("everywhere", { namespace: "x", clusterWide: true }) },
  ],
])("%s is no problem", ([, changes]) => {
  expect(found(changes)).toEqual([]);
});

test.for([
  [{ cluster: aCluster({ pod: {} }) }, /no PVCs.* => set spec.pod.persistentVolumeClaimSpec/],
  [{ cluster: aCluster({ size: 4 }) }, /even.* => kubectl scale etcdcluster db --replicas=5/],
  [{ cluster: aCluster({ size: 11 }) }, /spec is invalid: spec.size/],
  [
    { cluster: aCluster({}, { roster: roster("n1", "n2", "n1") }) },
    /db-0, db-2 .* n1, and losing that node would lose quorum .*replace db-2/,
  ],
  [{ cluster: aCluster({ size: 5 }, { roster: roster("a", "a", "b", "c", "d") }) }, /one node, a =>/],
  [{ backups: [] }, /no backup => apply an EtcdBackup/],
  [backedUp(3), /newest backup is 3d old/],
  [backedUp(8, { schedule: "@every 7d" }), /8d old/],
  [backedUp(3, { schedule: "@every 7d", suspend: true }), /unset backupPolicy.suspend on EtcdBackup b/],
  [backedUp(0, {}, { succeeded: false, Reason: "no bucket" }), /EtcdBackup b fails: no bucket/],
  [certificate(2, 10, false), /peer certificate in Secret s expires in 10d => put a renewed/],
  [certificate(9, -3, false), /expired 3d ago/],
  [certificate(0.9, 0.1, true), /expires in 2h => its renewal is overdue/],
  [operators("namespace"), /no operator manages it => install the operator in namespace ns/],
  [operators("everywhere", { namespace: "ns", clusterWide: true }), /annotate it .*scope=clusterwide/],
  [
    { ...scoped("clusterwide"), ...operators("everywhere", { namespace: "ns", clusterWide: false }) },
    /asks for a cluster-wide/,
  ],
  [operators("namespace", selecting), /no operator manages it => give it labels that match .*shard=a/],
  [operators("everywhere", { namespace: "ns", namespaces: ["other"] }), /no operator manages it/],
  [scoped("cluster-wide"), /set it to clusterwide/],
  [
    { cluster: aCluster({}, { observedGeneration: undefined }), ...operators("nowhere") },
    /no operator has reconciled it/,
  ],
  [{ cluster: aCluster({ deletionProtection: true }), deletionPolicyBound: false }, /no admission policy/],
])("problem %$ is named with its cure: $1", ([changes, description]) => {
  expect(found(changes)).toEqual([expect.stringMatching(description)]);
});

test("a weekly backup whose run is a day late is neither recent nor running", () => {
  expect(found(backedUp(8, { schedule: "@every 7d" }, { nextRunDate: ago(day) }))).toEqual([
    expect.stringContaining("8d old"),
    expect.stringContaining("has stopped"),
  ]);
});

test.for([
  ["its Lease has lapsed", undefined, { seen: "namespace", running: [] }, /no backup controller manages it/],
  ["its next run is overdue", ago(8 * day), undefined, /has not started/],
])("a continuous backup with a healthy status is reported as stopped if %s", ([, nextRunDate, seen, cure]) => {
  const backups = [
    aBackup("b", { continuous: {} }, { ...streaming, lastSuccessDate: ago(9 * day), nextRunDate }, seen),
  ];

  expect(found({ backups })).toEqual([expect.stringContaining("9d old"), expect.stringMatching(cure)]);
});

const degradedBy = (reason, message = "it broke") => {
  const cluster = aCluster({}, { conditions: [{ type: "Degraded", status: "True", reason, message }] });
  return findingsOf({ ...sound, cluster })[0];
};

test("every reason gets its cure from the table of reasons, or else is said to be the operator's to resolve", () => {
  for (const reason of Object.values(reasonGroups).flatMap(Object.keys)) {
    const conditions = [{ type: "Ready", status: "False", reason }];
    const [ofBackup] = findingsOf({
      ...sound,
      ...backedUp(0, {}, { succeeded: false, Reason: "it broke", conditions }),
    });

    for (const { cure } of [degradedBy(reason), ofBackup]) {
      expect(cure, reason).toEqual(cureOf(reason) ?? expect.stringMatching(/^wait for the operator/));
      expect(cure, reason).not.toMatch(/^see (the |its |kubectl etcd )?status/);
    }
  }
});

test.for(["FromANewerRelease", undefined])("the unknown reason %s is not said to resolve itself", (reason) => {
  expect(degradedBy(reason).cure).toMatch(/^fix the cause/);
});

test("a message keeps its semicolons, and does not repeat the cure", () => {
  const cure = cureOf("OutOfMemory");

  expect(degradedBy("OutOfMemory", `a; b; ${cure}`)).toEqual({ check: "degraded", problem: "OutOfMemory: a; b", cure });
});

const checksOf = (changes) => findingsOf({ ...sound, ...changes }).map(({ check }) => check);
const withConditions = (conditions, status = {}) => ({
  cluster: aCluster({}, { conditions: conditions.map((each) => ({ status: "True", ...each })), ...status }),
});

test.for([
  ["one that a newer operator sets", [{ type: "SlowMember", reason: "New", message: "m" }], ["slowMember"]],
  ["one whose check has an older name", [{ type: "GatewayUnavailable", message: "m" }], ["gateway"]],
  ["one that is false", [{ type: "SlowMember", status: "False", message: "m" }], []],
  ["work in progress", ["Available", "Progressing", "Scaling", "Waiting"].map((type) => ({ type, message: "m" })), []],
  [
    "one that Degraded repeats",
    ["Degraded", "Corrupt"].map((type) => ({ type, reason: "R", message: "m" })),
    ["degraded"],
  ],
])("of the conditions, %s", ([, conditions, checks]) => {
  expect(checksOf(withConditions(conditions))).toEqual(checks);
});

test("members on one node are reported once, if the operator reports them too", () => {
  const together = { roster: roster("n1", "n1", "n2") };
  expect(checksOf(withConditions([{ type: "Colocated", message: "m" }], together))).toEqual(["colocated"]);
});

const reads = (count, largestResponseBytes, sender = { address: "10.1.2.3", pod: "shop/reader" }) => ({
  ...sender,
  key: btoa("/a/"),
  isRange: true,
  count,
  largestResponseBytes,
});

test.for([
  ["half the quota", { gauges: [{ fileBytes: 50, quotaBytes: 100 }] }, []],
  [
    "most of the quota",
    { gauges: [{ fileBytes: 99, quotaBytes: 100 }] },
    [/99% of the quota => kubectl etcd usage db/],
  ],
  ["leases that end", { gauges: [{ leasesGranted: 900_000, leasesEnded: 880_000 }] }, []],
  [
    "leases that do not end",
    { gauges: [{ leasesGranted: 20_000, leasesEnded: 50 }] },
    [/^19,950 of the 20,000 leases/],
  ],
  ["one large read", { slowRequests: [reads(1, 5e6)] }, []],
  ["slow reads that are small", { slowRequests: [reads(50, 100)] }, []],
  ["large reads", { slowRequests: [reads(9, 5e6), reads(9, 5e6, {})] }, [/^shop\/reader has read .* from \/a\/\*/]],
  ["large reads with no sender", { slowRequests: [reads(9, 5e6, {})] }, [/^a client has read/]],
])("of the load, %s", ([, load, problems]) => {
  expect(found(load)).toEqual(problems.map((problem) => expect.stringMatching(problem)));
});

test("a shortage of memory is explained by the prefixes that a snapshot shows", () => {
  const groups = [{ name: btoa("/leak/"), covers: "prefix", keys: 800_000, liveBytes: 1024, historyBytes: 0 }];
  const usage = { fileBytes: 2048, groups, advice: [{ message: "Delete them." }] };
  const short = withConditions([{ type: "LowMemory", message: "m" }]);

  expect(checksOf(short)).toEqual(["lowMemory"]);
  expect(found({ ...short, usage })[1]).toMatch(/\/leak\/\* has 1 KiB in 800,000 keys => Delete them/);
});

test("scaling to 0 is answered with spec.hibernated, by the API server and by doctor", () => {
  const [rule] = schemaOf(clusterKind).properties.spec.properties.size["x-kubernetes-validations"];

  expect(rule.message).toContain("hibernated");
  expect(found({ cluster: aCluster({ size: 0 }) })).toContainEqual(expect.stringContaining("hibernated"));
});

test("no reason has two entries, of which one would hide the other's cure", () => {
  const reasons = Object.values(reasonGroups).flatMap((group) => Object.keys(group));
  expect(reasons.filter((reason, index) => reasons.indexOf(reason) !== index)).toEqual([]);
});
