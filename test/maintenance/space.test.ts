import { describe, expect, test } from "vitest";
import { isOpen } from "../../src/api/maintenance.ts";
import { hasDefault } from "../../src/controllers/cluster/assess.ts";
import { podOf } from "../../src/controllers/cluster/manifests/pod.ts";
import { plan } from "../../src/controllers/cluster/plan.ts";
import { compacts } from "../../src/controllers/cluster/rules/common/database-size.ts";
import { volumeTooSmall } from "../../src/controllers/cluster/rules/maintenance/problems.ts";
import { annotationKeys } from "../../src/resources/cluster/annotations.ts";
import { ago, durable, given } from "../cluster/given.ts";
import { compacting, conditionIn, decisions, MiB, observation, steps } from "./given.ts";

const fragmented = { size: 300, inUse: 50 };
const prepares = (member) => [`Defragmenting: record defragmenting ${member}`];
const past = (member, seconds, outcome = "Done") => ({ member, time: ago(seconds), outcome, message: "no room" });

describe("compaction", () => {
  function retention(scene) {
    const { env } = podOf(given(scene), { name: "db-x" }, "join").spec!.containers[0]!;
    return env!.flatMap(({ name, value }) => (name.includes("AUTO_COMPACTION") ? value : []));
  }
  const keeping = (retention, version) => ({ spec: { version, maintenance: { compaction: { retention } } } });
  const existing = { a: {}, b: {}, c: {} };

  test.each([
    ["a new cluster keeps an hour", {}, ["periodic", "1"]],
    ["an existing one is left alone", { members: existing }, []],
    ["an adopted cluster is left alone", { stored: { phase: "Running" } }, []],
    ["it can be turned off", { spec: { maintenance: { compaction: { enabled: false } } } }, []],
    ["an existing one can opt in", { members: existing, ...keeping("48h", "3.5.30") }, ["periodic", "48"]],
    ["minutes are kept from 3.3", keeping("90m", "3.3.15"), ["periodic", "5400s"]],
    ["3.2 gets whole hours", keeping("90m", "3.2.21"), ["periodic", "2"]],
    [
      "the default retention is not combined with the user's mode",
      { spec: { pod: { etcdEnv: [{ name: "ETCD_AUTO_COMPACTION_MODE", value: "revision" }] } } },
      ["revision"],
    ],
  ])("%s", (_, scene, values) => expect(retention(scene)).toEqual(values));

  test("the default outlasts the status, and a fresh object does not force it on old PVCs", () => {
    const holder = (more) => ({
      metadata: { name: "db-a", annotations: { [annotationKeys.clusterID]: "c1", ...more } },
    });
    expect(hasDefault("compacts", {}, { clusterID: "c1" }, [holder({ [annotationKeys.compacts]: "true" })])).toBe(true);
    expect(hasDefault("compacts", { compacts: true }, { clusterID: "c1" }, [holder({})])).toBeUndefined();
  });

  test.each([
    ["1", true],
    ["0.5h", true],
    ["0h30m", true],
    ["0", false],
    ["0s", false],
    ["", false],
    ["$(X)", false],
  ])("a member with the retention %j compacts: %s", (value, on) =>
    expect(compacts(observation({ all: { env: { ETCD_AUTO_COMPACTION_RETENTION: value } } }).voters[0]!)).toBe(on),
  );
});

describe("fragmentation", () => {
  test("followers go first, and the leader last", () => {
    expect(steps({ all: fragmented })).toEqual(prepares("db-b"));
    expect(steps({ all: fragmented, record: { defragmented: [past("db-b", 5), past("db-c", 1)] } })).toEqual(
      prepares("db-a"),
    );
  });

  const policy = (defragmentation) => ({ all: fragmented, spec: { maintenance: { defragmentation } } });
  test.each([
    ["the share is small", { all: { size: 1000, inUse: 600 } }],
    ["the amount is small", { all: { size: 90, inUse: 1 } }],
    ["the release does not tell", { all: { size: 300, inUse: 0 } }],
    ["a member is down", { all: fragmented, members: { c: { is: "silent" } } }],
    ["a rollout is due", { all: fragmented, members: { c: { outdated: true } } }],
    ["a resize is due", { all: fragmented, spec: { size: 5 } }],
    ["there is no member to spare", { all: fragmented, members: { c: null }, spec: { size: 2 } }],
    ["it is off", policy({ enabled: false })],
    ["the window is shut", policy({ window: { start: "02:00", end: "04:00" } })],
    ["the Pods are the CoreOS operator's", { all: { ...fragmented, annotationKeys: { start: undefined } } }],
    ["a member may be corrupt", { all: fragmented, members: { c: { annotationKeys: { evidence: "Disputed" } } } }],
    [
      "it did not help today",
      { members: { b: fragmented }, record: { defragmented: [past("db-b", 80_000, "Futile")] } },
    ],
    ["it failed on another today", { all: fragmented, record: { defragmented: [past("db-c", 80_000, "Failed")] } }],
  ])("nothing is defragmented when %s", (_, scene) => expect(steps(scene).join()).not.toMatch(/defragment/i));

  test.each([
    [{ start: "02:00", end: "04:00" }, "2030-01-01T02:00Z", true],
    [{ start: "02:00", end: "04:00" }, "2030-01-01T04:00Z", false],
    [{ start: "22:00", end: "04:00", days: ["Sun"] }, "2030-01-07T03:59Z", true],
    [{ start: "22:00", end: "04:00", days: ["Sun"] }, "2030-01-06T03:59Z", false],
    [{ start: "00:00", end: "00:00", days: ["Sun"] }, "2030-01-06T00:00Z", true],
    [{ start: "02:00", end: "03:00", timeZone: "Europe/Paris" }, "2030-01-01T01:30Z", true],
    [{ start: "02:00", end: "03:00", timeZone: "Europe/Paris" }, "2030-07-01T01:30Z", false],
  ])("the window %j at %s is open: %s", (window, time, open) => expect(isOpen(window, Date.parse(time))).toBe(open));
});

