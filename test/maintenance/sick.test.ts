// Members that are slow, cut off, outvoted, evicted or short of memory.
import { describe, expect, test } from "vitest";
import { plan } from "../../src/controllers/cluster/plan.ts";
import { conditionsKeyOf } from "../../src/controllers/cluster/rules/common/member-health.ts";
import { statusOf } from "../../src/controllers/cluster/status/status.ts";
import { spaceIn } from "../../src/etcd/metrics.ts";
import { rejection } from "../../src/resources/cluster/pod-status.ts";
import { ago, durable } from "../cluster/given.ts";
import { summarizeSteps } from "../cluster/summarize.ts";
import { MiB, observation } from "./given.ts";

const fast = { SlowCPU: 0, SlowDisk: 3, SlowNetwork: 1 };

function stateOf({ delays = {}, heap, prepare, ...scene }) {
  const state = observation(scene);
  const members = state.members.map(({ id, name }) => [name, { delays: { ...fast, ...delays[id] }, heap }]);
  prepare?.(state);
  return { ...state, vitals: { sizes: [], members: new Map(members) } };
}
const decisions = (scene) => plan(stateOf(scene)).filter(({ reason }) => reason !== "Preparing");
const steps = (scene) => summarizeSteps(decisions(scene));
function conditionOf(scene, wanted) {
  const found = statusOf(stateOf(scene), decisions(scene)).conditions.find(({ type }) => type === wanted);
  return found && `${found.status} ${found.reason}: ${found.message}`;
}
const off = (remedy) => ({ spec: { maintenance: { [remedy]: { enabled: false } } } });

describe("a slow member", () => {
  const marked = (seconds = 10, more = {}) => ({ annotationKeys: { slow: `SlowCPU ${ago(seconds)}` }, ...more });
  const slowA = { delays: { a: { SlowCPU: 200 } } };

  test.each(["SlowCPU", "SlowDisk", "SlowNetwork"])("is named and marked for %s", (cause) => {
    const scene = { delays: { b: { [cause]: 200 } } };
    expect(steps(scene)).toEqual([`${cause}: patch db-b annotations`]);
    expect(conditionOf(scene, "Degraded")).toMatch(`True ${cause}: db-b waits`);
  });

  test.each([
    ["another is slow too", { delays: { a: { SlowCPU: 200 }, b: { SlowDisk: 200 } } }],
    ["the others are nearly as slow", { delays: { a: { SlowDisk: 120 }, b: { SlowDisk: 60 } } }],
    ["another has not been measured", { delays: { a: { SlowCPU: 200 }, b: { SlowCPU: undefined } } }],
    ["another is down", { ...slowA, members: { c: { is: "silent" } } }],
    ["there are only two", { ...slowA, spec: { size: 2 }, members: { c: null } }],
    ["the remedy is off", { ...slowA, ...off("slowMembers") }],
  ])("is only named if %s", (_, scene) => {
    expect(steps(scene)).toEqual([]);
    expect(conditionOf(scene, "SlowMember")).toMatch(/db-a waits/);
  });

  test("is not slow if the heartbeat interval allows for it", () => {
    expect(conditionOf({ ...slowA, all: { env: { ETCD_HEARTBEAT_INTERVAL: "500" } } }, "SlowMember")).toBeUndefined();
  });

  test("among slow members is not acted on, and the cause is named", () => {
    const scene = { delays: Object.fromEntries(["a", "b", "c"].map((id) => [id, { SlowNetwork: 300 }])) };
    expect([steps(scene), conditionOf(scene, "Degraded")]).toEqual([
      [],
      expect.stringMatching(/SlowNetwork: all members/),
    ]);
  });

  test("loses leadership, then new clients, then those that it has", () => {
    const slowB = { delays: { b: { SlowCPU: 200 } } };
    expect(steps({ ...slowA, members: { a: marked() } })).toEqual(["SlowCPU: moveLeader db-a to db-b"]);
    expect(steps({ ...slowB, members: { b: marked() } })).toEqual(["SlowCPU: patch db-b serving=False"]);
    expect(steps({ ...slowB, members: { b: marked(10, { withdrawn: true }) } })).toEqual([
      "Disconnecting: patch db-b annotations",
    ]);
  });

  test("is not restarted while a snapshot is read from it, unless that takes half an hour", () => {
    const counter = (stage, method, value, more = "") =>
      `grpc_server_${stage}_total{${more}grpc_method="${method}",grpc_type="server_stream"} ${value}`;
    function restarts(snapshots, seconds) {
      const ended = ["OK", "Canceled"].map((code) => counter("handled", "Snapshot", 1, `grpc_code="${code}",`));
      const metrics = [...ended, counter("started", "Snapshot", snapshots), counter("started", "Watch", 9)].join("\n");
      const maintenanceJobs = { scraped: new Map([["db-b", spaceIn(metrics)]]) };
      const members = { b: marked(seconds, { withdrawn: true }) };
      return steps({ delays: { b: { SlowCPU: 200 } }, members, maintenanceJobs }).includes(
        "Disconnecting: patch db-b annotations",
      );
    }
    expect([restarts(2, 10), restarts(3, 10), restarts(3, 1900)]).toEqual([true, false, true]);
  });

  test("is never handed leadership", () => {
    const members = { a: { outdated: true }, b: marked(10, { withdrawn: true }) };
    expect(steps({ spec: { pod: durable }, members })[0]).toBe("Updating: moveLeader db-a to db-c");
  });

  test("gets clients again when it is well and two minutes have passed, or no other member has any", () => {
    const unmarks = (scene) => decisions(scene).some(({ events }) => events?.includes("Slow Member Recovered"));
    expect([60, 130].map((seconds) => unmarks({ members: { b: marked(seconds) } }))).toEqual([false, true]);
    expect(unmarks({ delays: { b: { SlowCPU: 40 } }, members: { b: marked(130) } })).toBe(false);
    const far = { b: { annotationKeys: { slow: `SlowNetwork ${ago(130)}` } } };
    expect([undefined, 1].map((SlowNetwork) => unmarks({ delays: { b: { SlowNetwork } }, members: far }))).toEqual([
      false,
      true,
    ]);
    const alone = { a: { withdrawn: true }, b: marked(10, { withdrawn: true }), c: { is: "silent" } };
    expect(steps({ members: alone })[0]).toMatch(/db-b serving=True/);
  });
});

