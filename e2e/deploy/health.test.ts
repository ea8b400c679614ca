// The statuses come from the operator's own code. The plugin's scenarios run the same checks on live objects.
import { expect, test } from "vitest";
import { observe } from "../../src/controllers/backup/observe.ts";
import { statusOf as backupStatus } from "../../src/controllers/backup/status.ts";
import { statusOf as clusterStatus } from "../../src/controllers/cluster/status/status.ts";
import { statusOf as restoreStatus } from "../../src/controllers/restore/execute.ts";
import { ago, decisions, durable, given, now } from "../../test/cluster/given.ts";
import { healthOf } from "./argo.ts";

const metadata = { name: "db", namespace: "ns", generation: 1 };
const asStored = (kind, spec, status) => JSON.parse(JSON.stringify({ kind, metadata, spec, status }));

function cluster(members, spec = {}) {
  const scene = { members, spec: { pod: durable, ...spec } };
  return asStored("EtcdCluster", given(scene).spec, clusterStatus(given(scene), decisions(scene)));
}

function backup(more, status) {
  const spec = { etcdCluster: { name: "db" }, storageType: "S3", s3: { path: "bucket/db", awsSecret: "aws" }, ...more };
  return asStored("EtcdBackup", spec, backupStatus(observe({ metadata, spec, status }, undefined, now)));
}

const restore = (phase) => asStored("EtcdRestore", {}, restoreStatus(undefined, { phase, message: "words" }, now));

const user = (reason) =>
  asStored("EtcdUser", {}, { observedGeneration: 1, conditions: [{ type: "Ready", reason, message: "words" }] });

const failed = (reason) => ({ failures: { count: 1, lastDate: ago(1), reason, message: "words", generation: 1 } });
const stored = { succeeded: true, lastSuccessDate: ago(60) };
const daily = { backupPolicy: { schedule: "@daily" } };

test("Argo CD's health checks give each state its verdict", { tags: ["lab"] }, async () => {
  const settled = cluster({ a: {}, b: {}, c: {} });
  const cases = [
    ["Healthy", settled],
    ["Progressing", { ...settled, metadata: { generation: 2 } }],
    ["Progressing", cluster({})],
    ["Progressing", cluster({ a: {}, b: {}, c: { is: "gone" } })],
    ["Progressing", cluster({ a: { is: "gone" } }, { size: 1 })],
    ["Degraded", cluster({ a: {}, b: {}, c: { is: "unschedulable" } })],
    ["Degraded", cluster({ a: { is: "lagging" }, b: { is: "silent" }, c: { is: "silent" } })],
    ["Degraded", cluster({ a: {}, b: {}, c: { is: "gone" } }, { paused: true })],
    ["Suspended", cluster({ a: {}, b: {}, c: {} }, { paused: true })],
    ["Suspended", cluster({ a: { is: "gone" } }, { size: 1, hibernated: true })],
    ["Healthy", backup(daily, stored)],
    ["Progressing", backup(daily)],
    ["Progressing", backup(daily, failed("ClusterNotReady"))],
    ["Progressing", backup({ continuous: {} }, stored)],
    ["Degraded", backup(daily, { ...stored, ...failed("ClusterNotReady") })],
    ["Degraded", backup(daily, failed("AccessDenied"))],
    [
      "Degraded",
      backup({ verify: { schedule: "@daily" } }, { ...stored, verification: { last: { succeeded: false } } }),
    ],
    ["Suspended", backup({ backupPolicy: { suspend: true } })],
    ["Healthy", restore("Succeeded")],
    ["Healthy", asStored("EtcdRestore", {}, { succeeded: true })],
    ...["Pending", "Seeding", "Stopping", "Opening"].map((phase) => ["Progressing", restore(phase)]),
    ...["Failed", "Refused"].map((phase) => ["Degraded", restore(phase)]),
    ["Healthy", user("Granted")],
    ...["Granting", "ClusterNotReady"].map((reason) => ["Progressing", user(reason)]),
    ["Degraded", user("NamespaceNotAllowed")],
    ...["EtcdCluster", "EtcdBackup", "EtcdRestore", "EtcdUser"].map((kind) => ["Progressing", asStored(kind, {})]),
  ];

  const verdicts = await healthOf(...cases.map(([, object]) => object));

  expect(verdicts).toEqual(cases.map(([verdict]) => expect.stringMatching(`^${verdict}: .`)));
});
