import { expect, test } from "vitest";
import { plan } from "../../src/controllers/restore/plan.ts";
import { receiptFor } from "../../src/controllers/restore/observe.ts";
import { statusOf } from "../../src/controllers/restore/execute.ts";
import { ago, now } from "../cluster/given.ts";

const wanted = { etcdCluster: { name: "db" }, backupStorageType: "S3", s3: { path: "bucket/key" } };
const annotation = (name) => `etcd.database.coreos.com/${name}`;

function planFor({
  metadata = {},
  stored,
  status,
  spec = {},
  clusterStatus = {},
  parsed = { ok: true, value: wanted },
  ...rest
} = {}) {
  return plan({
    restore: {
      metadata: { name: "r", namespace: "ns", uid: "new", creationTimestamp: ago(1), ...metadata },
      spec: stored,
      status,
    },
    spec: parsed,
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
  ["a restore waits for a paused cluster", { spec: { paused: true } }, { phase: "Pending" }],
  ["a restore waits for a hibernated cluster", { spec: { hibernated: true } }, { phase: "Pending" }],
  ["a restore waits for another rebuild to end", { clusterStatus: { rebuild: { id: "other" } } }, { phase: "Pending" }],
  ["a restore waits for a cluster that does not exist yet", { cluster: undefined }, { phase: "Pending" }],
  [
    "a restore fails if its cluster does not appear within 5 minutes",
    { cluster: undefined, metadata: { creationTimestamp: ago(301) } },
    { phase: "Failed" },
  ],
  [
    "a restore is refused if a receipt shows that it ran under another UID",
    { receipt: { data: { uid: "old" } } },
    { phase: "Refused" },
  ],
  [
    "a restore is refused if its annotation shows that it ran under another UID",
    { metadata: { annotations: { [annotation("ran")]: "old" } } },
    { phase: "Refused" },
  ],
  [
    "a confirmation of an earlier object confirms nothing",
    { receipt: { data: { uid: "old" } }, metadata: { annotations: { [annotation("confirm")]: "old" } } },
    { phase: "Refused" },
  ],
  [
    "a restore that has waited for 15 minutes is refused",
    { metadata: { creationTimestamp: ago(901) } },
    { phase: "Refused" },
  ],
  [
    "a confirmation with the restore's UID is accepted",
    { metadata: { annotations: { [annotation("confirm")]: "new" } } },
    { kind: "acceptConfirmation" },
  ],
  [
    "a confirmed restore runs however old it is",
    { metadata: { creationTimestamp: ago(9000) }, status: { confirmedAt: ago(1) } },
    { kind: "request" },
  ],
  ["a confirmation expires after 15 minutes", { status: { confirmedAt: ago(901) } }, { phase: "Refused" }],
  ["a restore that would lose v2 keys is refused", { clusterStatus: { v2Keys: true } }, { phase: "Refused" }],
  ["a restore is not held up by its own receipt", { receipt: { data: { uid: "new" } } }, { kind: "request" }],
  [
    "a restore fails instead of running again if the cluster's status loses its rebuild",
    { status: { phase: "Stopping" } },
    { phase: "Failed" },
  ],
  [
    "a restore does not run again if the operator died before recording its success",
    { clusterStatus: { rebuilds: [{ id: "new", time: ago(10) }] } },
    { phase: "Succeeded" },
  ],
  [
    "a restore succeeds only once kube-proxy has had time to route to the seed",
    { clusterStatus: { rebuilds: [{ id: "new", time: ago(0) }] } },
    { phase: "Opening" },
  ],
])("%s", (_, scene, expected) => {
  expect(planFor(scene)).toMatchObject(expected);
});

test.each([
  [{ spec: { paused: true } }, /unset spec.paused/],
  [{ spec: { hibernated: true } }, /unset spec.hibernated/],
  [{ clusterStatus: { v2Keys: true } }, /v2 store.*kubectl annotate .*confirm=new/],
])("a restore that is held up by %j names the cure", (scene, cure) => {
  expect(planFor(scene).message).toMatch(cure);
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

const ofKeys = { ok: true, value: { ...wanted, keys: { prefixes: ["/a/"] } } };
const writing = { phase: "Writing", progress: { clusterID: "c1", position: 7 } };
const keysOnly = { annotations: { [annotation("ran")]: "keys-only" } };

test.each([
  ["begins although the cluster has v2 keys", { clusterStatus: { v2Keys: true } }, { kind: "request" }],
  ["begins with the annotation that makes an old operator refuse", { metadata: keysOnly }, { kind: "request" }],
  ["is refused if it has run before", { receipt: { data: { uid: "old" } } }, { phase: "Refused" }],
  [
    "resumes from its status, however old it is",
    { status: writing, metadata: { creationTimestamp: ago(9000) }, clusterStatus: { clusterID: "c1" } },
    { kind: "writeKeys", progress: writing.progress },
  ],
  [
    "waits while the cluster is paused",
    { status: writing, spec: { paused: true } },
    { kind: "report", phase: "Writing" },
  ],
  ["fails once the cluster is rebuilt", { status: writing, clusterStatus: { clusterID: "c2" } }, { phase: "Failed" }],
  ["fails once the cluster is gone", { status: writing, cluster: undefined }, { phase: "Failed" }],
])("a restore of keys %s", (_, scene, expected) => {
  expect(planFor({ ...scene, parsed: ofKeys })).toMatchObject(expected);
});

test("a restore that was meant for some keys, but has lost that field, does not replace all data", () => {
  expect(planFor({ metadata: keysOnly })).toMatchObject({ phase: "Refused" });
});

test.each([
  ["spec.key", { key: { prefixes: ["/a/"] } }],
  ["spec.keys.except", { keys: { prefixes: ["/a/"], except: ["/a/b"] } }],
  ["spec.s3.versionID", { s3: { path: "bucket/key", versionID: "1" } }],
])("a restore with the unknown field %s is refused even if confirmed, and writes no further key", (field, more) => {
  const [stored, message] = [{ ...wanted, ...more }, expect.stringContaining(field)];
  const confirmed = { metadata: { annotations: { [annotation("confirm")]: "new" } }, status: { confirmedAt: ago(1) } };

  expect(planFor({ stored, ...confirmed })).toMatchObject({ phase: "Refused", message });
  expect(planFor({ stored, status: writing })).toMatchObject({ kind: "report", phase: "Writing", message });
});
