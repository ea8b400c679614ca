import { describe, expect, test } from "vitest";
import { compareHashes } from "../../src/controllers/cluster/execute/compare-hashes.ts";
import { conditionsKeyOf } from "../../src/controllers/cluster/rules/common/member-health.ts";
import { hashCheckOf } from "../../src/controllers/cluster/rules/maintenance/corruption.ts";
import { annotationKeys } from "../../src/resources/cluster/annotations.ts";
import { durable } from "../cluster/given.ts";
import { conditionIn, decisions, observation, steps as stepsIn } from "./given.ts";

describe("hashes", () => {
  /** Each look is the members' `hash@compactRevision@revision`, and the last one repeats. */
  function compare(...looks: string[]) {
    let look = 0;
    const stateOf = ({ address }) => (looks[look] ?? looks.at(-1)!).split(" ")[address]!.split("@").map(Number);
    const etcd = {
      status: async (at) => ({ revision: stateOf(at)[2] ?? 10 }),
      hasQuorum: async () => true,
      async hash(at, revision) {
        const [hash, compactRevision, newest = 10] = stateOf(at);
        // As etcd 3.5 answers from memory for a revision at which a compaction ended.
        return { hash: revision === compactRevision ? 1 : hash, revision: revision ?? newest, compactRevision };
      },
    };
    const members = ["a", "b", "c"].map((name, address) => ({ name, endpoint: { address } }));
    return compareHashes(etcd as never, members as never, async () => look++);
  }

  test.each([
    ["has lost writes", "1@5 1@5@9 1@5"],
    ["has writes of its own", "1@5 1@5@11 1@5"],
    ["was damaged after the last compaction", "1@10 2@10 1@10"],
  ])("a member that %s stands apart", async (_, look) => expect(await compare(look)).toEqual([["a", "c"], ["b"]]));
  test("a lasting difference counts", async () => expect(await compare("1@5 2@5 1@5")).toEqual([["a", "c"], ["b"]]));
  test("a difference that is seen only once does not count", async () =>
    expect(await compare("1@5 2@5 1@5", "1@5 1@5 1@5")).toHaveLength(1));
  test("different compactions prove nothing", () =>
    expect(compare("1@5 2@4 1@5")).rejects.toThrow("never at the same"));

  test.each([
    ["it is off", { spec: { maintenance: { hashCheck: { enabled: false } } } }],
    ["the release is 3.2", { all: { version: "3.2.21" } }],
    ["releases differ", { members: { b: { version: "3.5.16" } } }],
    ["a member is being defragmented", { record: { defragmenting: { member: "db-b" } } }],
  ])("none are compared when %s", (_, scene) => {
    expect(hashCheckOf(observation())?.members).toHaveLength(3);
    expect(hashCheckOf(observation(scene))).toBeUndefined();
  });
});

describe("suspicion", () => {
  const suspect = (evidence, more = {}) => ({ annotationKeys: { evidence }, ...more });
  const corrupt = (memberID) => [{ memberID, type: "Corrupt" }];
  function suspicions(scene, groups?: string[], conditionsKey = conditionsKeyOf(observation(scene))) {
    const verdict = { conditionsKey, groups: groups?.map((group) => group.split("").map((id) => `db-${id}`)) };
    const { edits = [] } =
      decisions({ ...scene, maintenanceJobs: { verdict } }).find((step) =>
        step.edits?.some(({ patch }) => annotationKeys.evidence in (patch.metadata.annotations ?? {})),
      ) ?? {};
    return Object.fromEntries(
      edits.map(({ object, patch }) => [object.metadata.name, patch.metadata.annotations[annotationKeys.evidence]]),
    );
  }

  test("falls on the minority, on whom the alarm names, or else on all", () => {
    expect(suspicions({}, ["ac", "b"])).toEqual({ "db-b": "Outvoted" });
    expect(suspicions({ alarms: corrupt("c") })).toEqual({ "db-c": "Alarm" });
    expect(Object.values(suspicions({ alarms: corrupt("0") }))).toEqual(["Disputed", "Disputed", "Disputed"]);
    expect(suspicions({ members: { c: { is: "silent" } } }, ["a", "b"])).toEqual({
      "db-a": "Disputed",
      "db-b": "Disputed",
    });
  });

  test("falls on nobody because too few could be compared", () => {
    expect(suspicions({ members: { d: {}, e: {} }, spec: { size: 5 } }, ["ab"])).toEqual({});
  });

  test("in a dispute, the member that a person replaces stops leading before its successor joins", () => {
    const members = {
      a: { annotationKeys: { evidence: "Disputed", replace: "yes" } },
      b: suspect("Disputed"),
      c: null,
    };
    expect(stepsIn({ spec: { size: 2 }, members })[0]).toBe("Corrupt: moveLeader db-a to db-b");
  });

  test("is cleared only by a fresh check that included the member", () => {
    const members = { b: suspect("Outvoted") };
    expect(suspicions({ members }, ["abc"])).toEqual({ "db-b": null });
    expect(suspicions({ members }, ["abc"], "earlier")).toEqual({});
    expect(suspicions({ members })).toEqual({});
    expect(suspicions({ members: { b: suspect("Outvoted", { is: "silent" }) } }, ["ac"])).toEqual({});
    expect(suspicions({ members: { b: suspect("Alarm") }, alarms: corrupt("b") }, ["abc"])).toEqual({});
  });

  const maintenance = { hashCheck: { replace: false } };

  test("takes leadership and clients from a member, unless all are in doubt", () => {
    const steps = (scene) => stepsIn({ ...scene, spec: { maintenance } });
    expect(steps({ members: { a: suspect("Outvoted") } })).toEqual(["Corrupt: moveLeader db-a to db-b"]);
    expect(steps({ members: { b: suspect("Outvoted") } })).toEqual(["Corrupt: patch db-b serving=False"]);
    expect(steps({ members: { b: suspect("Outvoted", { withdrawn: true }) } })).toEqual([]);
    expect(steps({ members: { b: suspect("Outvoted", { withdrawn: true }), c: { is: "silent" } } })).toEqual([]);
    expect(steps({ all: suspect("Disputed") })).toEqual([]);
  });

  test("does not hold up a rollout, which never hands leadership to the suspect", () => {
    const members = { a: { outdated: true }, b: suspect("Outvoted", { withdrawn: true }) };
    expect(stepsIn({ spec: { pod: durable, maintenance }, members })).toEqual(["Updating: moveLeader db-a to db-c"]);
  });

  test("is named in status, also while paused", () => {
    const scene = { spec: { paused: true }, members: { b: suspect("Outvoted") } };
    for (const type of ["Corrupt", "Degraded"]) expect(conditionIn(scene, type)!.message).toContain("db-b differs");
  });

  test.each([
    ["PVC", { pod: durable }, ["pods"]],
    ["Pod", {}, []],
  ])("keeps a removed member's %s", (_, spec, deleted) => {
    const all = decisions({ spec, members: { x: suspect("Outvoted", { stray: true }) } });
    expect(all[0].edits.map(({ patch }) => patch.metadata.labels)).toEqual([
      { app: null, etcd_cluster: null, etcd_node: null, "etcd.database.coreos.com/evidence-of": "db" },
    ]);
    expect(all.flatMap(({ subjects = [] }) => subjects.map(({ resource }) => resource.plural))).toEqual(deleted);
  });
});
