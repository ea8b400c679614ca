import { describe, expect, test } from "vitest";
import { backupStatus } from "../../src/api/backup.ts";
import { timestamp } from "../../src/api/kind.ts";
import { shouldReport } from "../../src/controllers/backup/continuous/followers.ts";
import { parseConfig } from "../../src/controllers/backup/model/config.ts";
import { observe } from "../../src/controllers/backup/observe.ts";
import { plan } from "../../src/controllers/backup/plan.ts";
import { statusOf } from "../../src/controllers/backup/status.ts";

const noon = Date.parse("2027-01-01T12:00:00Z");
const spec = { etcdEndpoints: ["etcd"], storageType: "S3", s3: { path: "b/etcd" }, continuous: {} };
const key = "etcd_v7_2027-01-01-12:00:00";
const moment = (revision) => ({ revision, date: new Date(noon + revision).toISOString() });
const window = (id, timeline, from, to) => ({ id, timeline, from: moment(from), to: moment(to) });
const windows = [window("c", "new", 7, 7), window("b", "new", 3, 4), window("a", "old", 1, 9)];
const following = { phase: "streaming", lagSeconds: 0, head: { window: "c", revision: 20, time: noon + 20 } };

function reconcile(object, streamState?, outcome?) {
  const run = outcome && { uid: "u", generation: 1, phase: "ended", outcome };
  const observation = observe(object, run, noon + 5000, streamState);
  const status = JSON.parse(JSON.stringify(statusOf(observation)));
  expect(backupStatus.parse(status)).toEqual(status);
  return { ...object, status, step: plan(observation) };
}
const reasons = ({ status }) => Object.fromEntries(status.conditions.map(({ type, reason }) => [type, reason]));
const lastBackup = { path: `b/${key}`, size: 1, sha256: "00", duration: "1s", lineage: "a", window: "c" };
const success = { etcdRevision: 7, lastSuccessDate: timestamp(noon), lastBackup, inventory: { windows } };
const running = reconcile({ metadata: { uid: "u", generation: 1 }, spec }, following, { success });

describe("a continuous backup", () => {
  test("shows its windows up to the last segment, and gaps only within a timeline", () => {
    expect(running.status.continuous).toEqual({
      windows: [window("c", "new", 7, 20), ...windows.slice(1)],
      gaps: [{ timeline: "new", from: moment(4), to: moment(7) }],
      lagSeconds: 0,
    });
    expect(reasons(running)).toMatchObject({ Ready: "BackedUp", Streaming: "Following" });
  });

  test("takes snapshots hourly, or on its schedule", () => {
    expect(running.step).toEqual({ kind: "wait", until: noon + 3_600_000 });
    const scheduled = { ...running, spec: { ...spec, backupPolicy: { schedule: "@every 5m" } } };
    expect(reconcile(scheduled).step.until).toBe(noon + 300_000);
  });

  test("takes exactly one extra snapshot when its history breaks", () => {
    const fault = { reason: "AwaitingSnapshot", message: "compacted" };
    const broken = (after, notBefore) =>
      reconcile(running, { phase: "stalled", fault, snapshotRequest: { after, notBefore } });
    expect(broken(key, noon).step.kind).toBe("startRun");
    expect(reasons(broken(key, noon))).toMatchObject({ Ready: "AwaitingSnapshot", Streaming: "AwaitingSnapshot" });
    expect(broken(key, noon + 9000).step.until).toBe(noon + 9000);
    expect(broken("an earlier one", noon).step).toEqual(running.step);
  });

  test("keeps its status when an operator has just started", () => {
    for (const streamState of [undefined, { phase: "starting", lagSeconds: 3 }, following]) {
      expect(reconcile(running, streamState).status).toEqual(running.status);
    }
  });

  test("reports no lag while suspended or invalid, and no window for another path", () => {
    const edited = (changes) => reconcile({ ...running, spec: { ...spec, ...changes } });
    for (const changes of [{ backupPolicy: { suspend: true } }, { s3: { path: "nothing" } }]) {
      expect(edited(changes).status.continuous).toEqual({ ...running.status.continuous, lagSeconds: undefined });
      expect(reasons(edited(changes)).Streaming).not.toBe("Following");
    }
    expect(edited({ s3: { path: "b/other" } }).status.continuous.windows).toEqual([]);
    expect(edited({ continuous: undefined }).status).not.toHaveProperty("continuous");
  });

  test.each(["0s", "6m", "soon"])("refuses a flush interval of %s", (flushInterval) => {
    expect(parseConfig({ ...spec, continuous: { flushInterval } }).invalid.message).toMatch(/flushInterval/);
  });
});

test("status follows a change of state at once, progress every 10 s, and a long outage every 5 minutes", () => {
  const further = { ...following, head: { ...following.head, revision: 21 } };
  const stalled = (lagSeconds) => ({ ...following, phase: "stalled", fault: { reason: "StoreFailed" }, lagSeconds });
  expect(shouldReport(following, following, Infinity)).toBe(false);
  expect([9000, 10_000].map((age) => shouldReport(following, further, age))).toEqual([false, true]);
  expect(shouldReport(following, stalled(1), 0)).toBe(true);
  expect([299_000, 300_000].map((age) => shouldReport(stalled(9000), stalled(9300), age))).toEqual([false, true]);
});
