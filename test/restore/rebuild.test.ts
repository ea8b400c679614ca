import { expect, test } from "vitest";
import { executeRebuildStep } from "../../src/controllers/cluster/execute/rebuild.ts";
import { withProcedures } from "../../src/controllers/cluster/procedure-records.ts";
import { plan } from "../../src/controllers/cluster/plan.ts";
import { statusOf } from "../../src/controllers/cluster/status/status.ts";
import { recoverAnnotation } from "../../src/resources/cluster/annotations.ts";
import { ago, clusterID, durable, given } from "../cluster/given.ts";
import { summarize } from "../cluster/summarize.ts";

const recover = { [recoverAnnotation]: clusterID };
const snapshot = { backupStorageType: "S3", s3: { path: "bucket/key" } };
const gone = { is: "gone", claim: false };

function decide(scene, { rebuild, ...readings } = {}) {
  const state = given(scene);
  if (rebuild) state.stored.rebuild = { id: "id", cause: "Restore", source: "bucket/key", ...rebuild };
  const all = plan(withProcedures({ ...state, operatorImage: "operator", ...readings }));
  return all.filter(({ reason }) => reason !== "Preparing");
}

const summaries = (...details) => decide(...details).map(summarize);

const seedPod = (status, age = 5) => ({
  metadata: { name: "db-seed", creationTimestamp: ago(age) },
  spec: { containers: [] },
  status: { podIP: "10.0.0.9", ...status },
});
const receiving = { initContainerStatuses: [{ name: "receive", state: { running: {} } }] };
const seeding = (more, age = 5) => ({ phase: "Seeding", seed: { name: "db-seed", since: ago(age) }, ...more });
const abandoned = (cause) => ({
  change: { rebuild: { phase: "Abandoning", failure: expect.stringContaining(cause) } },
});
const key = { metadata: { name: "db-seed-key" }, data: { key: "" } };

test("two members that are proven stopped start recovery, and two that merely vanished do not", () => {
  const scene = { members: { a: { is: "lagging" }, b: gone, c: gone } };
  expect(decide(scene, { reportedStopped: ["db-b", "db-c"] })).toMatchObject([
    { kind: "record", reason: "Recovering", change: { rebuild: { cause: "LostQuorum", survivors: ["db-a"] } } },
  ]);
  expect(summaries(scene, { reportedStopped: ["db-b"] })).toEqual(["Recovering: create Pod db-c-witness"]);
});

test.each([{ paused: true }, { hibernated: true }])("nothing is rebuilt with %o", (wish) => {
  const scene = { spec: { pod: durable, ...wish }, members: { a: { is: "lagging" }, b: gone, c: gone } };
  expect(summaries(scene, { reportedStopped: ["db-b", "db-c"] }).join()).not.toMatch(/rebuild/i);
});

test("the recover annotation is removed once there is quorum", () => {
  expect(decide({ members: { a: {}, b: {}, c: {} }, annotations: recover })).toMatchObject([
    { reason: "Tidying", edits: [{ patch: { metadata: { annotations: { [recoverAnnotation]: null } } } }] },
  ]);
});

test("the recover annotation never brings a backup over members that are starting on their PVCs", () => {
  const spec = { pod: durable, recovery: { policy: "FromBackup", backupName: "nightly" } };
  const members = { a: { is: "gone" }, b: { is: "gated" }, c: { is: "gated" } };
  const kinds = decide({ spec, members, annotations: recover }).map(({ kind }) => kind);
  expect(kinds).toEqual(["create", "wait"]);
});

test("a survivor that loses its Pod is brought back, not passed over", () => {
  const scene = {
    spec: { size: 5, pod: durable },
    members: { a: { is: "lagging" }, b: { is: "gone" }, c: gone, d: gone, e: gone },
  };
  const rebuild = seeding({ cause: "LostQuorum", survivors: ["db-a", "db-b"] });
  expect(decide(scene, { rebuild, seeds: [{ name: "db-seed", key, pod: seedPod(receiving) }] })[0]).toMatchObject(
    abandoned("db-b lost its Pod"),
  );
});

test("a second attempt's database server takes a port of its own", () => {
  const state = given({ members: { a: { is: "silent" }, b: gone, c: gone } });
  state.stored.rebuild = seeding({ cause: "LostQuorum", survivors: ["db-a"] });
  state.members[0].pod.object.spec.ephemeralContainers = [{ name: "lend-earlier" }];
  const readings = { operatorImage: "operator", seeds: [{ name: "db-seed", key, pod: seedPod(receiving) }] };
  const [, server] = plan(withProcedures({ ...state, ...readings })).at(-1).edits[0].patch.spec.ephemeralContainers;
  expect(server.command.at(-1)).toBe("2383");
});

const restored = {
  initContainerStatuses: [{ name: "restore", state: { terminated: { exitCode: 0, finishedAt: ago(1) } } }],
};
const unscheduled = { conditions: [{ type: "PodScheduled", status: "False" }] };

