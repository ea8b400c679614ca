import { describe, expect, test } from "vitest";
import { createPods } from "../../src/controllers/cluster/rules/members/create-pods.ts";
import { annotationOf } from "../../src/resources/cluster/annotations.ts";
import { votersToStop } from "../../src/controllers/cluster/rules/members/voters-to-stop.ts";
import { reconcileDisruptionBudget } from "../../src/controllers/cluster/rules/objects/disruption-budget.ts";
import { reconcileSentinels } from "../../src/controllers/cluster/rules/objects/sentinels.ts";
import { plan } from "../../src/controllers/cluster/plan.ts";
import { annotationKeys } from "../../src/resources/cluster/annotations.ts";
import { ago, decisions, durable, given, steps } from "./given.ts";

const old = { outdated: true };
const joiner = { role: "joiner", is: "gated" };
const onClaims = { pod: durable };
const plansJoiner = (reason) => `${reason}: record joiners new`;

function table(rows) {
  test.for(rows)("%s", ([, spec, members, expected]) => {
    expect(steps({ spec, members })).toEqual(expected);
  });
}

describe("resizing", () => {
  const v33 = { version: "3.3.15" };
  table([
    ["a settled cluster needs nothing", {}, { a: {}, b: {}, c: {} }, []],
    [
      "a voter's Pod comes before a joiner's",
      { ...onClaims, size: 2 },
      { a: { is: "gone" }, b: { ...joiner, is: "gone" } },
      ["Scaling: create Pod db-a"],
    ],
    [
      "a joiner yields its node to a voter",
      { ...onClaims, size: 2 },
      { a: { is: "unschedulable" }, b: joiner },
      ["Scaling: delete Pod db-b"],
    ],
    ["a new member is named before anything is created for it", { size: 2 }, { a: {} }, [plansJoiner("Scaling")]],
    ["a new member is added as a learner", { size: 2 }, { a: {}, b: joiner }, ["Scaling: addMember db-b as learner"]],
    [
      "before etcd 3.4 a new member is added as a voter",
      { size: 2 },
      { a: v33, b: { ...joiner, ...v33 } },
      ["Scaling: addMember db-b as voter"],
    ],
    ["a joiner that is not needed is given up", { size: 1 }, { a: {}, b: joiner }, ["Scaling: record joiners none"]],
    [
      "the unhealthy member goes first",
      { size: 2 },
      { a: {}, b: {}, c: { is: "silent" } },
      ["Scaling: removeMember db-c"],
    ],
    [
      "scaling down keeps the leader",
      { size: 1 },
      { a: {}, b: { leader: true }, c: {} },
      ["Scaling: patch db-a serving=False, db-c serving=False"],
    ],
    [
      "a member is removed once it is out of the client Service",
      { size: 1 },
      { a: {}, b: { withdrawn: true } },
      ["Scaling: removeMember db-b"],
    ],
  ]);
});

