// What the operator does and says before the database is full.
import { describe, expect, test } from "vitest";
import { assess } from "../../src/controllers/cluster/assess.ts";
import { plan } from "../../src/controllers/cluster/plan.ts";
import { memberChange } from "../../src/controllers/cluster/procedures/member-change/procedure.ts";
import { nextLookAtSize } from "../../src/controllers/cluster/rules/space/filling.ts";
import { statusOf } from "../../src/controllers/cluster/status/status.ts";
import { spaceIn } from "../../src/etcd/metrics.ts";
import { growthOf, withGrowth, withSize } from "../../src/resources/cluster/growth.ts";
import { ago, given, now } from "../cluster/given.ts";
import { compacting, MiB } from "./given.ts";

const claimed = (storage: string) => ({ persistentVolumeClaimSpec: { resources: { requests: { storage } } } });

/** Three members at revision 1000 with a quota of 200 MiB. `rate` is in MiB a second, and ten revisions take one. */
function cluster({
  inUse = 10,
  size = inUse,
  rate = 0,
  quota = 200 * MiB,
  env = compacting,
  spec = {},
  stored = {},
  claim = {},
  member = {},
  ...readings
}) {
  const variables = Object.entries({ ...env, ETCD_QUOTA_BACKEND_BYTES: String(quota) });
  const sketch = { env: variables.map(([name, value]) => ({ name, value })), age: 3600, ...member };
  const state = given({ spec: { pod: claimed("1Gi"), ...spec }, members: { a: sketch, b: sketch, c: sketch } });
  for (const each of state.members) {
    Object.assign(each.answer, { revision: 1000, dbSize: size * MiB, dbSizeInUse: inUse * MiB, alarms: [] });
    const { spec: wanted } = { spec: state.spec.pod.persistentVolumeClaimSpec };
    Object.assign(each.claim, {
      spec: wanted,
      status: { phase: "Bound", capacity: wanted.resources.requests, ...claim },
    });
  }
  const sizes = [20, 10, 6].map((age) => ({
    time: now - age * 1000,
    revision: 1000 - 10 * age,
    inUse: (inUse - rate * age) * MiB,
  }));
  const vitals = { sizes, members: new Map() };
  return assess({ ...state, stored: { ...state.stored, defaultQuota: 200 * MiB, ...stored }, vitals, ...readings });
}

const compaction = (scene) => plan(cluster(scene)).find(({ kind }) => kind === "compact")?.revision;
const recorded = (scene) => plan(cluster(scene)).find(({ reason }) => reason === "Growing")?.change;
function conditionOf(scene, wanted = "LowSpace") {
  const state = cluster(scene);
  const decisions = plan(state).filter(({ reason }) => reason !== "Preparing");
  const found = statusOf(state, decisions).conditions.find(({ type }) => type === wanted);
  return found && `${found.reason}: ${found.message}`;
}

