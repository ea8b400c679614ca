import { describe, expect, test } from "vitest";
import { conditionOf } from "../../src/api/kind.ts";
import { forecast } from "../../src/controllers/cluster/forecast.ts";
import { procedures } from "../../src/controllers/cluster/holds.ts";
import { withResumedProcedures } from "../../src/controllers/cluster/procedure-records.ts";
import { annotationKeys } from "../../src/resources/cluster/annotations.ts";
import { backedUpCluster, onClaims, phaseIs, run } from "../simulation/directed.ts";
import { edit, faults } from "../simulation/faults.ts";
import { lifecycleMoves } from "../simulation/lifecycle.ts";
import { randomFrom } from "../simulation/random.ts";
import { inSandbox } from "../simulation/sandbox.ts";
import { Simulation } from "../simulation/simulation.ts";
import { sourceEndpoints, startSource } from "../simulation/source.ts";
import { ago, clusterID, given, steps } from "./given.ts";

const recordOf = ({ cluster }, name) => cluster.status.procedures?.find((record) => record.name === name);
const copyIn = ({ cluster }) => cluster.metadata.annotations[annotationKeys.procedures];
const podUIDs = ({ api }) => api.list("pods", "app=etcd").map(({ metadata }) => metadata.uid);

async function importing() {
  const simulation = new Simulation(randomFrom(1), { ...onClaims, import: { endpoints: sourceEndpoints(3) } });
  simulation.source = startSource(simulation, 3, onClaims.version);
  await run(simulation);
  await run(simulation);
  return simulation;
}

describe("one procedure beside another", () => {
  test("a rollout waits for an import, and the status says so", async () => {
    const simulation = await importing();
    const before = podUIDs(simulation);
    edit(simulation, { tuning: { logLevel: "warn" } });
    await run(simulation);

    expect(podUIDs(simulation)).toEqual(before);
    expect(recordOf(simulation, "MemberChange")).toMatchObject({ phase: "Updating", waitsFor: "Import" });
    expect(conditionOf(simulation.cluster.status, "Waiting")).toMatchObject({ status: "True", reason: "HeldBack" });
  });

  test("an import refuses hibernation, and stops no member", async () => {
    const simulation = await importing();
    const before = podUIDs(simulation);
    edit(simulation, { hibernated: true });
    await run(simulation);

    expect([simulation.cluster.status.state, podUIDs(simulation)]).toEqual(["HibernationRefused", before]);
  });

  test("hibernation takes over from a restore that has stopped nothing, and the restore goes on afterwards", async () => {
    const simulation = await backedUpCluster();
    faults.restore(simulation);
    await run(simulation, phaseIs(simulation, "Seeding"));
    edit(simulation, { hibernated: true });
    await run(simulation);
    expect([podUIDs(simulation), recordOf(simulation, "Rebuild").waitsFor]).toEqual([[], "Hibernation"]);

    edit(simulation, { hibernated: null });
    await run(simulation);
    await run(simulation);
    expect([simulation.served.length, simulation.cluster.status.procedures]).toEqual([2, undefined]);
  });

  test("hibernation waits for a restore that is stopping the old members", async () => {
    const simulation = await backedUpCluster();
    faults.restore(simulation);
    await run(simulation, phaseIs(simulation, "Stopping"));
    edit(simulation, { hibernated: true });
    await simulation.reconcile(false);
    expect(recordOf(simulation, "Hibernation").waitsFor).toBe("Rebuild");

    await run(simulation);
    const { state, rebuilds, conditions } = simulation.cluster.status;
    expect([state, rebuilds[0].failure]).toEqual(["Hibernated", undefined]);
    expect(conditionOf({ conditions }, "Waiting")).toBeUndefined();
  });

  test("a member that a held rollout took out of service gets its clients back", () => {
    const members = { a: { leader: true, outdated: true }, b: { outdated: true, withdrawn: true }, c: {} };
    const spec = { pod: onClaims.pod };
    const { stored } = given({ spec, members });
    const rebuild = { id: "id", cause: "Restore", source: "bucket/key", phase: "Requested" };

    expect(steps({ spec, members })).not.toContain("Updating: patch db-b serving=True");
    expect(steps({ spec, members, stored: { ...stored, rebuild } })).toContain("Updating: patch db-b serving=True");
  });
});