describe("a defragmentation", () => {
  const started = (member, seconds = 5) => ({ member, since: ago(seconds) });
  const during = (b, job?, more = {}) => ({
    record: { defragmenting: started("db-b") },
    members: { b: { withdrawn: true, ...b } },
    maintenanceJobs: job && { defragmentation: { ...started("db-b"), ...job } },
    ...more,
  });
  const outcome = (scene) => decisions(scene)[0].change.maintenance.defragmented[0].outcome;

  test("measures the free space, moves leadership, then clients, and only then blocks the member", () => {
    const kinds = (scene) => decisions(scene).map(({ kind, edits }) => edits?.[0].subresource ?? kind);

    expect(kinds({ record: { defragmenting: started("db-a") } })).toEqual(["ephemeralcontainers", "moveLeader"]);
    expect(kinds(during({ withdrawn: false }))).toEqual(["ephemeralcontainers", "status"]);
    expect(kinds(during({}))).toEqual(["ephemeralcontainers", "defragment"]);
  });

  test.each([
    ["a resize", { spec: { size: 1 } }],
    ["hibernation", { spec: { pod: durable, hibernated: true } }],
    ["a restore", { stored: { rebuild: { id: "r", cause: "Restore", phase: "Requested", source: "s" } } }],
    ["its replacement", { spec: { recovery: { replaceAfter: "1s" } } }],
  ])("of a silent member holds up %s, though this operator never began it", (_, more) => {
    expect(steps(during({ is: "silent", downFor: 4 }, undefined, more))).toEqual([]);
  });

  test("holds up other changes even if the status is wiped", () => {
    expect(steps(during({}, { running: true }, { record: undefined, spec: { size: 1 } }))).toEqual([]);
  });

  test("records its outcome", () => {
    expect(outcome(during({}, { running: false }))).toBe("Done");
    expect(outcome(during(fragmented, { running: false }))).toBe("Futile");
    expect(outcome(during({}, { running: false, problem: "no room" }))).toBe("Failed");
    expect(outcome(during({ is: "crashing" }, { running: true }))).toBe("Failed");
    expect(outcome(during({ is: "silent" }, undefined, { record: { defragmenting: started("db-b", 601) } }))).toBe(
      "Failed",
    );
  });

  test("does not count as time down", () => {
    const [{ change }] = decisions(during({ is: "silent", downFor: 400 }, { running: false }));
    expect(change.roster.filter(({ downSince }) => downSince)).toEqual([]);
  });

  test.each([
    ["the others are lost", { a: { is: "gone" }, c: { is: "gone" } }],
    ["its Pod is being deleted", { b: { is: "terminating" } }],
  ])("is cancelled at once when %s", (_, members) => {
    const [{ kind, change }] = decisions(during({}, undefined, { members }));
    expect([kind, change]).toEqual(["endDefragmentation", { maintenance: { defragmenting: undefined } }]);
  });

  test.each([
    [99, ["ephemeralcontainers", "defragment"]],
    [100, ["defragment"]],
  ])("of a Pod with %i ephemeral containers takes the steps %j", (length, expected) => {
    const state = observation(during({}));
    state.members[1].pod.object.spec.ephemeralContainers = Array.from({ length }, (_, i) => ({ name: `old-${i}` }));
    const planned = plan(state).filter(({ reason }) => reason === "Defragmenting");
    expect(planned.map(({ kind, edits }) => edits?.[0].subresource ?? kind)).toEqual(expected);
  });

  test("goes ahead while hibernation is refused", () => {
    expect(steps(during({}, undefined, { spec: { hibernated: true } }))).toContain("Defragmenting: defragment db-b");
  });

  test("does not end because a call failed, while the member may still be at work", () => {
    expect(steps(during({ is: "silent" }, { running: false, problem: "connection reset" }))).toEqual([]);
  });
});