describe("a follower that is cut off", () => {
  const cutOff = ({ watchers = 1, downFor = 10, earlier, ...scene } = {}) => ({
    members: { b: { is: "lagging", downFor } },
    maintenanceJobs: { scraped: new Map([["db-b", { watchers }]]) },
    prepare({ members: [, b] }) {
      b.answer.leaderID = undefined;
      if (earlier)
        b.pod.object.spec.ephemeralContainers = [
          { name: `disconnect-${ago(earlier).slice(0, 19).replace(/\D/g, "")}` },
        ];
    },
    ...scene,
  });

  test.each([
    ["it has watchers", {}, true],
    ["its last restart was long ago", { earlier: 700 }, true],
    ["it has no watchers", { watchers: 0 }, false],
    ["an election may explain it", { downFor: 2 }, false],
    ["it was restarted minutes ago", { earlier: 300 }, false],
    ["the remedy is off", off("cutOffMembers"), false],
    ["the others have no quorum", { members: { b: { is: "lagging" }, c: { is: "silent" } } }, false],
  ])("is restarted or not if %s", (_, scene, restarts) =>
    expect(steps(cutOff(scene))).toEqual(restarts ? ["Disconnecting: patch db-b annotations"] : []),
  );

  test("is spared if it has rejoined before the signal is sent", () => {
    const permitted = { annotationKeys: { disconnect: ago(1) } };
    expect(steps({ members: { b: permitted } })).toEqual(["Disconnecting: patch db-b annotations"]);
    expect(steps({ members: { b: { ...permitted, is: "lagging" } } })).toEqual([
      "Disconnecting: patch db-b ephemeralcontainers",
    ]);
  });
});

describe("an outvoted member", () => {
  const outvoted = { annotationKeys: { evidence: "Outvoted" }, withdrawn: true };
  const record = (member, more = {}) => ({ record: { outvoted: { member, time: ago(60), ...more } } });
  const alarms = [{ memberID: "x", type: "Corrupt" }];
  const agreeing = (scene, groups = [["db-a", "db-b", "db-c"]]) => ({
    ...scene,
    maintenanceJobs: { verdict: { conditionsKey: conditionsKeyOf(observation(scene)), groups } },
  });

  test("is replaced, and nobody is asked to", () => {
    expect(steps({ members: { b: outvoted } })).toEqual(["Corrupt: record other"]);
    expect(steps({ members: { b: outvoted }, ...record("db-b") })).toEqual(["Corrupt: patch db-b annotations"]);
    expect(conditionOf({ members: { b: outvoted }, ...record("db-b") }, "Degraded")).toMatch(
      /the operator is replacing it/,
    );
  });

  test.each([
    ["another was replaced today", record("db-x")],
    ["another is in doubt", { members: { b: outvoted, c: { annotationKeys: { evidence: "Disputed" } } } }],
    ["another is down", { members: { b: outvoted, c: { is: "silent" } } }],
  ])("is left to a person if %s", (_, scene) => {
    expect(steps({ members: { b: outvoted }, ...scene })).toEqual([]);
    expect(conditionOf({ members: { b: outvoted }, ...scene }, "Corrupt")).toMatch(/replace it with/);
  });

  test("has the alarm disarmed once it is gone and all agree, and only once", () => {
    const disarms = (scene) => steps(scene).includes("Corrupt: disarmAlarms");
    expect(disarms(agreeing({ alarms, ...record("db-x") }))).toBe(true);
    expect(disarms({ alarms, ...record("db-x") })).toBe(false);
    expect(disarms(agreeing({ alarms, ...record("db-x") }, [["db-a", "db-b"]]))).toBe(false);
    expect(disarms(agreeing({ alarms, ...record("db-x", { disarmed: true }) }))).toBe(false);
    expect(disarms(agreeing({ alarms }))).toBe(false);
  });
});

