import { expect, test } from "vitest";
import { statusOf } from "../../src/controllers/cluster/status/status.ts";
import { decisions, durable, given, now } from "./given.ts";

const status = (scene) => statusOf(given(scene), decisions(scene));
const three = { a: {}, b: {}, c: {} };
const silent = { is: "silent" };
const gone = { is: "gone" };
const old = { outdated: true };
const before = { version: "3.4.16" };
const unanswered = { etcdReport: { answers: new Map(), failures: new Map([["db-a", "no answer in time"]]) } };

test.for([
  ["a new cluster", {}, "False Creating | True Creating | False Healthy"],
  ["a settled one", { members: three }, "True Cluster available | False Settled | False Healthy"],
  [
    "a member down",
    { members: { ...three, c: silent } },
    "True Cluster available | True WaitingForMember | True MemberDown",
  ],
  ["two down", { members: { a: {}, b: silent, c: silent } }, "False NoQuorum | True Recovering | True NoQuorum"],
  [
    "an operator cut off",
    { members: three, readings: unanswered },
    "Unknown Unreachable | True Recovering | True Unreachable",
  ],
  ["a pause", { spec: { paused: true }, members: three }, "True Cluster available | False Paused | False Healthy"],
  [
    "hibernation",
    { spec: { hibernated: true, pod: durable }, members: { a: gone, b: gone, c: gone } },
    "False Hibernated | False Hibernated | False Healthy",
  ],
  [
    "growth",
    { spec: { size: 5 }, members: three },
    "True Cluster available | True Scaling | False Healthy | True Scaling up",
  ],
  [
    "an upgrade",
    { spec: { version: "3.5.30" }, members: { a: before, b: before, c: {} } },
    "True Cluster available | True Updating | False Healthy | True Cluster upgrading",
  ],
  [
    "a downgrade",
    { spec: { version: "3.4.16" }, members: three },
    "True Cluster available | False VersionRefused | True VersionRefused",
  ],
  [
    "a failed rollout",
    { spec: { pod: durable }, members: { a: old, b: old, c: { is: "crashing" } } },
    "True Cluster available | False EtcdCrashed | True EtcdCrashed",
  ],
  [
    "a rollout that makes its own room",
    { members: { a: old, b: old, c: old, d: { role: "joiner", is: "unschedulable" } } },
    "True Cluster available | True Updating | False Healthy",
  ],
  [
    "a successor that fails while the next waits",
    { members: { a: old, b: old, c: { role: "joiner", is: "unschedulable" }, d: { role: "learner", is: "crashing" } } },
    "True Cluster available | False EtcdCrashed | True EtcdCrashed",
  ],
  [
    "a storage request that the data does not fit",
    { spec: { pod: { persistentVolumeClaimSpec: { resources: { requests: { storage: "100M" } } } } }, members: three },
    "True Cluster available | False StorageShrinkRefused | True StorageShrinkRefused",
  ],
  [
    "a drain with no room",
    {
      spec: { size: 1 },
      members: { a: {}, b: { role: "joiner", is: "unschedulable" } },
      readings: { cordoned: ["node-a"] },
    },
    "True Cluster available | False NoRoomToMove | True NoRoomToMove",
  ],
])("Available, Progressing and Degraded tell of %s", ([, scene, expected]) => {
  expect(
    status(scene)
      .conditions.map(({ status, reason }) => `${status} ${reason}`)
      .join(" | "),
  ).toBe(expected);
});

test("the old fields count voters, and split all members by readiness", () => {
  const members = { a: {}, b: { leader: true }, c: silent, d: { role: "learner" } };
  expect(status({ spec: { size: 4 }, members })).toMatchObject({
    phase: "Running",
    size: 3,
    leader: "db-b",
    observedGeneration: 1,
    currentVersion: "3.5.30",
    targetVersion: undefined,
    members: { ready: ["db-a", "db-b"], unready: ["db-c", "db-d"] },
  });
});

test("without quorum, nobody is ready and nobody leads", () => {
  expect(status({ members: { a: {}, b: silent, c: silent } })).toMatchObject({ readyMembers: 0, leader: undefined });
});

test("time alone changes nothing, so a quiet cluster causes no writes", () => {
  const state = given({ members: three });
  const first = statusOf(state, []);
  expect(statusOf({ ...state, stored: first, now: now + 60_000 }, [])).toEqual(first);
});