describe("NOSPACE", () => {
  const env = { ...compacting, ETCD_QUOTA_BACKEND_BYTES: String(100 * MiB) };
  const full = (more = {}, all = {}) => ({
    alarms: [{ memberID: "a", type: "Nospace" }],
    all: { size: 100, env, ...all },
    ...more,
  });
  const after = (compactTo, seconds = 3600, outcome = "Done") => ({
    record: { reclaiming: { round: 1, pending: [], compactTo }, defragmented: [past("db-a", seconds, outcome)] },
  });
  const reclaims = [expect.stringMatching(/^Reclaiming: record reclaiming round/)];

  test("compacts only where every member does so itself", () => {
    const compactTo = (scene) => decisions(scene)[0].change.maintenance.reclaiming.compactTo;
    expect(compactTo(full())).toBe(50);
    expect(compactTo(full({ members: { c: { env: {} } } }))).toBeUndefined();
  });

  test("is cured outside the window, and though old releases fail their probes", () => {
    const spec = { maintenance: { defragmentation: { window: { start: "02:00", end: "04:00" } } } };
    const record = { reclaiming: { round: 1, pending: ["db-a", "db-c"] } };
    expect(steps(full({ spec, record }, { version: "3.4.16", unready: true }))).toEqual(prepares("db-c"));
    expect(steps(full({ spec, record }, { unready: true }))).toEqual([]);
    expect(steps(full({ spec, record }, { unready: true, probe: { exec: {} } }))).toEqual(prepares("db-c"));
  });

  test("is disarmed only once every member's database fits its quota", () => {
    expect(steps(full(after(50), { size: 80 }))).toEqual(["Reclaiming: disarmAlarms"]);
    expect(steps(full({ ...after(50), members: { b: { size: 95 } } }, { size: 80 }))).toEqual([]);
  });

  test("of live data is said to be so, and left until something changes", () => {
    expect(steps(full(after(50), { size: 91, inUse: 89.9 }))).toEqual([]);
    expect(conditionIn(full(after(50)), "Degraded")).toMatchObject({ status: "True", reason: "QuotaFull" });
    expect(steps(full(after(49)))).toEqual(reclaims);
    expect(steps(full(after(49, 20)))).toEqual([]);
    expect(steps(full(after(50), { inUse: 20 }))).toEqual(reclaims);
  });

  test("is tried again after a person has compacted, although no space counts as free yet", () => {
    const compactedTo = (compactRevision) => ({
      maintenanceJobs: { scraped: new Map([["db-a", { compactRevision }]]) },
    });
    const off = { env: { ...env, ETCD_AUTO_COMPACTION_RETENTION: "0" } };
    const [next] = decisions(full({ ...after(undefined), ...compactedTo(50) }, off));
    const record = { ...next.change.maintenance, reclaiming: { ...next.change.maintenance.reclaiming, pending: [] } };

    expect(record.reclaiming).toMatchObject({ round: 2, compacted: 50 });
    expect(steps(full({ record, ...compactedTo(50) }, off))).toEqual([]);
  });

  test("waits for consent where a liveness probe could end a large member's only copy", () => {
    const old = { size: 2048, env: {}, annotationKeys: { start: undefined } };
    expect(conditionIn(full({}, old), "NoSpace")!.message).toContain("take a backup");
    expect(steps(full({}, { ...old, inUse: 100 }))).toEqual(reclaims);
    expect(steps(full({ spec: { maintenance: { noSpaceRecovery: { enabled: true } } } }, old))).toEqual(reclaims);
  });

  test("is reported with the reason why it is not cleared", () => {
    const reason = (scene) => conditionIn(scene, "NoSpace")!.reason;
    expect(reason(full(after(50, 1, "Failed")))).toBe("DefragmentationFailed");
    const off = full({ spec: { maintenance: { noSpaceRecovery: { enabled: false } } } }, { inUse: 1, size: 300 });
    expect([reason(off), steps(off)]).toEqual(["RecoveryOff", []]);
    expect(conditionIn(full({ spec: { paused: true } }), "Degraded")!.message).toContain("spec.paused");
  });
});

describe("the advice for a volume that is too small for the quota", () => {
  function advice(all = {}, etcdEnv = []) {
    const state = observation({ spec: { pod: { ...durable, etcdEnv } }, all });
    for (const { claim } of state.members) claim.status.capacity = { storage: "1Gi" };
    return volumeTooSmall(state).message.split("; ")[1];
  }
  const inEnvironment = (value) => [{ name: "ETCD_QUOTA_BACKEND_BYTES", value }];

  test("gives a quota that fits the volume, and a volume that fits the quota", () => {
    expect(advice()).toMatch(/^set spec.quota to 213Mi or less, or raise the PVCs' storage request to \d/);
  });

  test("names the variable, in bytes, if that overrides spec.quota", () => {
    expect(advice({}, inEnvironment("2147483648"))).toContain(
      `set ETCD_QUOTA_BACKEND_BYTES in spec.pod.etcdEnv to ${213 * MiB} or less`,
    );
  });

  test("offers no quota that the data does not fit", () => {
    expect(advice({ size: 300 })).toMatch(/^raise the PVCs' storage request to \S+$/);
  });

  test("still has a cure if the quota is unlimited and the data is large", () => {
    const unlimited = { size: 300, env: { ETCD_QUOTA_BACKEND_BYTES: "-1" } };
    expect(advice(unlimited, inEnvironment("-1"))).toMatch(/to a limit and raise the PVCs' storage request/);
  });
});
