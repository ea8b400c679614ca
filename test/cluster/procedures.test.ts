import { describe, expect, test } from "vitest";
import { conditionOf } from "../../src/api/kind.ts";
import { procedures } from "../../src/controllers/cluster/holds.ts";
import { withResumedProcedures } from "../../src/controllers/cluster/procedure-records.ts";
import { annotationKeys } from "../../src/resources/cluster/annotations.ts";
import { backedUpCluster, onClaims, phaseIs, run } from "../simulation/directed.ts";
import { edit, faults } from "../simulation/faults.ts";
import { randomFrom } from "../simulation/random.ts";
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

    faults["lose the status"](simulation);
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
