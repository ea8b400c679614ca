import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { backupStatus } from "../../src/api/backup.ts";
import { timestamp } from "../../src/api/kind.ts";
import { parseConfig } from "../../src/controllers/backup/model/config.ts";
import { siteRoleOf, trimmedToSite } from "../../src/controllers/backup/model/site-role.ts";
import { observe } from "../../src/controllers/backup/observe.ts";
import { plan } from "../../src/controllers/backup/plan.ts";
import { statusOf } from "../../src/controllers/backup/status.ts";

const noon = Date.parse("2027-01-01T12:00:00Z");
const spec = (backupPolicy = {}, more = {}) => ({
  etcdEndpoints: ["etcd:2379"],
  storageType: "S3",
  s3: { path: "b/etcd", awsSecret: "aws" },
  backupPolicy,
  ...more,
});
const backup = (spec, status?, metadata?) => ({
  metadata: { name: "b", uid: "u", generation: 1, ...metadata },
  spec,
  status,
});
const edited = (object, spec) => ({
  ...object,
  spec,
  metadata: { ...object.metadata, generation: object.metadata.generation + 1 },
});
const success = (time, path = "b/etcd") => ({
  success: {
    etcdVersion: "3.5.16",
    etcdRevision: 7,
    lastSuccessDate: timestamp(time),
    lastBackup: { path, size: 1, sha256: "00", duration: "1s", lineage: "a" },
  },
});
const failure = (reason = "StoreUnreachable") => ({ fault: { reason, message: "it broke" } });

/** One reconcile: the object as it is then stored, and the step. */
function reconcile(object, now, outcome?) {
  const run = outcome && { uid: "u", generation: object.metadata.generation, phase: "ended", outcome };
  const observation = observe(object, run, now);
  return { ...object, status: JSON.parse(JSON.stringify(statusOf(observation))), step: plan(observation) };
}
const ready = ({ status }) => status.conditions.find(({ type }) => type === "Ready").reason;

