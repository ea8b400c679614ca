import { Registry } from "prom-client";
import { expect, test } from "vitest";
import { registerRehearsalMetrics } from "../../src/controllers/backup/metrics.ts";
import { plan } from "../../src/controllers/rehearsal/plan.ts";
import { outcomeOfPod, rehearsalPod } from "../../src/controllers/rehearsal/pod.ts";

const now = Date.parse("2026-03-01T12:00:00Z");
const passed = { succeeded: true, startDate: "2026-03-01T03:00:00Z", duration: "4.5s", generation: 1 };
const failed = { ...passed, succeeded: false, startDate: "2026-03-01T11:00:00Z" };

const backup = ({ verify = { schedule: "0 3 * * *" }, verification, generation = 1, ...status } = {}) => ({
  metadata: { name: "nightly", namespace: "ns", uid: "uid", generation },
  spec: { etcdCluster: { name: "db" }, storageType: "S3", s3: { path: "bucket/db" }, verify },
  status: { lastSuccessDate: "2026-03-01T00:00:00Z", verification, ...status },
});

test.each([
  ["the first rehearsal is due at once", {}, true],
  ["no rehearsal starts before there is a backup", { lastSuccessDate: undefined }, false],
  ["after a success, the next rehearsal waits for the schedule", { verification: { last: passed } }, false],
  ["after a failure, the next rehearsal waits for the schedule", { verification: { last: failed } }, false],
  ["a failed rehearsal is repeated at once after an edit", { verification: { last: failed }, generation: 2 }, true],
  [
    "a missed rehearsal starts at once",
    { verification: { last: { ...passed, startDate: "2026-02-01T03:00:00Z" } } },
    true,
  ],
  [
    "a rehearsal that a dead operator left is started again",
    { verification: { runningSince: "2026-03-01T11:59:00Z" } },
    true,
  ],
  ["no rehearsal starts without spec.verify", { verify: null }, false],
])("%s", (_, scene, starts) => {
  const { start, verification } = plan(backup(scene), undefined, now);
  expect([Boolean(start), Boolean(verification?.runningSince)]).toEqual([starts, starts]);
});

test("a failure keeps the date of the last success, and the status then stays the same", () => {
  const before = plan(backup(), passed, now).verification;
  const { verification } = plan(backup({ verification: before }), failed, now);
  expect(verification).toEqual({
    last: failed,
    lastSuccessDate: passed.startDate,
    nextRunDate: "2026-03-02T03:00:00Z",
  });
  expect(plan(backup({ verification }), undefined, now + 60_000).verification).toEqual(verification);
});

test.each([
  [{ schedule: "daily" }, /^spec.verify.schedule: "daily" must have five fields/],
  [{ schedule: "  " }, /^spec.verify.schedule/],
  [{ schedule: "@daily", timeout: "0s" }, /^spec.verify.timeout/],
  [{ schedule: "@daily", timeout: "400d" }, /^spec.verify.timeout/],
])("%o is reported as a failure, once", (verify, reason) => {
  const { start, verification } = plan(backup({ verify }), undefined, now);
  expect([start, verification.last]).toMatchObject([
    undefined,
    { succeeded: false, reason: expect.stringMatching(reason) },
  ]);
  expect(plan(backup({ verify, verification }), undefined, now + 60_000).verification).toEqual(verification);
});

test("the member takes none of the cluster's labels and variables, and listens on loopback alone", () => {
  const pod = { labels: { app: "etcd" }, etcdEnv: [{ name: "ETCD_LISTEN_METRICS_URLS", value: "http://0.0.0.0:1" }] };
  const target = { version: "3.5.30", image: "etcd" };
  const setup = { backup: backup(), spec: { size: 3, pod }, target, operatorImage: "operator", timeout: 90_000 };
  const { metadata, spec } = rehearsalPod(setup, "abc");
  expect(metadata.labels).toEqual({ "etcd.database.coreos.com/rehearsal-of": "uid" });
  expect(new Set(JSON.stringify(spec).match(/(?<=http:\/\/)[^:]+/g))).toEqual(new Set(["127.0.0.1"]));
  expect(spec.activeDeadlineSeconds).toBe(90);
});

const ended = (name, exitCode, message, reason?) => ({ name, state: { terminated: { exitCode, message, reason } } });

test.each([
  [[ended("check", 0, '{"revision":7,"keys":2}')], { kind: "passed", findings: { revision: 7, keys: 2 } }],
  [[ended("check", 1, "no such revision")], { kind: "failed", reason: "its check step failed: no such revision" }],
  [[ended("etcd", 2, "panic: bad page\ntrace")], { kind: "failed", reason: "its etcd step failed: panic: bad page" }],
  [[ended("etcd", 0, "stopped")], { kind: "failed" }],
  [[ended("restore", 137, "", "OOMKilled")], { kind: "failed", reason: expect.stringContaining("out of memory") }],
  [[{ name: "etcd", image: "x", state: { waiting: { reason: "ImagePullBackOff" } } }], { kind: "failed" }],
  [[ended("restore", 0), { name: "etcd", state: { running: {} } }], { kind: "waiting" }],
])("containers that say %j mean %j", (containerStatuses, verdict) => {
  expect(outcomeOfPod({ metadata: { name: "pod" }, status: { containerStatuses } }, now)).toMatchObject(verdict);
});

test("metrics report the latest rehearsal and the last success, and are absent before the first", async () => {
  const [registry, backups] = [new Registry(), [backup()]];
  registerRehearsalMetrics(registry, () => backups);
  const samples = async () => (await registry.metrics()).match(/(?<=^etcd_operator_backup_verify_).*/gm);
  expect(await samples()).toBeNull();
  backups[0] = backup({ verification: { last: failed, lastSuccessDate: passed.startDate } });
  expect(await samples()).toEqual([
    'succeeded{namespace="ns",name="nightly"} 0',
    'duration_seconds{namespace="ns",name="nightly"} 4.5',
    'last_success_timestamp_seconds{namespace="ns",name="nightly"} 1772334000',
  ]);
});