describe("an early compaction", () => {
  const filling = { inUse: 140, rate: 2 };
  function last(seconds, fruitless = 0) {
    const freedAt = fruitless ? undefined : ago(seconds);
    const compactedEarly = { revision: 500, time: ago(seconds), inUse: 140 * MiB, fruitless, freedAt };
    return { stored: { maintenance: { compactedEarly } } };
  }
  const backup = (revision, more = {}) => ({ backups: [{ name: "stream", continuous: true, revision, ...more }] });

  test.each([
    ["drops half of the history", {}, 500],
    ["drops half of what the last one left", last(60), 750],
    ["keeps only the last seconds if the last one freed too little", last(8, 1), 940],
    ["goes no further than a continuous backup has stored", backup(300), 300],
    ["does not wait for a suspended backup", backup(300, { suspended: true }), 500],
    ["does not wait for a backup of snapshots", backup(300, { continuous: false }), 500],
  ])("%s", (_, scene, revision) => expect(compaction({ ...filling, ...scene })).toBe(revision));

  test.each([
    ["there is time", { rate: 0.1 }],
    ["nobody writes", { inUse: 195, rate: 0 }],
    ["a burst finds the database nearly empty", { inUse: 60, rate: 20 }],
    ["the last one has only just been made", last(2)],
    ["the last two have freed nothing", last(30, 2)],
    ["compaction is off", { env: {} }],
    ["it is turned off", { spec: { maintenance: { earlyCompaction: { enabled: false } } } }],
    ["the cluster is paused", { spec: { paused: true } }],
  ])("is not made if %s", (_, scene) => expect(compaction({ ...filling, ...scene })).toBeUndefined());

  test("is no progress, and leaves a warning for an hour", () => {
    expect(conditionOf(filling, "Progressing")).toMatch(/^Settled/);
    expect(conditionOf(last(3000))).toMatch(/^RetentionTooLong/);
    expect(conditionOf(last(4000))).toBeUndefined();
  });

  test("blames the retention only once it has freed space", () => {
    const freedAt = (inUse) =>
      plan(cluster({ inUse, ...last(3, 1) })).find(({ reason }) => reason === "Compacting")?.change.maintenance
        .compactedEarly.freedAt;
    expect([freedAt(139), freedAt(70)]).toEqual([undefined, ago(0).replace(".000", "")]);
    expect(conditionOf(last(3, 1))).toBeUndefined();
  });

  test("takes no credit for what the recovery from an alarm has freed", () => {
    const defragmented = [{ member: "db-a", time: ago(1), outcome: "Done" }];
    const stored = { maintenance: { ...last(30, 1).stored.maintenance, defragmented } };
    expect(plan(cluster({ inUse: 1, stored })).map(({ reason }) => reason)).not.toContain("Compacting");
  });

  test("does not take -1 for a revision that was compacted to", () => {
    expect(spaceIn("etcd_debugging_mvcc_compact_revision -1").compactRevision).toBeUndefined();
  });

  test("is not followed by a defragmentation, as the space is about to be used again", () => {
    const defragments = (scene) =>
      plan(cluster({ size: 180, ...scene })).some(({ reason }) => reason === "Defragmenting");
    expect([defragments(last(60)), defragments(last(4000))]).toEqual([false, true]);
  });

  test("that a backup holds up names it", () => {
    const scene = { ...filling, ...last(60), ...backup(500) };
    expect([compaction(scene), conditionOf(scene)]).toEqual([
      undefined,
      expect.stringMatching(/^BackupBehind: .* stream;/),
    ]);
  });

  test("is noticed in time, and costs an idle cluster on 1Gi no further pass", () => {
    expect(nextLookAtSize(cluster({ inUse: 100, rate: 2 }))).toBeCloseTo(10_000);
    expect(nextLookAtSize(cluster({ inUse: 0 }))).toBeGreaterThanOrEqual(60_000);
  });
});

