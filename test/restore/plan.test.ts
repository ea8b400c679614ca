import { expect, test } from "vitest";
import { plan } from "../../src/controllers/restore/plan.ts";
import { receiptFor } from "../../src/controllers/restore/receipt.ts";
import { statusOf } from "../../src/controllers/restore/status.ts";
import { ago, now } from "../cluster/given.ts";

const wanted = { etcdCluster: { name: "db" }, backupStorageType: "S3", s3: { path: "bucket/key" } };
const mark = (name) => `etcd.database.coreos.com/${name}`;

function planFor({ metadata = {}, status, spec = {}, clusterStatus = {}, ...rest } = {}) {
  return plan({
    restore: { metadata: { name: "r", namespace: "ns", uid: "new", creationTimestamp: ago(1), ...metadata }, status },
    spec: { ok: true, value: wanted },
    cluster: {
      object: { metadata: { name: "db" } },
      spec: { ok: true, value: { size: 3, ...spec } },
      status: { observedGeneration: 1, ...clusterStatus },
    },
    now,
    ...rest,
  });
}

test.each([
  ["a new restore asks for a rebuild", {}, { kind: "request" }],
  ["it waits for a paused cluster", { spec: { paused: true } }, { phase: "Pending", message: /unset spec.paused/ }],
  ["it waits for a hibernated one", { spec: { hibernated: true } }, { phase: "Pending", message: /hibernated/ }],
  ["it waits for another rebuild", { clusterStatus: { rebuild: { id: "other" } } }, { phase: "Pending" }],
  ["it waits a while for a cluster to appear", { cluster: undefined }, { phase: "Pending" }],
  ["but not for ever", { cluster: undefined, metadata: { creationTimestamp: ago(301) } }, { phase: "Failed" }],
  ["a receipt of another UID refuses it", { receipt: { data: { uid: "old" } } }, { phase: "Refused" }],
  [
    "so does a mark that came back with it",
    { metadata: { annotations: { [mark("ran")]: "old" } } },
    { phase: "Refused" },
  ],
  [
    "a confirmation of an earlier object confirms nothing",
    { receipt: { data: { uid: "old" } }, metadata: { annotations: { [mark("confirm")]: "old" } } },
    { phase: "Refused" },
  ],
  ["one that has waited long must be confirmed", { metadata: { creationTimestamp: ago(901) } }, { phase: "Refused" }],
  [
    "a confirmation is taken up",
    { metadata: { annotations: { [mark("confirm")]: "new" } } },
    { kind: "acceptConfirmation" },
  ],
  [
    "and lets it run",
    { metadata: { creationTimestamp: ago(9000) }, status: { confirmedAt: ago(1) } },
    { kind: "request" },
  ],
  ["but grows stale too", { status: { confirmedAt: ago(901) } }, { phase: "Refused" }],
  ["v2 keys are not dropped unasked", { clusterStatus: { v2Keys: true } }, { phase: "Refused", message: /v2 store/ }],
  ["its own receipt does not hold it up", { receipt: { data: { uid: "new" } } }, { kind: "request" }],
  ["it is not filed again when the cluster forgets it", { status: { phase: "Stopping" } }, { phase: "Failed" }],
  [
    "nor when the operator died before noting that it ran",
    { clusterStatus: { rebuilds: [{ id: "new", time: ago(10) }] } },
    { phase: "Succeeded" },
  ],
  [
    "it succeeds only once routes have followed",
    { clusterStatus: { rebuilds: [{ id: "new", time: ago(0) }] } },
    { phase: "Opening" },
  ],
])("%s", (_, scene, { message = /(?:)/, ...expected }) => {
  const step = planFor(scene);
  expect(step).toMatchObject(expected);
  expect(step.message ?? "").toMatch(message);
});

test("a receipt's name never changes, or every stored one would stop counting", () => {
  expect(receiptFor({ metadata: { name: "r" } }, wanted).metadata.name).toBe("etcd-restore-07a4be1bb61a38cdc495");
});

test("reason is set only on failure", () => {
  const reasons = ["Pending", "Seeding", "Succeeded", "Failed"].map(
    (phase) => statusOf({}, { phase, message: "why" }, now).reason,
  );
  expect(reasons).toEqual([undefined, undefined, undefined, "why"]);
});