describe("etcd's downgrade mode", () => {
  test.for([
    ["on emptyDirs", {}, { resources: { requests: { cpu: "1" } } }],
    ["on PVCs", onClaims.pod, { persistentVolumeClaimSpec: { storageClassName: "standard" } }],
  ])("is ended for an edit that needs new members %s, and the downgrade follows", async ([, pod, change]) => {
    const simulation = new Simulation(randomFrom(1), { size: 3, version: "3.6.40", pod });
    await run(simulation);
    edit(simulation, { version: "3.5.40" });
    await run(simulation, () => simulation.live.downgradingTo);
    await simulation.reconcile(false);
    edit(simulation, { pod: change });
    for (let runs = 0; runs < 5; runs++) await run(simulation);

    expect(simulation.cluster.status).toMatchObject({ state: "Settled", currentVersion: "3.5.40" });
  });

  test("keeps members from joining even while the change of version waits", () => {
    const member = { version: "3.6.14", downgrade: { enabled: true, storageMinor: 5 } };
    const members = { a: member, b: member, c: { role: "joiner", is: "gated", version: "3.6.14" } };
    const scene = { spec: { version: "3.5.33", pod: onClaims.pod }, members };
    const rebuild = { id: "id", cause: "Restore", source: "bucket/key", phase: "Requested" };

    expect(steps({ ...scene, stored: { ...given(scene).stored, rebuild } }).join()).not.toContain("addMember");
  });

  test("keeps an import from adding members to its source", async () => {
    const spec = { ...onClaims, version: "3.6.40", size: 1, import: { endpoints: sourceEndpoints(3) } };
    const simulation = new Simulation(randomFrom(1), spec);
    simulation.source = startSource(simulation, 3, spec.version);
    await run(simulation);
    simulation.live.downgradingTo = 5;
    edit(simulation, { size: 3 });
    await run(simulation);

    expect([simulation.live.members.length, recordOf(simulation, "Import").waitsFor]).toEqual([4, "DowngradeMode"]);
  });
});

test("a refused edit does not keep a dead member from being replaced", () => {
  const members = { a: {}, b: {}, c: { is: "silent", withdrawn: true, downFor: 3600, age: 3600 } };
  expect(steps({ spec: { version: "3.7.1", pod: onClaims.pod }, members }).join()).toContain("removeMember db-c");
});

describe("the forecast of an edit", () => {
  async function notesFor(simulation, change) {
    edit(simulation, change);
    const read = () => forecast(simulation.api.client(), simulation.cluster, { dbSize: 0, hadAuth: false });
    return (await inSandbox({ simulation }, read)).notes;
  }

  test("says that a change of TLS waits for the rollout window", async () => {
    const maintenance = { rollout: { window: { start: "20:00", end: "20:01" } } };
    expect(await notesFor(await backedUpCluster({ ...onClaims, maintenance }), { TLS: { auto: {} } })).toContain(
      "Changes to the members wait while spec.maintenance.rollout.window is closed.",
    );
  });

  test("says that a restore holds back a smaller size, and not a larger one", async () => {
    const simulation = await backedUpCluster();
    faults.restore(simulation);
    await run(simulation, phaseIs(simulation, "Seeding"));

    expect(await notesFor(simulation, { size: 5 })).toEqual([]);
    expect(await notesFor(simulation, { size: 1 })).toEqual([expect.stringContaining("a restore is preparing")]);
  });
});

describe("a procedure's record", () => {
  test("keeps the time at which its phase began", async () => {
    const simulation = await importing();
    const { since } = recordOf(simulation, "Import");
    await run(simulation);
    expect(recordOf(simulation, "Import")).toEqual({ name: "Import", phase: "Joining", since });
  });

  test("outlasts the loss of the status, and the loss of the annotations", async () => {
    const simulation = await importing();
    const [record, copy] = [recordOf(simulation, "Import"), copyIn(simulation)];

    lifecycleMoves["lose the status"](simulation);
    await run(simulation);
    expect(recordOf(simulation, "Import")).toEqual(record);

    simulation.api.patch("etcdclusters", "db", { metadata: { annotations: { [annotationKeys.procedures]: null } } });
    await run(simulation);
    expect([recordOf(simulation, "Import"), copyIn(simulation)]).toEqual([record, copy]);
  });

  test("of a restore is not copied, so that an old copy of the object cannot restore again", async () => {
    const simulation = await backedUpCluster();
    faults.restore(simulation);
    await run(simulation, phaseIs(simulation, "Opening"));
    expect([recordOf(simulation, "Rebuild").name, copyIn(simulation)]).toEqual(["Rebuild", undefined]);
  });

  const since = ago(60);
  const withCopy = (records, status?) => ({
    metadata: { annotations: { [annotationKeys.procedures]: JSON.stringify({ clusterID, records }) } },
    status,
  });

  test.for([
    ["Import", "RemovingSource", undefined, { import: { joined: true, removed: [] } }],
    ["Handover", "HandingOver", "ns/next", { import: { successor: "ns/next" } }],
    ["TLSChange", "ClientOverlap", "auto/auto", { tlsChange: { stage: "ClientOverlap", to: "auto/auto", since } }],
    ["Defragmentation", "Defragmenting", "db-b", { maintenance: { defragmenting: { member: "db-b", since } } }],
  ])("of %s is put back into a lost status", ([name, phase, subject, expected]) => {
    const cluster = withCopy([{ name, phase, subject, since }]);
    expect(withResumedProcedures(cluster, clusterID).status).toMatchObject(expected);
  });

  test("is not taken from the annotation for other data, over a status, or if it is damaged", () => {
    const records = [{ name: "Import", phase: "Joining", since }];
    const damaged = { metadata: { annotations: { [annotationKeys.procedures]: "{" } } };

    expect(withResumedProcedures(withCopy(records), "another").status).toBeUndefined();
    expect(withResumedProcedures(withCopy(records, { clusterID }), clusterID).status).toEqual({ clusterID });
    expect(withResumedProcedures(damaged, clusterID).status).toBeUndefined();
  });
});

test("no two procedures have the same name", () => {
  expect(new Set(procedures.map(({ name }) => name)).size).toBe(procedures.length);
});