describe("growth", () => {
  const history = (...sizes) => sizes.map(([mebibytes, seconds]) => ({ bytes: mebibytes * MiB, time: ago(seconds) }));

  test("is noted in steps, and a fall drops what was above it", () => {
    const before = history([20, 300], [40, 200], [60, 100]);
    expect(withSize(before, 65 * MiB, 200 * MiB, now)).toBe(before);
    expect(withSize(undefined, 5 * MiB, 200 * MiB, now)).toBeUndefined();
    expect(withSize(before, 45 * MiB, 200 * MiB, now)?.map(({ bytes }) => bytes / MiB)).toEqual([20, 45]);
  });

  test("gives the time that is left, and fades after a burst", () => {
    const left = (past) => growthOf(past, 100 * MiB, 200 * MiB, now)?.hoursLeft;
    expect(left(history([80, 7200], [90, 3600], [100, 0]))).toBeCloseTo(10);
    expect(left(history([10, 36_060], [90, 36_010], [100, 36_000]))).toBeGreaterThan(99);
    expect(left(history([100, 0]))).toBeUndefined();
  });

  test.each([
    [198, [], /^NearQuota: over 95% of the quota of 200Mi is in use; delete keys/],
    [110, history([90, 1200], [110, 0]), /^FillingUp: over 55% .* full within 6 hours;/],
    [110, history([90, 864_000], [110, 0]), /^undefined/],
    [60, history([10, 60], [60, 0]), /^undefined/],
  ])("at %i MiB is warned of or not", (inUse, sizeHistory, text) =>
    expect(String(conditionOf({ inUse, stored: { sizeHistory } }))).toMatch(text),
  );

  const grows = (maxQuota, pod = {}) => ({
    spec: { maintenance: { growth: { maxQuota } }, pod: { ...claimed("1Gi"), ...pod } },
  });

  test.each([
    ["doubles the quota", { inUse: 150, ...grows("8Gi") }, 400],
    ["stops at maxQuota", { inUse: 150, ...grows("300Mi") }, 300],
    [
      "stops at what the memory fits",
      { inUse: 150, ...grows("8Gi", { resources: { limits: { memory: "1Gi" } } }) },
      240,
    ],
    ["waits for the need", { inUse: 100, ...grows("8Gi") }, NaN],
    ["waits for the volumes", { inUse: 150, ...grows("8Gi"), claim: { capacity: { storage: "900Mi" } } }, NaN],
    ["is off by default", { inUse: 150 }, NaN],
  ])("%s", (_, scene, quota) => expect(recorded(scene)?.grownQuota / MiB).toBe(quota));

  test("stays when its field is left out, and shrinks only with maxQuota", () => {
    const sizesOf = (spec) => {
      const { quota, pod } = withGrowth({ quota: "200Mi", pod: claimed("1Gi"), ...spec }, 400 * MiB);
      return [quota, pod.persistentVolumeClaimSpec.resources.requests.storage];
    };
    expect(sizesOf({})).toEqual([400 * MiB, "1584Mi"]);
    expect(sizesOf({ maintenance: { growth: { maxQuota: "200Mi" } } })).toEqual(["200Mi", "1Gi"]);
    expect(sizesOf({ quota: "1Gi", pod: claimed("8Gi") })).toEqual(["1Gi", "8Gi"]);
  });
});

describe("the default quota", () => {
  const larger = { spec: { pod: claimed("4Gi") }, stored: { fittingQuota: 200 * MiB } };

  test("rises once the volumes have grown, and the members then restart", () => {
    expect(recorded({ ...larger, claim: { capacity: { storage: "1Gi" } } })).toBeUndefined();
    expect(recorded(larger).defaultQuota).toBe(1237 * MiB);
    expect(cluster({ ...larger, stored: recorded(larger) }).members.map(({ needs }) => needs)).toEqual(
      Array(3).fill("recreate"),
    );
  });

  test("is announced by kubectl etcd plan", () => {
    expect(memberChange.forecast(cluster(larger)).notes).toEqual([expect.stringMatching(/rises to 1237Mi/)]);
  });

  test("stays off where an imported cluster had none", () => {
    expect(recorded({ ...larger, quota: -1, stored: { ...larger.stored, defaultQuota: -1 } })).toBeUndefined();
  });

  test("stays where the volumes were enlarged under an earlier release, so that an upgrade restarts nobody", () => {
    expect(recorded({ spec: larger.spec })).toBeUndefined();
  });
});

describe("a volume that grows only when it is mounted again", () => {
  const pending = (seconds, age = 3600) => ({
    spec: { pod: claimed("4Gi") },
    member: { age },
    claim: {
      capacity: { storage: "512Mi" },
      conditions: [{ type: "FileSystemResizePending", status: "True", lastTransitionTime: ago(seconds) }],
    },
  });

  test.each([
    ["gets its member a new Pod", pending(200), "recreate"],
    ["is first given time to grow online", pending(30), undefined],
    ["gets only one new Pod", pending(200, 100), undefined],
  ])("%s", (_, scene, needs) => expect(cluster(scene).members[0].needs).toBe(needs));

  test("keeps the cluster from counting as settled, and nobody is told to request less", () => {
    expect(conditionOf(pending(30), "Progressing")).toMatch(/^Expanding/);
    expect(conditionOf(pending(30), "VolumeTooSmall")).toMatch(/ends once the PVCs have grown$/);
  });
});