describe("replacing", () => {
  const third = (c) => ({ a: {}, b: {}, c });
  const longDown = { is: "silent", downFor: 900 };
  const hasty = { recovery: { replaceAfter: "1s" } };
  const replaced = ["Replacing: removeMember db-c"];
  const learnerRemoved = ["Scaling: removeMember db-c"];
  table([
    ["a member without a PVC is replaced when its Pod is gone", {}, third({ is: "gone" }), replaced],
    [
      "a member with a PVC gets a new Pod when its Pod is gone",
      onClaims,
      third({ is: "gone" }),
      ["WaitingForMember: create Pod db-c"],
    ],
    ["a member gets no new Pod while the old one may still run", onClaims, third({ is: "terminating" }), []],
    ["a member is replaced when its PVC is gone", onClaims, third({ is: "gone", claim: false }), replaced],
    ["a member is replaced when its data is damaged", onClaims, third({ is: "crashing" }), replaced],
    [
      "a learner whose data is damaged does not stop a rollout that has reached another member",
      onClaims,
      { a: old, b: {}, c: {}, d: { role: "learner", is: "crashing" } },
      ["Updating: removeMember db-d"],
    ],
    ["a member that is down for under 5m is kept", onClaims, third({ is: "silent", downFor: 299 }), []],
    ["a member that is down for 5m is replaced", onClaims, third({ is: "silent", downFor: 300 }), replaced],
    [
      "a member that is unschedulable for 5m is replaced",
      onClaims,
      third({ is: "unschedulable", downFor: 300 }),
      replaced,
    ],
    [
      "the member at which a rollout failed is kept",
      onClaims,
      { a: old, b: old, c: { is: "crashing", downFor: 900 } },
      [],
    ],
    [
      "the member at which a rollout failed is kept between two crashes",
      onClaims,
      { a: old, b: old, c: { ...longDown, crashedAgo: 300 } },
      [],
    ],
    [
      "a member is kept during a rollout while its new Pod starts",
      onClaims,
      { a: old, b: old, c: { ...longDown, withdrawn: true, age: 2 } },
      [],
    ],
    [
      "a crash from before a member went down does not count as a failed rollout",
      onClaims,
      { a: old, b: old, c: { ...longDown, crashedAgo: 1000 } },
      replaced,
    ],
    ["a learner is kept in its first minute", hasty, third({ ...longDown, role: "learner", age: 59 }), []],
    [
      "a learner that is down is removed after its first minute",
      hasty,
      third({ ...longDown, role: "learner", age: 60 }),
      learnerRemoved,
    ],
    ["a joiner is kept in its first minute", hasty, third({ role: "joiner", is: "pending", age: 59 }), []],
    [
      "a joiner without an address is dropped after its first minute",
      hasty,
      third({ role: "joiner", is: "pending", age: 60 }),
      ["Scaling: record joiners none"],
    ],
    [
      "a learner that is down for 5m is removed",
      {},
      third({ role: "learner", is: "silent", downFor: 300 }),
      learnerRemoved,
    ],
    ["a member that never started and has no Pod is replaced", {}, third({ unstarted: true, is: "gone" }), replaced],
  ]);

  test.for([
    [{}, { is: "gone" }, "its Pod is gone, and its data with it"],
    [onClaims, { is: "gone", claim: false }, "its PVC is gone"],
    [onClaims, { is: "crashing" }, "etcd in Pod db-c exited with code 1: bad data"],
    [onClaims, { is: "silent", downFor: 300 }, "it has been down for 5m"],
    [hasty, { ...longDown, role: "learner" }, "it has been down for 1s"],
    [{}, { unstarted: true, is: "gone" }, "it never started, and has no Pod"],
  ])("the message of a removal names the member and the cause: $2", ([spec, c, cause]) => {
    const { message } = decisions({ spec, members: third(c) }).find(({ kind }) => kind === "removeMember");
    expect(message).toBe(`remove member db-c: ${cause as string}`);
  });

  test("a joiner that has not started is told of a changed member list", () => {
    const stale = {
      role: "learner",
      unstarted: true,
      is: "silent",
      annotationKeys: { gate: "lookup", initialCluster: "old" },
    };
    const [{ edits }] = decisions({ members: { a: {}, b: {}, c: stale } });
    expect(edits[0].patch.metadata.annotations[annotationKeys.initialCluster]).toMatch(/^db-a=.*,db-b=.*,db-c=/);
  });
});

test.for([
  [3, undefined, undefined],
  [4, undefined, "1"],
  [7, "1", undefined],
  [20, "1", "3"],
  [900, "4", undefined],
])(
  "%i s after its gate opened and reminder %s, a Pod that has not started gets reminder %s",
  ([age, reminded, next]) => {
    const c = { is: "gated", annotationKeys: { gate: "resume", opened: ago(age), reminded } };
    const step = plan(given({ members: { a: {}, b: {}, c } })).find(
      ({ edits }) => edits?.[0].patch.metadata.annotations?.[annotationKeys.reminded],
    );
    expect(step?.edits[0].patch.metadata.annotations[annotationKeys.reminded]).toBe(next);
  },
);

