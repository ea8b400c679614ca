import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { plan } from "../../src/controllers/cluster/plan.ts";
import { annotationKeys } from "../../src/resources/cluster/annotations.ts";
import { clusterID, decisions, durable, given, steps } from "./given.ts";
import { summarize } from "./summarize.ts";

const sketches = fc.record({
  role: fc.constantFrom("voter", "voter", "voter", "voter", "voter", "learner"),
  is: fc.oneof(
    { weight: 3, arbitrary: fc.constant("up") },
    fc.constantFrom("silent", "lagging", "gated", "crashing", "unschedulable", "terminating", "gone"),
  ),
  outdated: fc.boolean(),
  withdrawn: fc.constantFrom(false, false, true),
  version: fc.constantFrom("3.5.30", "3.5.16"),
  downFor: fc.constantFrom(0, 600),
});
const scenes = fc.record({
  spec: fc.record({ size: fc.integer({ min: 1, max: 5 }), pod: fc.constantFrom(undefined, durable) }),
  members: fc
    .array(sketches, { minLength: 1, maxLength: 6 })
    .map((list) => Object.fromEntries(list.map((sketch, index) => ["abcdef"[index], sketch]))),
});

/** Runs `check` on every planned step and member that `pick` selects, and makes sure that there were enough of them. */
async function forEvery(pick, check) {
  let seen = 0;
  const property = fc.property(scenes, (scene) => {
    const state = given(scene);
    for (const step of plan(state)) {
      for (const member of state.members.filter((candidate) => pick(step, candidate))) {
        seen++;
        check(state, member, step);
      }
    }
  });
  await fc.assert(property, { numRuns: 1500 });
  expect(seen).toBeGreaterThan(5);
}

const deletes = (kind) => (step, member) =>
  step.kind === "delete" &&
  step.subjects.some(({ resource, object }) => resource.kind === kind && object.metadata.name === member.name);
const restarts = (step, { name }) => summarize(step).startsWith(`Updating: patch ${name} image=`);
const healthyBesides = ({ voters }, member) => voters.filter((voter) => voter !== member && voter.healthy).length;

describe("no step costs quorum", () => {
  test("a removal leaves a healthy majority of those who stay", async () => {
    await forEvery(
      (step, { id }) => step.kind === "removeMember" && step.id === id,
      (state, member) => {
        const staying = state.voters.filter((voter) => voter !== member);
        expect(state.etcdReport.list.confirmed).toBe(true);
        expect(healthyBesides(state, member)).toBeGreaterThan(staying.length / 2);
      },
    );
  });

  test("from size 3, a running voter stops only while the others are a healthy majority", async () => {
    await forEvery(
      (step, member) => member.pod?.running && (deletes("Pod")(step, member) || restarts(step, member)),
      (state, member) => {
        const { spec, voters } = state;
        const chosenPause = spec.size <= 2 && voters.length <= 2;
        expect(chosenPause || healthyBesides(state, member) > voters.length / 2).toBe(true);
      },
    );
  });

  test.for([
    ["a voter is down", { a: {}, b: {}, c: { is: "silent" }, d: { role: "joiner", is: "gated" } }],
    [
      "a learner is starting",
      { a: {}, b: {}, c: { role: "learner", is: "silent" }, d: { role: "joiner", is: "gated" } },
    ],
  ])("nobody is added while %s", ([, members]) => {
    expect(steps({ spec: { size: 4 }, members })).toEqual([]);
  });

  test("without quorum nobody is removed, however long they have been down", () => {
    expect(steps({ members: { a: {}, b: { is: "gone" }, c: { is: "silent", downFor: 9000 } } })).toEqual([]);
  });

  test("a paused cluster gets no step at all", () => {
    expect(plan(given({ spec: { paused: true }, members: { a: {}, b: {}, c: { is: "gone" } } }))).toEqual([]);
  });
});

