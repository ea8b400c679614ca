import { describe, expect, test } from "vitest";
import { podOf } from "../../src/controllers/cluster/manifests/pod.ts";
import { plan } from "../../src/controllers/cluster/plan.ts";
import { ago, given } from "../cluster/given.ts";
import { summarizeSteps } from "../cluster/summarize.ts";
import { MiB, observation, steps } from "./given.ts";

const large = { size: 1000, inUse: 200 };
const permitted = { annotationKeys: { defragment: "1" } };
const [permits, restarts, online, clears, ends] = [
  "patch db-b annotations",
  "patch db-b ephemeralcontainers",
  "defragment db-b",
  "patch db-b annotations",
  "endDefragmentation",
];

/**
 * The plan while `db-b` is being defragmented, and has left the client Service. `free` is in MiB. With `signal`, the
 * container that stops etcd has been added.
 */
function decide({ b, others, free = 10_000, signal, began = 5, record, job, ...scene } = {}) {
  const defragmenting = { member: "db-b", since: ago(began) };
  const state = observation({
    all: large,
    members: { b: { withdrawn: true, ...b }, ...others },
    record: { defragmenting, ...record },
    maintenanceJobs: job && { defragmentation: { ...defragmenting, ...job } },
    ...scene,
  });
  const suffix = defragmenting.since.replace(/\D/g, "");
  const containers = [{ name: `free-space-${suffix}`, state: { terminated: { message: free && `${free} ${MiB}` } } }];
  if (signal) {
    const { target = "first", exitCode } = signal;
    const env = [{ name: "CONTAINER_TO_STOP", value: target }];
    containers.push({ name: `restart-${suffix}`, env, state: { terminated: { exitCode } } });
  }
  const { spec, status } = state.members.find(({ name }) => name === "db-b").pod.object;
  spec.ephemeralContainers = status.ephemeralContainerStatuses = containers;
  return plan(state).filter(({ reason }) => reason !== "Preparing");
}

const next = (scene) => summarizeSteps(decide(scene)).map((step) => step.replace("Defragmenting: ", ""));
const recorded = (scene) => decide(scene).at(-1).change.maintenance;
const maxPause = (value) => ({ spec: { maintenance: { defragmentation: { maxPause: value } } } });
const restarted = { target: "earlier", exitCode: 0 };

describe("a member is restarted for its defragmentation", () => {
  test.each([
    ["that is expected to take over a second", {}],
    ["that is small, if the last one was slow", { b: { inUse: 20 }, record: { copyRate: 2 * MiB } }],
    ["that is short, if the spec allows no pause", { b: { inUse: 1 }, ...maxPause("0s") }],
    ["on a release that cannot defragment as it starts", { b: { version: "3.4.16" }, spec: { version: "3.5.30" } }],
  ])("%s", (_, scene) => {
    expect(next(scene)[0]).toBe(permits);
    expect(next({ ...scene, b: { ...scene.b, ...permitted } })).toEqual([restarts, online]);
  });

  test.each([
    ["it is expected to be short", { b: { inUse: 20 } }],
    ["the spec allows the pause", maxPause("1m")],
    ["there are only two members", { spec: { size: 2 }, others: { c: null } }],
    ["the database is full", { alarms: [{ memberID: "a", type: "Nospace" }] }],
    [
      "its Pod is the CoreOS operator's, which would not start it again",
      { b: { annotationKeys: { start: undefined } } },
    ],
    ["the volume has no room for the copy", { free: 230 }],
    ["the free space could not be measured", { free: null }],
    ["the signal could not be sent", { signal: { exitCode: 1 } }],
  ])("unless %s", (_, scene) => expect(next(scene)).toEqual([online]));

  test("only within the rollout window, unless defragmentation has a window of its own", () => {
    const [closed, open] = [
      { start: "02:00", end: "04:00" },
      { start: "23:00", end: "01:00" },
    ];
    const begins = (all, window?) =>
      steps({ all, spec: { maintenance: { rollout: { window: closed }, defragmentation: { window } } } }).length > 0;

    expect(begins(large)).toBe(false);
    expect(begins(large, open)).toBe(true);
    expect(begins({ ...large, inUse: 20 })).toBe(true);
  });
});

describe("once the restart is asked for", () => {
  test.each([
    ["the signal is still to be sent", {}, {}],
    ["etcd still answers", { exitCode: 0 }, {}],
    ["the container that sent the signal was killed along with etcd", { exitCode: 137 }, { is: "silent" }],
  ])("other changes wait while %s", (_, signal, b) => {
    expect(next({ b: { ...b, ...permitted }, signal, spec: { size: 1 } })).toEqual([]);
  });

  test("it is called off if another voter fails, and other changes still wait", () => {
    const [clearing, ...rest] = decide({ b: permitted, signal: {}, others: { c: { is: "silent" } } });
    expect(Object.values(clearing.edits[0].patch.metadata.annotations)).toEqual([null]);
    expect(summarizeSteps(rest)).toEqual([]);
  });

  test("the annotation goes as soon as etcd has started, so that a failure does not repeat", () => {
    expect(next({ b: { is: "silent", ...permitted }, signal: restarted })).toEqual([clears]);
  });

  test("a new container that does not run yet is waited for", () => {
    expect(next({ b: { is: "pending" }, signal: restarted })).toEqual([]);
  });

  test("a member that comes back small is done, and one that does not is defragmented while it runs", () => {
    expect(recorded({ b: { size: 200 }, signal: restarted }).defragmented).toMatchObject([{ outcome: "Done" }]);
    expect(next({ signal: restarted })).toEqual([online]);
  });

  test.each([
    ["crashes", { b: { is: "crashing" }, signal: restarted }],
    ["never stops", { signal: { exitCode: 0 }, began: 601 }],
  ])("the defragmentation fails if etcd %s", (_, scene) => {
    expect(next(scene)).toEqual([ends]);
    expect(recorded(scene).defragmented).toMatchObject([{ outcome: "Failed" }]);
  });
});

test("a slow defragmentation lowers the expected rate, and a fast or a tiny one does not raise or distort it", () => {
  const rateAfter = (inUse, took) =>
    recorded({ b: { size: inUse, inUse }, job: { running: false, took } }).copyRate / MiB;

  expect(rateAfter(40, 10_000)).toBe(4);
  expect(rateAfter(40, 100)).toBe(50);
  expect(rateAfter(0.1, 100)).toBe(50);
  expect(recorded({ b: { size: 200 }, signal: restarted, record: { copyRate: 7 } }).copyRate).toBe(7);
});

test.each([
  ["3.4.16", [], []],
  ["3.5.30", [], ["ETCD_EXPERIMENTAL_BOOTSTRAP_DEFRAG_THRESHOLD_MEGABYTES"]],
  ["3.6.14", [], ["ETCD_BOOTSTRAP_DEFRAG_THRESHOLD_MEGABYTES"]],
  ["3.6.14", [{ name: "ETCD_EXPERIMENTAL_BOOTSTRAP_DEFRAG_THRESHOLD_MEGABYTES", value: "9" }], []],
])("a Pod of etcd %s with the variables %j feeds its annotation to %j", (version, etcdEnv, names) => {
  const { env } = podOf(given({ spec: { version, pod: { etcdEnv } } }), { name: "db-x" }, "join").spec.containers[0];
  const fed = env.filter(({ valueFrom }) => valueFrom?.fieldRef?.fieldPath.includes("/defragment"));
  expect(fed.map(({ name }) => name)).toEqual(names);
});