describe("rolling changes", () => {
  const next = { ...old, withdrawn: true };
  const recreated = (id) => [`Updating: delete Pod db-${id} for a successor`];
  const before = { version: "3.5.16" };
  const pair = { ...onClaims, size: 2 };
  table([
    ["a follower goes first", onClaims, { a: old, b: old, c: old }, ["Updating: patch db-b serving=False"]],
    [
      "an unhealthy member is restarted before any healthy one",
      onClaims,
      { a: old, b: old, c: { ...old, is: "silent" } },
      recreated("c"),
    ],
    [
      "a member that is out of service gets a new Pod on its PVC",
      onClaims,
      { a: old, b: next, c: old },
      recreated("b"),
    ],
    [
      "the next member waits until the last one has caught up",
      onClaims,
      { a: old, b: { is: "lagging", withdrawn: true }, c: old },
      [],
    ],
    ["the leader hands over", onClaims, { a: old, b: {}, c: {} }, ["Updating: moveLeader db-a to db-b"]],
    ["a rollout stops at a member that crashes", onClaims, { a: old, b: { is: "crashing" }, c: old }, []],
    [
      "reverting the spec gives the crashing member a new Pod",
      onClaims,
      { a: {}, b: { ...old, is: "crashing" }, c: {} },
      recreated("b"),
    ],
    [
      "a new image restarts in place",
      { version: "3.5.30" },
      { a: before, b: { ...before, withdrawn: true }, c: before },
      [
        expect.stringMatching(/^Updating: create Pod db-a-image-/),
        "Updating: patch db-b image=quay.io/coreos/etcd:v3.5.30",
      ],
    ],
    ["without PVCs a successor comes first", {}, { a: old, b: old, c: old }, [plansJoiner("Updating")]],
    [
      "with no node for a successor, one of three members is removed first",
      {},
      { a: old, b: old, c: old, d: { ...joiner, is: "unschedulable" } },
      ["Updating: patch db-b serving=False"],
    ],
    [
      "with no node for a successor, neither of two members is removed",
      { size: 2 },
      { a: old, b: old, d: { ...joiner, is: "unschedulable" } },
      [],
    ],
    [
      "a member that cannot run anyway is not held back by a stopped rollout",
      onClaims,
      { a: {}, b: { is: "unschedulable" }, c: { ...old, is: "crashing" } },
      recreated("c"),
    ],
    [
      "a lone member on a bad image gets a good one before any other change",
      { size: 1 },
      { a: { ...old, is: "crashing", annotationKeys: { image: "bad" } } },
      ["Updating: patch db-a image=quay.io/coreos/etcd:v3.5.30"],
    ],
    ["one of two waits while the other stops", pair, { a: old, b: { ...next, is: "terminating" } }, []],
    ["one of two waits while the other starts", pair, { a: old, b: { is: "silent", withdrawn: true } }, []],
    [
      "one of two that crashes gets a corrected Pod without quorum",
      pair,
      { a: {}, b: { ...old, is: "crashing" } },
      recreated("b"),
    ],
  ]);

  test("a member that has just come back from a crash is not stopped while quorum may rest on it", () => {
    const members = { a: {}, b: { is: "terminating" }, c: { ...old, is: "silent", crashedAgo: 3 } };
    const seen = given({ spec: onClaims, members });
    expect(votersToStop(seen)).toHaveLength(1);
    expect(votersToStop({ ...seen, quorum: seen.voters[0] })).toEqual([]);
  });

  test.for([
    [["a"], []],
    [["a", "b"], ["WaitingForMember: patch db-c serving=True"]],
  ])("a returning member that is connected to %j serves only if that includes the other", ([peersMet, expected]) => {
    const returned = { annotationKeys: { start: "resume" } };
    const members = { a: {}, b: returned, c: { ...returned, withdrawn: true, peersMet } };
    expect(steps({ spec: onClaims, members })).toEqual(expected);
  });

  test.for([
    [60, []],
    [600, ["WaitingForMember: patch db-c serving=True"]],
  ])(
    "if two returning members never connect, the steps %i s after the first one started are %j",
    ([upFor, expected]) => {
      const returned = { annotationKeys: { start: "resume" } };
      const c = { ...returned, withdrawn: true, peersMet: ["a"], upFor: 600 };
      expect(steps({ spec: onClaims, members: { a: {}, b: { ...returned, upFor }, c } })).toEqual(expected);
    },
  );
});

describe("versions", () => {
  test.for([
    [["3.2.21"], "3.3.15", undefined],
    [["3.5.30"], "3.5.16", undefined],
    [["3.4.16", "3.5.30"], "3.4.16", undefined],
    [["3.5.32"], "3.6.0", undefined],
    [["3.5.26", "3.6.0"], "3.6.0", undefined],
    [["3.6.4"], "3.7.0", "upgrade to 3.6.11 or a later patch, then 3.7.0"],
    [["3.4.16"], "3.7.1", "upgrade to 3.5.32 or a later patch, then 3.6.11 or a later patch, then 3.7.1"],
    [["3.7.1"], "3.5.33", "downgrade to 3.6, then 3.5.33"],
    [["3.6.14"], "3.4.16", "set spec.version back to a 3.6 release"],
    [["3.2.21"], "3.5.30", "upgrade to 3.3, then 3.4, then 3.5"],
    [["3.3.15", "3.4.16"], "3.5.30", "upgrade to 3.4, then 3.5"],
    [["3.5.30"], "3.4.16", "set spec.version back to a 3.5 release"],
    [["3.5.16"], "3.6.0", "to 3.5.32 or a later patch, then 3.6.0"],
  ])("from %j to %s", ([running, version, path]) => {
    const members = Object.fromEntries(running.map((release, index) => ["ab"[index], { version: release }]));
    const { target, voters } = given({ spec: { size: running.length, version }, members });
    expect(target.refusal).toEqual(path && expect.stringContaining(path));
    expect(target.version).toBe(path ? running[0] : version);
    expect(voters.some(({ needs }) => needs)).toBe(!path);
  });

  test.for([
    [{}, {}, "quay.io/coreos/etcd:v3.6.14"],
    [{}, { a: { version: "3.4.16" } }, "quay.io/coreos/etcd:v3.4.16"],
    [{ version: "vv3.3.15", repository: "mirror/etcd" }, {}, "mirror/etcd:v3.3.15"],
    [{ version: "3.5.16", image: "own@sha256:1" }, {}, "own@sha256:1"],
  ])("the spec %j with members %j runs %s", ([spec, members, image]) => {
    expect(given({ spec, members }).target.image).toBe(image);
  });
});