describe("a one-shot backup", () => {
  const done = reconcile(backup(spec()), noon, success(noon));

  test("runs at once, and leaves succeeded unset until it has run", () => {
    const { step, status } = reconcile(backup(spec()), noon);
    expect(step.kind).toBe("startRun");
    expect(status).not.toHaveProperty("succeeded");
  });

  test("runs again only for a new path", () => {
    expect(done.status).toMatchObject({ succeeded: true, etcdRevision: 7, lastSuccessDate: "2027-01-01T12:00:00Z" });
    expect(reconcile(edited(done, spec({ overwrite: true })), noon + 1e9).step.kind).toBe("rest");
    const moved = reconcile(edited(done, spec({}, { s3: { path: "b/other" } })), noon);
    expect([moved.step.kind, moved.status.succeeded, ready(moved)]).toEqual(["startRun", undefined, "Pending"]);
  });

  test("is retried ever more slowly, and at once after an edit", () => {
    let object = backup(spec());
    const waits = Array.from(
      { length: 10 },
      () => ((object = reconcile(object, noon, failure())).step.until - noon) / 1000,
    );
    expect(waits).toEqual([2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
    expect(object.status).toMatchObject({ succeeded: false, Reason: "it broke", nextRunDate: "2027-01-01T12:05:00Z" });
    expect(reconcile(edited(object, spec()), noon).step.kind).toBe("startRun");
  });

  test("that met an existing object waits for an edit", () => {
    const refused = reconcile(backup(spec()), noon, failure("ObjectExists"));
    expect(reconcile(refused, noon + 1e9).step.kind).toBe("rest");
  });

  test.each([{ succeeded: true }, { succeeded: false, Reason: "old fault" }])(
    "that the CoreOS operator left as %j stays so",
    (status) => {
      const later = reconcile(reconcile(backup(spec(), status), noon), noon + 1e9);
      expect(later).toMatchObject({ status, step: { kind: "rest" } });
    },
  );

  test("that the CoreOS operator stored in GCS still counts as taken", () => {
    const old = backup(spec({}, { storageType: "GCS", gcs: { path: "b/etcd" } }), { succeeded: true });
    expect(reconcile(old, noon).status.succeeded).toBe(true);
  });
});

describe("a periodic backup", () => {
  const hourly = spec({ backupIntervalInSecond: 3600, maxBackups: 3 });
  const done = reconcile(backup(hourly), noon + 5000, success(noon, "b/etcd_v7_2027-01-01-12:00:00"));

  test("counts from the start of the last, and takes one snapshot for all the runs that it missed", () => {
    expect(done.step).toEqual({ kind: "wait", until: noon + 3_600_000 });
    const late = noon + 10 * 3_600_000;
    expect(reconcile(done, late).step.kind).toBe("startRun");
    expect(reconcile(done, late, success(late)).step).toEqual({ kind: "wait", until: late + 3_600_000 });
  });

  test("continues from the CoreOS operator's last success", () => {
    const old = backup(hourly, { succeeded: true, lastSuccessDate: timestamp(noon) });
    expect(reconcile(old, noon + 1000).step).toEqual({ kind: "wait", until: noon + 3_600_000 });
  });

  test("follows an edit of its interval, and stops at an interval of 0", () => {
    expect(reconcile(edited(done, spec({ backupIntervalInSecond: 60 })), noon).step.until).toBe(noon + 60_000);
    expect(reconcile(edited(done, spec({ backupIntervalInSecond: 0 })), noon + 1e9).step.kind).toBe("rest");
  });

  test("takes no snapshot while suspended, without hiding a failure", () => {
    const paused = reconcile(
      edited(reconcile(done, noon, failure()), spec({ ...hourly.backupPolicy, suspend: true })),
      noon + 1e9,
    );
    expect([paused.step.kind, ready(paused), paused.status.succeeded]).toEqual(["rest", "Suspended", false]);
    expect(paused.status).not.toHaveProperty("nextRunDate");
  });

  test("keeps its last success through a failure, and forgets the failure at the next", () => {
    const failed = reconcile(done, noon, failure());
    expect(failed.status).toMatchObject({ succeeded: false, etcdRevision: 7, lastBackup: done.status.lastBackup });
    expect(reconcile(failed, noon, success(noon)).status).not.toHaveProperty("Reason");
  });

  test("succeeds though pruning failed, and says so", () => {
    const { status } = reconcile(done, noon, {
      success: { ...success(noon).success, pruneFault: failure("AccessDenied").fault },
    });
    expect(status.succeeded).toBe(true);
    expect(status.conditions.at(-1)).toMatchObject({ type: "Pruned", status: "False", reason: "AccessDenied" });
  });

  test.each([
    ["rest", { uid: "u", generation: 1 }, {}],
    ["stopRun", { uid: "u", generation: 0 }, {}],
    ["stopRun", { uid: "earlier", generation: 1 }, {}],
    ["stopRun", { uid: "u", generation: 1 }, { deletionTimestamp: "now" }],
  ])("never starts beside a run: %s for %j %j", (kind, run, metadata) => {
    expect(plan(observe(backup(hourly, {}, metadata), { ...run, phase: "running" }, noon)).kind).toBe(kind);
  });

  test("reports that it is queued", () => {
    const { conditions } = statusOf(observe(backup(hourly), { uid: "u", generation: 1, phase: "queued" }, noon));
    expect(conditions[1]).toMatchObject({ type: "Running", status: "False", reason: "Queued" });
  });

  test("does not take the outcome of an earlier object of its name", () => {
    const run = { uid: "earlier", generation: 1, phase: "ended", outcome: success(noon) };
    expect(plan(observe(backup(hourly), run, noon)).kind).toBe("startRun");
  });
});

describe("a spec", () => {
  test("is read in the changelog's spelling, and with the empty values that the CoreOS operator stored", () => {
    const stored = spec(
      { backupIntervalInSecond: 5, maxBackup: 4, timeoutInSecond: -1 },
      { clientTLSSecret: "", abs: null },
    );
    expect(parseConfig(stored).config).toMatchObject({ retention: { maxBackups: 4 }, timeout: 60_000 });
  });

  test.each([
    [{ storageType: "GCS", gcs: {} }, "must be a bucket, a slash and a name"],
    [{ storageType: "OSS", oss: {} }, "must be a bucket, a slash and a name"],
    [{ storageType: "FTP" }, "spec.storageType"],
    [{ storageType: "ABS" }, "needs the abs block"],
    [{ backupPolicy: { backupIntervalInSecond: -1 } }, "spec.backupPolicy.backupIntervalInSecond"],
    [{ backupPolicy: { backupIntervalInSecond: 1, schedule: "@daily" } }, "not both"],
    [{ etcdEndpoints: [] }, "set either etcdEndpoints or etcdCluster.name"],
  ])("with %j fails with a reason, and its old finalizer is still released", (more, message) => {
    const { status, step } = reconcile(backup(spec({}, more), {}, { finalizers: ["backup-operator-periodic"] }), noon);
    expect(status).toMatchObject({ succeeded: false, Reason: expect.stringContaining(message) });
    expect(step.kind).toBe("releaseFinalizer");
  });
});

test("after any history, status fits its schema, and a second reconcile changes nothing", async () => {
  const policy = fc.record(
    {
      backupIntervalInSecond: fc.oneof(fc.integer({ min: -1, max: 99 }), fc.maxSafeNat()),
      schedule: fc.constantFrom("", "@hourly", "never"),
      suspend: fc.boolean(),
      maxBackups: fc.integer(),
    },
    { requiredKeys: [] },
  );
  const specs = fc.oneof({ weight: 5, arbitrary: policy.map((value) => spec(value)) }, fc.jsonValue());
  const outcomes = fc.constantFrom(undefined, success(noon), failure(), failure("ObjectExists"));
  await fc.assert(
    fc.property(fc.array(fc.tuple(specs, outcomes)), (history) => {
      let object = backup(spec());
      for (const [next, outcome] of history) {
        object = reconcile(edited(object, next), noon, outcome);
        expect(backupStatus.parse(object.status)).toEqual(object.status);
        expect(reconcile(object, noon + 5000).status).toEqual(object.status);
        expect(object.status.succeeded && object.status.Reason).toBeFalsy();
      }
    }),
  );
});

test("a run under a clock that was 30 days ahead does not stall the schedule", () => {
  const hourly = backup(spec({ backupIntervalInSecond: 3600 }));
  const ahead = noon + 30 * 86_400_000;

  for (const outcome of [success(ahead, "b/etcd_v7_2027-01-31-12:00:00"), failure()]) {
    expect(reconcile(reconcile(hourly, ahead, outcome), noon).step.kind).toBe("startRun");
  }
});

test("a switchover that is asked for does not wait for the back-off of earlier failures", () => {
  let failing = backup(spec({ backupIntervalInSecond: 3600 }));
  for (let left = 9; left > 0; left--) failing = reconcile(failing, noon, failure());
  const waitWith = (primary) => {
    const site = { name: "paris", backupName: "b" };
    const cluster = {
      spec: { site: { ...site, primary } },
      status: { clusterID: "1", site: { ...site, primary: "paris", term: 1 } },
    };
    const role = siteRoleOf(trimmedToSite({ metadata: {}, ...cluster }), "b");
    return plan(observe(failing, undefined, noon, undefined, undefined, { site: role })).until - noon;
  };

  expect([waitWith("paris"), waitWith("lyon")]).toEqual([300_000, 32_000]);
});
