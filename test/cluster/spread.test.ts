// Keeping the members on different nodes and in different zones.
import { expect, test } from "vitest";
import { assess } from "../../src/controllers/cluster/assess.ts";
import { podOf } from "../../src/controllers/cluster/manifests/pod.ts";
import { plan } from "../../src/controllers/cluster/plan.ts";
import { votersToStop } from "../../src/controllers/cluster/rules/members/voters-to-stop.ts";
import { statusOf } from "../../src/controllers/cluster/status/status.ts";
import { ago, given } from "./given.ts";

/** `nodes` has a digit for each of the members a, b, c and so on, and `zones` a letter for each of the nodes. */
function placed(nodes: string, { zones, move, since = 600, members: own = {}, spec = {} } = {}) {
  const members = { ...Object.fromEntries(nodes.split("").map((_, index) => ["abcde"[index], {}])), ...own };
  const state = given({ spec: { size: nodes.length, ...spec }, members });
  state.voters.forEach((voter, index) => (voter.node = nodes[index]));
  const topology = zones && {
    zoneOf: (node) => zones[node - 1],
    usableNodes: () => [...zones].map((_, at) => `${at + 1}`),
  };
  return assess({ ...state, topology, stored: { ...state.stored, colocatedSince: ago(since), maintenance: { move } } });
}

const decisions = (state) => plan(state).filter(({ reason }) => reason !== "Preparing");
const moveIn = (state) => decisions(state).find(({ change }) => change?.maintenance)?.change.maintenance.move;
const conditionOf = (state, wanted) => statusOf(state, decisions(state)).conditions.find(({ type }) => type === wanted);
const affinityOf = (state) => podOf(state, { name: "db-new" }, "join").spec.affinity;

test.each([
  ["112", undefined, "SameNode"],
  ["123", "xxy", "SameZone"],
  ["123", "xxxy", "SameZone"],
  ["123", "xxx", undefined],
  ["123", "xyz", undefined],
  ["11223", undefined, undefined],
  ["11", undefined, undefined],
])("members on the nodes %s in the zones %s are reported as %s", (nodes, zones, reason) => {
  expect(conditionOf(placed(nodes, { zones }), "Colocated")?.reason).toBe(reason);
});

test.each([
  ["11223", undefined],
  ["12312", undefined],
  ["12345", "xxyyz"],
])("scaling down from the nodes %s in the zones %s leaves three apart", (nodes, zones) => {
  const state = placed(nodes, { zones, spec: { size: 3 } });
  const going = votersToStop(state).map(({ member }) => member);
  const left = state.voters.filter((voter) => !going.includes(voter)).map(({ node }) => zones?.[node - 1] ?? node);
  expect([left.length, new Set(left).size]).toEqual([3, 3]);
});

test("a successor shuns only the members that stay", () => {
  const state = placed("123", { members: { b: { annotationKeys: { replace: "yes" } }, x: { stray: true } } });
  for (const { podAffinityTerm } of affinityOf(state).podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution)
    expect(podAffinityTerm.labelSelector.matchExpressions).toEqual([
      { key: "etcd_node", operator: "NotIn", values: ["db-b", "db-x"] },
    ]);
});

test.each([
  ["two share a node", placed("112"), "db-b"],
  ["there is a third zone", placed("123", { zones: "xxyz" }), "db-b"],
  ["the last attempt was long ago", placed("112", { move: { time: ago(4000), failures: 9 } }), "db-b"],
  ["that has only just begun", placed("112", { since: 60 }), undefined],
  ["attempts have failed of late", placed("112", { move: { time: ago(1000), failures: 2 } }), undefined],
  ["there is no other node", placed("112", { zones: "xx" }), undefined],
  ["there is no third zone", placed("123", { zones: "xxyy" }), undefined],
  ["a member is down", placed("112", { members: { c: { is: "silent" } } }), undefined],
  ["it is turned off", placed("112", { spec: { maintenance: { spread: { enabled: false } } } }), undefined],
  [
    "the rollout window is closed",
    placed("112", { spec: { maintenance: { rollout: { window: { start: "12:00", end: "13:00" } } } } }),
    undefined,
  ],
])("a follower is moved or not if %s", (_, state, member) => expect(moveIn(state)?.member).toBe(member));

test("the successor of a member that is moved can go only where the spread improves", () => {
  const termOf = (nodes, zones?) =>
    affinityOf(placed(nodes, { zones, move: { member: "db-b", time: ago(1) } })).nodeAffinity
      .requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0];
  const avoided = ({ matchFields }) => matchFields.flatMap(({ values }) => values);
  expect([termOf("112"), termOf("11123"), termOf("123", "xxyz")].map(avoided)).toEqual([
    ["1", "2"],
    ["1"],
    ["1", "2", "3"],
  ]);
  expect(termOf("123", "xxyz").matchExpressions.at(-1).values).toEqual(["x", "y"]);
});

test("without room, no voter is touched, nothing is reported as a fault, and the attempt is given up", () => {
  const attempt = (seconds) =>
    placed("112", {
      move: { member: "db-b", time: ago(seconds) },
      members: { d: { role: "joiner", is: "unschedulable" } },
    });

  expect(votersToStop(attempt(5))).toEqual([]);
  expect(conditionOf(attempt(5), "Degraded").status).toBe("False");
  expect(moveIn(attempt(40))).toEqual({ time: ago(40), failures: 1 });
});