describe("drains", () => {
  const voters = (count) => Object.fromEntries(["a", "b", "c", "d", "e"].slice(0, count).map((id) => [id, {}]));
  test.for([
    [{ size: 1 }, voters(1), 1, "IfHealthyBudget"],
    [{ size: 2 }, voters(2), 2, "IfHealthyBudget"],
    [{ size: 1, ...onClaims }, voters(1), 0, "AlwaysAllow"],
    [{ size: 2, ...onClaims }, voters(2), 1, "AlwaysAllow"],
    [{ size: 3, ...onClaims }, voters(2), 2, "IfHealthyBudget"],
    [{ size: 3 }, voters(3), 2, "IfHealthyBudget"],
    [{ size: 5 }, { ...voters(3), x: joiner }, 2, "IfHealthyBudget"],
    [{ size: 5 }, { ...voters(3), x: { role: "learner" } }, 3, "IfHealthyBudget"],
    [{ size: 3 }, voters(5), 3, "IfHealthyBudget"],
  ])("the budget of %j with %j keeps %i", ([spec, members, minAvailable, unhealthyPodEvictionPolicy]) => {
    const [{ object }] = reconcileDisruptionBudget(given({ spec, members })).subjects;
    expect(object.spec).toMatchObject({ minAvailable, unhealthyPodEvictionPolicy });
  });

  const lone = (readings, own = {}, spec = {}) => ({
    spec: { size: 1, ...spec },
    members: { a: { annotationKeys: own } },
    readings,
  });
  const blind = { cordoned: undefined };
  const sentinels = [{ metadata: { name: "db-a-sentinel" } }];
  test.for([
    ["moves off a cordoned node", lone({ cordoned: ["node-a"] }), [plansJoiner("Moving")]],
    ["stays if it has a PVC", lone({ cordoned: ["node-a"] }, {}, onClaims), []],
    ["moves once its sentinel is gone", lone(blind, { watched: "true" }), [plansJoiner("Moving")]],
    ["stays beside its sentinel", lone({ ...blind, sentinels }, { watched: "true" }), []],
  ])("a lone member %s", ([, scene, expected]) => {
    expect(steps(scene)).toEqual(expected);
  });

  test("a sentinel is created only where nodes cannot be read", () => {
    expect(reconcileSentinels(given(lone(blind)))).toMatchObject([{ kind: "create" }]);
    expect(reconcileSentinels(given(lone({})))).toEqual([]);
  });

  test("a successor that tolerates every taint still avoids the drained node", () => {
    const scene = lone(blind, { watched: "true" }, { pod: { tolerations: [{ operator: "Exists" }] } });
    const [{ subjects }] = decisions({ ...scene, members: { ...scene.members, b: { role: "joiner", is: "gone" } } });
    expect(subjects[0].object.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution).toEqual({
      nodeSelectorTerms: [{ matchFields: [{ key: "metadata.name", operator: "NotIn", values: ["node-a"] }] }],
    });
  });
});

test("a member starts before it is in DNS only if the others run, and do not look its address up", () => {
  function gateWith(b, change = {}) {
    const state = given({ spec: onClaims, members: { a: {}, b, c: { is: "gone" } } });
    return annotationOf(createPods({ ...state, ...change }).subjects.at(-1).object, "gate");
  }
  const ownPeerTls = { tls: { complete: true, peer: { secret: "own", keys: {}, authorities: [] } } };

  expect(gateWith({})).toBe("resume");
  for (const gate of [gateWith({ is: "gone" }), gateWith({ is: "silent" }), gateWith({}, ownPeerTls)])
    expect(gate).toBeUndefined();
});
