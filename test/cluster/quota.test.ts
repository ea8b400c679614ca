import { expect, test } from "vitest";
import { podOf } from "../../src/controllers/cluster/manifests/pod.ts";
import { assess } from "../../src/controllers/cluster/assess.ts";
import { plan } from "../../src/controllers/cluster/plan.ts";
import { statusOf } from "../../src/controllers/cluster/status/status.ts";
import { given } from "./given.ts";

const MiB = 1024 ** 2;
const variable = "ETCD_QUOTA_BACKEND_BYTES";
const closed = { rollout: { window: { start: "12:00", end: "13:00" } } };

/** Three outdated members on PVCs. Sizes are in MiB. */
function edited(
  { storage = "1Gi", etcdEnv, ...spec },
  { quota = 200, size = 56, capacity = "1Gi", alarms = [], conditions, is } = {},
) {
  const sketch = {
    is: is ?? "up",
    outdated: true,
    env: [{ name: variable, value: String(quota * MiB) }],
    annotationKeys: { quota: String(quota * MiB) },
  };
  const pod = { etcdEnv, persistentVolumeClaimSpec: { resources: { requests: { storage } } } };
  const state = given({ spec: { ...spec, pod }, members: { a: sketch, b: sketch, c: sketch } });
  for (const { answer, claim } of state.members) {
    if (answer) Object.assign(answer, { dbSize: size * MiB, alarms });
    claim.status = { phase: "Bound", capacity: { storage: capacity }, conditions };
  }
  return assess({ ...state, spec: state.cluster.spec });
}

const rollsOut = (state) => plan(state).some(({ kind, reason }) => kind !== "wait" && reason === "Updating");
const conditionOf = (state, wanted) => statusOf(state, plan(state)).conditions.find(({ type }) => type === wanted);
const quotaOfNewPod = (state) =>
  podOf(state, state.members[0], "resume").spec.containers[0].env.findLast(({ name }) => name === variable).value / MiB;

test.each([
  ["spec.quota is below the data", { quota: "32Mi" }, {}],
  ["the variable is below the data", { etcdEnv: [{ name: variable, value: String(32 * MiB) }] }, {}],
  [
    "the quota is left out, and the default is below the data",
    { storage: "30Gi" },
    { quota: 8192, size: 3000, capacity: "30Gi" },
  ],
  ["the volumes cannot hold the quota", { quota: "1Gi" }, {}],
  ["the quota is turned off", { etcdEnv: [{ name: variable, value: "-1" }] }, {}],
])("nothing is rolled out, and a repair gets the present quota, if %s", (_, spec, facts) => {
  const state = edited(spec, facts);
  expect([rollsOut(state), conditionOf(state, "Degraded").reason]).toEqual([false, "QuotaRefused"]);
  expect(quotaOfNewPod(state)).toBe(facts.quota ?? 200);
});

test("a lower quota that the data fits is rolled out, but not before the data's size is known", () => {
  expect(rollsOut(edited({ quota: "100Mi" }))).toBe(true);
  expect(quotaOfNewPod(edited({ quota: "100Mi" }))).toBe(100);
  expect(quotaOfNewPod(edited({ quota: "100Mi" }, { is: "gone" }))).toBe(200);
});

test("a larger quota waits for the volumes, unless they grow only when they are mounted again", () => {
  const larger = { quota: "1Gi", storage: "4Gi" };
  expect(rollsOut(edited(larger))).toBe(false);
  expect(
    plan(edited(larger))
      .filter(({ reason }) => reason === "Expanding")
      .map(({ kind }) => kind),
  ).toEqual(["wait", "patch"]);
  expect(rollsOut(edited(larger, { capacity: "4Gi" }))).toBe(true);
  expect(rollsOut(edited(larger, { conditions: [{ type: "FileSystemResizePending" }] }))).toBe(true);
});

test("outside the window, only the cure for a full database is rolled out", () => {
  const full = { quota: 50, alarms: [{ type: "Nospace", memberID: "a" }] };
  const compaction = { enabled: true };
  expect(rollsOut(edited({ quota: "100Mi", maintenance: closed }, full))).toBe(true);
  expect(rollsOut(edited({ quota: "50Mi", maintenance: { ...closed, compaction } }, full))).toBe(true);
  expect(rollsOut(edited({ quota: "50Mi", maintenance: closed }, full))).toBe(false);
  expect(rollsOut(edited({ quota: "100Mi", maintenance: closed }, { quota: 50, size: 10 }))).toBe(false);
});
