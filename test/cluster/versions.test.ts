// Moving between minor versions of etcd, and checking a new image before a member is stopped for it.
import { describe, expect, test } from "vitest";
import { targetOf } from "../../src/controllers/cluster/rules/edits/version.ts";
import { plan } from "../../src/controllers/cluster/plan.ts";
import { knownFaultOf } from "../../src/etcd/versions.ts";
import { faults } from "../simulation/faults.ts";
import { randomFrom } from "../simulation/random.ts";
import { Simulation } from "../simulation/simulation.ts";
import { decisions, durable, given, steps } from "./given.ts";

const on36 = (enabled, storageMinor) => ({ version: "3.6.14", downgrade: { enabled, storageMinor } });
const three = (member, others = {}) => ({ a: member, b: member, c: member, ...others });
const withoutImageChecks = (scene) => steps(scene).filter((step) => !step.includes("-image-"));

describe("a downgrade", () => {
  const spec = { version: "3.5.33", pod: durable };
  const [enable, cancel] = ["Updating: enableDowngrade", "Updating: cancelDowngrade"];

  test.for([
    ["is enabled first", three(on36(false, 6)), [enable]],
    ["is not enabled while a member is down", three(on36(false, 6), { c: { version: "3.6.14", is: "silent" } }), []],
    ["restarts nobody until every member has converted its data", three(on36(true, 5), { c: on36(true, 6) }), []],
    ["then begins with a follower", three(on36(true, 5)), ["Updating: patch db-b serving=False"]],
    [
      "is cancelled when a member fails before it has begun",
      three(on36(true, 5), { c: { version: "3.6.14", is: "silent" } }),
      [cancel],
    ],
  ])("%s", ([, members, expected]) => {
    expect(withoutImageChecks({ spec, members })).toEqual(expected);
  });

  test("is cancelled once one member holds the cluster version down, and goes on", () => {
    const members = three(on36(true, 5), { b: { version: "3.5.33" } });
    expect(withoutImageChecks({ spec, members })).toEqual([cancel, "Updating: patch db-c serving=False"]);
  });

  test("is cancelled when the version is changed back", () => {
    expect(steps({ spec: { ...spec, version: "3.6.14" }, members: three(on36(true, 5)) })).toEqual([cancel]);
  });

  test("adds no member while it is enabled", () => {
    const members = three(on36(true, 5), { d: { role: "joiner", is: "gated", version: "3.6.14" } });
    expect(steps({ spec: { version: "3.6.14", size: 4 }, members })).toEqual([cancel]);
  });

  test("first gives a Pod the variable names that both releases read", () => {
    const etcdEnv = [{ name: "ETCD_CORRUPT_CHECK_TIME", value: "1h" }];
    const state = given({
      spec: { version: "3.5.33", pod: { etcdEnv } },
      members: three({ ...on36(false, 6), env: etcdEnv }),
    });
    expect(state.target).toMatchObject({ version: "3.6.14", next: "3.5.33" });
    expect(state.voters.map(({ needs }) => needs)).toEqual(["replace", "replace", "replace"]);
  });
});

test("an upgrade to 3.6 is refused while the v2 store holds keys", () => {
  const state = given({ spec: { version: "3.6.14" }, members: three({ version: "3.5.33" }) });
  expect(targetOf(state.spec, { ...state.record, v2Keys: true }, []).refusal).toContain("v2 keys");
});

test("the operator's default release is for new clusters only", () => {
  const readings = { images: { etcdVersion: "3.6.14" } };
  expect([given({ readings }), given({ readings, members: three({}) })].map(({ target }) => target.version)).toEqual([
    "3.6.14",
    "3.5.30",
  ]);
});

test.for([
  { size: 1, pod: {} },
  { size: 3, pod: {} },
  { size: 3, pod: { persistentVolumeClaimSpec: { resources: {} } } },
])("%j goes from 3.5 to 3.7 and back with the same members", async (spec) => {
  const simulation = new Simulation(randomFrom(1), { ...spec, version: "3.5.40" });
  for (const version of ["3.5.40", "3.6.40", "3.7.40", "3.6.40", "3.5.40"]) {
    simulation.api.patch("etcdclusters", "db", { spec: { version } });
    for (let round = 0; round < 70; round++) {
      await simulation.reconcile(false);
      simulation.advance(1, 500);
    }
    expect(simulation.cluster.status).toMatchObject({ state: "Settled", currentVersion: version });
  }
  expect(simulation.steps.filter(({ kind }) => kind === "addMember")).toEqual([]);
});

describe("a new image", () => {
  test("that cannot be pulled stops no member", async () => {
    const simulation = new Simulation(randomFrom(1), { size: 1, version: "3.5.40", pod: {} });
    for (let round = 0; round < 60; round++) {
      if (round === 30) faults["name a missing image"](simulation);
      await simulation.reconcile(false);
      simulation.advance(1, 500);
    }
    expect(simulation.cluster.status).toMatchObject({ state: "ImagePullFailed", readyMembers: 1 });
  });

  const scene = { spec: { version: "3.5.33", size: 1 }, members: { a: {} } };

  test.for([
    [{ waiting: { reason: "ContainerCreating" } }, "wait"],
    [{ terminated: { exitCode: 128, reason: "StartError" } }, "wait"],
    [{ terminated: { exitCode: 0 } }, "patch"],
  ])("whose check is %j leads to a %s", ([state, kind]) => {
    const [{ object }] = decisions(scene)[0].subjects;
    const sentinels = [{ ...object, status: { containerStatuses: [{ name: "image-check", state }] } }];
    const planned = plan(given({ ...scene, readings: { sentinels } })).filter(({ reason }) => reason !== "Preparing");
    expect(planned.map((decision) => decision.kind)).toEqual([kind]);
  });
});

test.for([
  ["3.3.15", "3.4"],
  ["3.5.2", "3.5.33"],
  ["3.5.30", "3.5.33"],
  ["3.6.4", "3.6.14"],
  ["3.5.33", undefined],
  ["3.7.1", undefined],
  ["3.8.0", undefined],
])("the known faults of %s are fixed in %s", ([version, fixedIn]) => {
  expect(knownFaultOf(version)?.fixedIn).toBe(fixedIn);
});
