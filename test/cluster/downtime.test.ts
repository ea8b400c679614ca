import { expect, test } from "vitest";
import { assess } from "../../src/controllers/cluster/assess.ts";
import { plan } from "../../src/controllers/cluster/plan.ts";
import { statusOf } from "../../src/controllers/cluster/status/status.ts";
import { crashLoop } from "../../src/resources/cluster/pod-status.ts";
import { ago, durable, given, now, steps } from "./given.ts";
import { summarizeSteps } from "./summarize.ts";

const spec = { pod: durable };
const stuck = { is: "silent", withdrawn: true, upFor: 600, age: 600, downFor: 600 };
const stepsOf = (state) => summarizeSteps(plan(state).filter(({ reason }) => reason !== "Preparing"));
const degraded = (state) => statusOf(state, plan(state)).conditions.find(({ type }) => type === "Degraded").reason;

/** Assesses the state again, with more facts about its members' Pods. */
const withPods = (state, facts) =>
  assess({ ...state, members: state.members.map((each) => ({ ...each, pod: { ...each.pod, ...facts[each.id] } })) });

test("a member that never became healthy with new settings is a fault, and is not replaced", () => {
  const state = given({ spec, members: { a: { outdated: true }, b: { outdated: true }, c: stuck } });
  expect([degraded(state), stepsOf(state)]).toEqual(["NeverHealthy", []]);
});

test("initial members that never find each other are a fault", () => {
  const roster = ["db-a", "db-b", "db-c"].map((name) => ({ name, role: "voter" }));
  const stored = { founding: { token: "t", version: "3.5.30", started: true }, roster };
  expect(degraded(given({ spec, stored, members: { a: stuck, b: stuck, c: stuck } }))).toBe("NeverHealthy");
});

test("the same member is replaced if the others run well with its settings", () => {
  expect(steps({ spec, members: { a: {}, b: {}, c: stuck } })).toEqual(["Replacing: removeMember db-c"]);
});

test("nor is it replaced while the others wait for the rollout window", () => {
  const maintenance = { rollout: { window: { start: "12:00", end: "13:00" } } };
  const members = { a: { outdated: true }, b: { outdated: true }, c: stuck };
  expect(steps({ spec: { ...spec, maintenance }, members })).toEqual([]);
});

test("after a revert it gets a new Pod on its PVC, however long it was down", () => {
  const { record } = given({ spec, members: { a: { outdated: true }, b: { outdated: true }, c: stuck } });
  const reverted = { spec, stored: record, members: { a: {}, b: {}, c: { ...stuck, outdated: true } } };
  expect(steps(reverted)).toEqual(["Updating: delete Pod db-c for a successor"]);
});

test.each([
  [30, []],
  [3600, ["Replacing: removeMember db-c"]],
])("a member that last ran out of memory %i s ago leads to %j", (seconds, expected) => {
  const state = given({ spec, members: { a: {}, b: {}, c: { is: "silent", downFor: 4000 } } });
  const lastCrash = { started: 0, finished: now - seconds * 1000, why: { reason: "OutOfMemory" } };
  expect(stepsOf(withPods(state, { c: { lastCrash } }))).toEqual(expected);
});

test("members that are all stuck are restarted one at a time", () => {
  const outdated = { ...stuck, outdated: true };
  expect(steps({ spec, members: { a: outdated, b: outdated, c: outdated } })).toEqual([
    "Updating: delete Pod db-a for a successor",
  ]);
  expect(steps({ spec, members: { a: { ...stuck, upFor: 5 }, b: outdated, c: outdated } })).toEqual([]);
});

test("a join that failed is a fault through the next attempts, until a member has joined", () => {
  const size = { size: 4 };
  const failing = { a: {}, b: {}, c: {}, d: { ...stuck, role: "learner" } };
  const { record } = given({
    spec: size,
    members: failing,
    stored: { ...given({ spec: size, members: failing }).stored, size: 3 },
  });
  const later = (members) => given({ spec: size, members, stored: { ...record, size: 3 } });

  expect(degraded(later({ a: {}, b: {}, c: {}, e: { role: "learner", age: 5 } }))).toBe("JoinFailing");
  expect(degraded(later({ a: {}, b: {}, c: {}, e: {} }))).toBe("Healthy");
});

function podWith(name, { restartCount = 3, lastRun = 2, run, reason = "Error" }) {
  const terminated = { exitCode: 1, reason, startedAt: ago(run + 10 + lastRun), finishedAt: ago(run + 10) };
  const status = {
    name,
    ready: true,
    restartCount,
    state: { running: { startedAt: ago(run) } },
    lastState: { terminated },
  };
  return { metadata: { name: "db-a" }, status: { containerStatuses: [status] } };
}

test.each([
  ["agent", { run: 1 }, "ContainerFailing"],
  ["agent", { run: 60, lastRun: 50 }, "ContainerFailing"],
  ["agent", { run: 30 }, undefined],
  ["agent", { run: 1, restartCount: 1 }, undefined],
  ["agent", { run: 1, lastRun: 86_400 }, undefined],
  ["etcd", { run: 20, lastRun: 30, reason: "OOMKilled" }, "OutOfMemory"],
  ["etcd", { run: 1 }, undefined],
])("a running container %s with %j is the fault %s", (name, history, reason) => {
  expect(crashLoop(podWith(name, history), now)?.reason).toBe(reason);
});

test("a Ready member that missed one check leaves the client Service before it restarts", () => {
  const state = given({ spec, members: { a: {}, b: {}, c: { is: "lagging", outdated: true } } });
  expect(stepsOf(withPods(state, { c: { ready: true } }))).toEqual(["Updating: patch db-c serving=False"]);
});

const looping = { crashLoop: { reason: "ContainerFailing", message: "" } };

test("a rollout stops at a member that is Ready between crashes, and waits for a new sidecar", () => {
  const state = given({ spec, members: { a: { outdated: true }, b: { outdated: true }, c: {} } });
  expect(stepsOf(state)).toHaveLength(1);
  expect(stepsOf(withPods(state, { c: { hasNewSidecar: true } }))).toEqual([]);
  expect(stepsOf(withPods(state, { c: looping }))).toEqual([]);
  expect(degraded(withPods(state, { c: looping }))).toBe("ContainerFailing");
});

test("a correction is rolled out although every member's sidecar is in a crash loop", () => {
  const state = given({ spec, members: { a: { outdated: true }, b: { outdated: true }, c: { outdated: true } } });
  expect(stepsOf(withPods(state, { a: looping, b: looping, c: looping }))).toEqual([
    "Updating: patch db-b serving=False",
  ]);
});