test.each([
  [
    3600,
    "a successor of the operator sends the snapshot again",
    receiving,
    { sendingAt: ago(100) },
    { kind: "sendSnapshot", reason: "Restoring" },
  ],
  [3600, "a restore that nobody has worked on is given up", receiving, {}, abandoned("may no longer be wanted")],
  [3600, "a restore step that has just ended counts as progress", restored, {}, { kind: "wait", reason: "Restoring" }],
  [700, "a seed that cannot be scheduled is given up", unscheduled, {}, abandoned("cannot be scheduled")],
])("after %i s, %s", (age, _, status, more, expected) => {
  const readings = {
    rebuild: seeding({ snapshot, ...more }, age),
    seeds: [{ name: "db-seed", key, pod: seedPod(status, age) }],
  };
  expect(decide({ members: { a: {} } }, readings)[0]).toMatchObject(expected);
});

test("a long transfer is noted in the status every few minutes", () => {
  const sending = (sendingAt) => ({
    rebuild: seeding({ snapshot, sendingAt }, 3600),
    seeds: [{ name: "db-seed", key, pod: seedPod(receiving, 3600) }],
    transfer: { state: "running", faults: 0 },
  });
  const next = (sendingAt) => decide({ members: { a: {} } }, sending(sendingAt))[0];

  expect(next(ago(10)).kind).toBe("wait");
  expect(Date.parse(next(ago(200)).change.rebuild.sendingAt)).toBe(Date.parse(ago(0)));
});

test.each(["Failed", "Succeeded"])("a seed without a PVC whose Pod has %s is built again", (phase) => {
  const rebuild = seeding({ snapshot, phase: "Stopping" });
  expect(summaries({ members: { a: {} } }, { rebuild, seeds: [{ name: "db-seed", pod: seedPod({ phase }) }] })).toEqual(
    ["Restoring: record rebuild Requested"],
  );
});

test("the seed gets no clients while an earlier cluster of the same name still has a Pod", () => {
  const old = {
    metadata: { name: "db-old", ownerReferences: [{ kind: "EtcdCluster", uid: "earlier", controller: true }] },
    spec: { nodeName: "n1" },
  };
  const readings = {
    predecessorPods: [old],
    rebuild: seeding({ snapshot, phase: "Stopping" }),
    seeds: [{ name: "db-seed", pod: seedPod({}) }],
  };
  expect(decide({ readings: { pods: [old] } }, readings)).toMatchObject([
    { kind: "wait", reason: "Restoring", message: expect.stringContaining("db-old") },
  ]);
});

test("a snapshot whose authentication shuts the operator out ends the restore with that reason", async () => {
  const pod = seedPod({});
  pod.metadata.annotations = { "etcd.database.coreos.com/restored": "true" };
  const answer = { alarms: [], members: [{ peerURL: "http://127.0.0.1:2380" }] };
  const [step] = decide(
    { members: { a: {} } },
    { rebuild: seeding({ snapshot }), seeds: [{ name: "db-seed", key, pod, answer }] },
  );
  const etcd = { setPeerURLs: () => Promise.reject(new Error("etcdserver: user name is empty")) };
  const { wait } = await executeRebuildStep({ etcd }, step);
  expect(step.ifRefused(wait).rebuild).toMatchObject({
    phase: "Abandoning",
    failure: expect.stringMatching(/authentication on/),
  });
});

test("a cluster with v2 keys is recovered only when a person asks", () => {
  const kinds = (annotations) => {
    const state = given({ members: { a: { is: "lagging" }, b: gone, c: gone }, annotations });
    state.record.v2Keys = true;
    return plan({ ...state, reportedStopped: ["db-b", "db-c"] }).map(({ reason }) => reason);
  };

  expect(kinds({})).toContain("QuorumLost");
  expect(kinds({})).not.toContain("Recovering");
  expect(kinds(recover)).toContain("Recovering");
});

test("a witness that has failed is replaced, and one with a sidecar counts once its own container has ended", () => {
  const kindsWith = (status) => {
    const witness = {
      metadata: { name: "db-c-witness", creationTimestamp: ago(60) },
      spec: { nodeName: "node-c", containers: [] },
      status,
    };
    const scene = { members: { a: { is: "lagging" }, b: gone, c: gone }, readings: { sentinels: [witness] } };
    return decide(scene, { reportedStopped: ["db-b"] }).map(({ kind }) => kind);
  };
  const ended = [
    { name: "proxy", state: { running: {} } },
    { name: "witness", state: { terminated: { exitCode: 0 } } },
  ];

  expect(kindsWith({ phase: "Failed" })).toEqual(["delete"]);
  expect(kindsWith({ phase: "Running" })).toEqual(["wait"]);
  expect(kindsWith({ phase: "Running", containerStatuses: ended })).toEqual(["record"]);
});

test("a bootstrap that has failed stays Degraded while it is tried again", () => {
  const failed = { id: "first", cause: "Bootstrap", source: "bucket/key", failure: "it is corrupt", time: ago(60) };
  const rebuild = seeding({ id: "second", cause: "Bootstrap", source: "bucket/key", snapshot });
  const state = given({ stored: { rebuilds: [failed], rebuild } });

  const { conditions } = statusOf(state, plan({ ...state, operatorImage: "operator" }));

  expect(conditions).toContainEqual(
    expect.objectContaining({ type: "Degraded", status: "True", reason: "BootstrapFailed" }),
  );
});