describe("the last copy", () => {
  test("a member's Pod is deleted only if its data is on a PVC, and its PVC is never deleted", async () => {
    await forEvery(
      (step, member) => deletes("Pod")(step, member) || deletes("PersistentVolumeClaim")(step, member),
      (_, member, step) => {
        expect(member.claim).toBeDefined();
        expect(step.subjects.map(({ resource }) => resource.kind)).not.toContain("PersistentVolumeClaim");
      },
    );
  });

  const three = { a: {}, b: {}, c: {} };
  test.for([
    ["goes once a quorum confirms that", three, {}, ["WaitingForMember: delete PersistentVolumeClaim db-x"]],
    ["stays without quorum", { a: {}, b: { is: "silent" }, c: { is: "silent" } }, {}, []],
    ["stays if it is another cluster's", three, { clusterID: "other" }, []],
    ["stays if it names no cluster", three, { clusterID: undefined }, []],
    ["stays if a rebuild retired it", three, { retired: "then" }, []],
  ])("a PVC of no member %s", ([, members, own, expected]) => {
    const x = { stray: true, is: "gone", annotationKeys: own };
    expect(steps({ spec: { pod: durable }, members: Object.assign({ x }, members) })).toEqual(expected);
  });

  const freesNode = ["Recovering: delete Pod db-x"];
  test.for([
    ["goes if it never started", "unschedulable", { is: "gated", claim: false }, freesNode],
    ["goes if its data stays on a PVC", "unschedulable", { is: "crashing" }, freesNode],
    ["stays if its data would go with it", "unschedulable", { is: "crashing", claim: false }, []],
    ["stays while it runs", "unschedulable", { is: "silent" }, []],
    ["stays if no voter lacks a node", "pending", { is: "gated" }, []],
  ])("without quorum, the Pod of no member %s", ([, is, sketch, expected]) => {
    const members = { a: {}, b: { is }, x: Object.assign({ stray: true }, sketch) };
    expect(steps({ spec: { size: 2, pod: durable }, members })).toEqual(expected);
  });

  test("a lone member without a PVC gets a successor before it goes", () => {
    const scene = (others) => ({ spec: { size: 1 }, members: { a: { outdated: true }, ...others } });
    expect(steps(scene())).toEqual(["Updating: record joiners new"]);
    expect(steps(scene({ b: { role: "learner" } }))).toEqual(["Updating: promote db-b"]);
    expect(steps(scene({ b: {} }))).toEqual(["Updating: moveLeader db-a to db-b"]);
    expect(steps(scene({ b: { role: "joiner", is: "unschedulable" } }))).toEqual([]);
  });

  test("hibernation is refused while a member's data is only in its Pod", () => {
    const scene = { spec: { size: 1, hibernated: true, pod: durable }, members: { a: { claim: false } } };
    expect(decisions(scene).map(({ reason }) => reason)).toContain("HibernationRefused");
    expect(steps(scene)).not.toContainEqual(expect.stringMatching(/: delete /));
  });
});