describe("a failed read", () => {
  const unconfirmed = (available) => ({
    members: { a: { is: "lagging" }, b: { is: "lagging" }, c: { is: "terminating" } },
    stored: { conditions: [{ type: "Available", ...available }] },
  });
  const since = (seconds) =>
    unconfirmed({ status: "Unknown", reason: "Unconfirmed", lastTransitionTime: ago(seconds) });

  test("on two members that answer is no loss of quorum at first", () => {
    for (const scene of [unconfirmed({ status: "True" }), since(5)]) {
      expect(conditionOf(scene, "Available")).toMatch(/^Unknown Unconfirmed/);
      expect(conditionOf(scene, "Degraded")).toMatch(/^False/);
    }
  });

  test("is one if it lasts, and the message does not blame the one silent member", () => {
    expect(conditionOf(since(15), "Degraded")).toMatch(
      /NoQuorum: .* from db-c, while the others do not agree on a leader/,
    );
  });

  test("on every member is no warning of Unreachable at first, while their Pods are ready", () => {
    const members = { a: { is: "silent" }, b: { is: "silent" }, c: { is: "silent" } };
    const prepare = (state) =>
      state.members.forEach(({ pod }) => (pod.object.status.containerStatuses[0].ready = true));
    const degraded = [5, 15].map((seconds) => conditionOf({ ...since(seconds), members, prepare }, "Degraded"));
    expect(degraded).toEqual([expect.stringMatching(/^False/), expect.stringMatching(/^True Unreachable/)]);
  });

  test("is one at once if a majority is gone", () => {
    const scene = {
      ...unconfirmed({ status: "True" }),
      members: { b: { is: "terminating" }, c: { is: "terminating" } },
    };
    expect(conditionOf(scene, "Available")).toMatch(/^False NoQuorum/);
  });
});

test.each([
  [160, /True NearMemoryLimit: the heap of db-a, db-b, db-c .* 256Mi/],
  [100, /undefined/],
])("a heap of %i MiB under a limit of 256Mi is warned of or not", (heap, text) => {
  const prepare = ({ members }) =>
    members.forEach(({ pod }) => (pod.object.spec.containers[0].resources = { limits: { memory: "256Mi" } }));
  expect(String(conditionOf({ heap: heap * MiB, prepare }, "LowMemory"))).toMatch(text);
});

test.each([
  [
    "The node was low on resource: memory. Threshold quantity: 100Mi, available: 5Mi. ",
    /raise the memory request.*: memory$/,
  ],
  ["Pod was rejected: The node had condition: [DiskPressure]. ", /free disk space on the node/],
  [
    "Pod ephemeral local storage usage exceeds the total limit of containers 1Gi. ",
    /raise the ephemeral-storage limit/,
  ],
  ['Usage of EmptyDir volume "etcd-data" exceeds the limit "1Gi". ', /sizeLimit/],
])("the eviction %j gets its own advice", (message, advice) => {
  const status = { phase: "Failed", reason: "Evicted", message, containerStatuses: [{ containerID: "c" }] };
  expect(rejection({ metadata: { name: "db-a" }, status })).toEqual({
    reason: "Evicted",
    message: expect.stringMatching(advice),
  });
});

test.each([
  [undefined, /ephemeral-storage limit or the emptyDir's sizeLimit/],
  ["The node was low on resource: memory. Threshold quantity: 100Mi, available: 5Mi. ", /raise the memory request/],
  ["Pod was terminated in response to imminent node shutdown.", /^undefined$/],
])("a Pod whose etcd exited cleanly, with the disruption %j, is explained or not", (message, advice) => {
  const status = { phase: "Succeeded", conditions: message && [{ type: "DisruptionTarget", status: "True", message }] };
  const pod = { metadata: { name: "db-a" }, spec: { restartPolicy: "Always" }, status };
  expect(String(rejection(pod)?.message)).toMatch(advice);
});