describe("bootstrap once", () => {
  const founding = { token: "token", version: "3.5.30" };
  const roster = ["db-a", "db-b", "db-c"].map((name) => ({ name, role: "voter", claimed: false }));
  const initialMember = { is: "gated", annotationKeys: { clusterID: undefined, memberID: undefined } };

  test("the names are stored before any Pod or PVC exists", () => {
    expect(decisions({ spec: { pod: durable } })).toMatchObject([
      { kind: "record", change: { roster: { length: 3 } } },
    ]);
  });

  test("the decision to start the initial members is stored before any of them may start", () => {
    const members = { a: initialMember, b: initialMember, c: initialMember };
    expect(decisions({ members, stored: { founding, roster } })).toMatchObject([
      { kind: "record", change: { founding: { started: true } } },
    ]);
    expect(steps({ members, stored: { founding: { ...founding, started: true }, roster } })).toEqual([
      "Creating: patch db-a gate=lookup, db-b gate=lookup, db-c gate=lookup",
    ]);
  });

  test("an initial member that may have run gets no second empty Pod", () => {
    const started = { ...initialMember, is: "silent" };
    const stored = { founding: { ...founding, started: true }, roster };
    expect(steps({ members: { a: started, b: started }, stored })).toEqual([]);
  });

  test("too few initial members to form get no Pods, and keep their PVCs", () => {
    const stored = { founding: { ...founding, started: true }, roster };
    const members = { a: { ...initialMember, is: "gone" } };
    expect(decisions({ spec: { pod: durable }, members, stored })).toMatchObject([
      { reason: "FoundersLost" },
      { kind: "wait" },
    ]);
  });

  test("a Pod on a PVC can only resume", () => {
    const gone = { is: "gone" };
    const [{ subjects }] = decisions({ spec: { pod: durable }, members: { a: gone, b: gone, c: gone } });
    expect(subjects).toHaveLength(3);
    for (const { object } of subjects) {
      expect(object.spec.containers[0].command).toContain("--initial-cluster-state=existing");
      expect(object.metadata.annotations[annotationKeys.initialCluster]).not.toContain(",");
    }
  });

  test.for([
    ["every Pod is gone", { members: { a: { is: "gone" } } }],
    ["every PVC is gone", { spec: { pod: durable }, members: { a: { is: "gone", claim: false } } }],
    ["only the cluster ID is left", { stored: { clusterID } }],
    ["only the CoreOS operator's status is left", { stored: { phase: "Running", size: 3 } }],
  ])("nothing starts empty when %s", ([, scene]) => {
    // A witness Pod only checks that a member has stopped.
    expect(steps(scene).filter((step) => step !== "Recovering: create Pod db-a-witness")).toEqual([]);
  });

  test("an initial member that is slow to start is not limited to resuming before it has data", () => {
    const slow = { is: "silent", annotationKeys: { gate: "lookup", initialState: "new" } };
    const edits = plan(given({ members: { a: {}, b: {}, c: slow } })).flatMap((step) => step.edits ?? []);
    expect(edits.map(({ patch }) => patch.metadata.annotations[annotationKeys.gate]).filter(Boolean)).toEqual([]);
  });

  test("an initial member that missed the bootstrap joins the cluster that exists", () => {
    const [{ edits }] = decisions({ members: { a: {}, b: {}, c: { is: "gated" } } });
    const { annotations } = edits[0].patch.metadata;
    expect(annotations[annotationKeys.initialCluster].split(",")).toHaveLength(3);
    expect(annotations).not.toHaveProperty([annotationKeys.initialState]);
  });
});

describe("an object without its status", () => {
  const spec = { pod: durable };
  const annotations = { [annotationKeys.formed]: `db/${clusterID}` };
  const claimOnly = { is: "gone" };

  test("waits for its PVCs", () => {
    expect(decisions({ spec, annotations })).toMatchObject([{ kind: "wait", reason: "WaitingForClaims" }]);
  });

  test("is a new cluster if it is a copy under another name", () => {
    const copied = { [annotationKeys.formed]: `original/${clusterID}` };
    expect(steps({ spec, annotations: copied })).toEqual(["Creating: record bootstrap of new, new, new"]);
  });

  test("resumes from the PVCs that have come, at the version that they hold", () => {
    const scene = { spec, stored: {}, members: { a: { ...claimOnly, version: "3.4.16" } } };
    expect(steps(scene)).toEqual(["Scaling: create Pod db-a"]);
    expect(given(scene)).toMatchObject({ record: { clusterID }, target: { version: "3.4.16" } });
  });

  test("keeps the place of a member whose PVC is late", () => {
    const members = { a: {}, b: {}, c: { is: "gone", claim: false } };
    expect(steps({ spec, annotations, stored: {}, members })).toEqual([]);
  });

  test("learns from one member, without quorum, whose PVCs are missing", () => {
    const late = { is: "gone", claim: false };
    expect(decisions({ spec, stored: {}, members: { a: {}, b: late, c: late } })).toMatchObject([
      { reason: "WaitingForClaims", message: expect.stringContaining("db-b, db-c") },
    ]);
  });

  test("does not choose between the PVCs of two clusters", () => {
    const members = { a: claimOnly, b: { ...claimOnly, annotationKeys: { clusterID: "other" } } };
    expect(decisions({ spec, stored: {}, members })).toMatchObject([{ kind: "wait", reason: "AmbiguousClaims" }]);
    expect(steps({ spec, annotations, stored: {}, members })).toEqual(["Scaling: create Pod db-a"]);
  });

  test("leaves a running cluster as it is", () => {
    expect(steps({ stored: {}, members: { a: {}, b: {}, c: {} } })).toEqual([]);
  });
});
