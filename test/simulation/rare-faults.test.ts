// Faults that are too rare to leave to chance.
import { expect, test } from "vitest";
import { summarize } from "../cluster/summarize.ts";
import { backedUpCluster, onClaims, phaseIs, run } from "./directed.ts";
import { faults } from "./faults.ts";
import { followAdvice } from "./advice.ts";
import { lifecycleMoves } from "./lifecycle.ts";
import { randomFrom } from "./random.ts";
import { Simulation } from "./simulation.ts";
import { sourceEndpoints, startSource } from "./source.ts";

async function resizeWhile(isMisled, size) {
  const simulation = new Simulation(randomFrom(1), { size: 3, version: "3.5.40", pod: {} });
  await run(simulation);
  for (const process of simulation.etcd.processes) process.misled = isMisled(process.disk.data.member, simulation.live);
  simulation.api.patch("etcdclusters", "db", { spec: { size } });
  await run(simulation);
  return { voters: simulation.etcd.voters(simulation.live).length, status: JSON.stringify(simulation.cluster.status) };
}

test.each([2, 4])("a leader that counts sound peers as inactive does not stop a resize to %i", async (size) => {
  expect((await resizeWhile((member, { leader }) => member === leader, size)).voters).toBe(size);
});

test("when every member counts healthy peers as inactive, the status says where to look", async () => {
  expect(await resizeWhile(() => true, 4)).toEqual({
    voters: 3,
    status: expect.stringContaining("in the members' logs"),
  });
});

test.each([undefined, { resources: {} }])(
  "a seed on the PVC %j that is damaged after it was verified is replaced by following the advice in status",
  async (persistentVolumeClaimSpec) => {
    const simulation = new Simulation(randomFrom(1), {
      size: 1,
      version: "3.5.40",
      pod: { persistentVolumeClaimSpec },
    });
    await run(simulation);
    faults["take a backup"](simulation);
    faults.restore(simulation);
    await run(simulation, () => simulation.cluster.status.rebuild?.phase === "Opening");
    for (const sandbox of simulation.nodes.sandboxes.values()) simulation.nodes.corrupt(sandbox);
    await run(simulation);
    expect(simulation.cluster.status.reason).toContain(
      `delete -n ns ${persistentVolumeClaimSpec ? "pvc,pod" : "pod"} db-`,
    );

    followAdvice(simulation);
    await run(simulation);
    expect(simulation.cluster.status.rebuild).toBeUndefined();
    expect(simulation.served).toHaveLength(2);
    expect(simulation.live.writes.slice(0, simulation.backup.length)).toEqual(simulation.backup);
  },
);

test("before 3.4, a second member that starts and is lost while the operator is away is recovered from", async () => {
  const simulation = new Simulation(randomFrom(1), { size: 1, version: "3.3.1", pod: {} });
  await run(simulation);
  simulation.api.patch("etcdclusters", "db", { spec: { size: 2 } });
  await run(simulation, () => summarize(simulation.steps.at(-1)).endsWith("gate=lookup"));
  simulation.advance(1, 500);
  const [first, second] = simulation.live.members;
  expect([first.name, second.name]).not.toContain("");
  const written = [...simulation.live.writes];

  simulation.api.delete("pods", second.name);
  simulation.advance(1, 500);
  await run(simulation);
  expect(simulation.cluster.status).toMatchObject({ readyMembers: 2, rebuilds: [{ cause: "LostQuorum" }] });
  expect(simulation.live.writes.slice(0, written.length)).toEqual(written);
});

const restoreStatus = ({ api }) => api.list("etcdrestores")[0].status;

test("a restore that has stopped the old members goes on when it and its seed are deleted", async () => {
  const simulation = await backedUpCluster();
  faults.restore(simulation);
  await run(simulation, phaseIs(simulation, "Opening"));

  faults["delete the seeds"](simulation);
  await run(simulation, phaseIs(simulation, "Requested"));
  faults["delete the EtcdRestores"](simulation);
  await run(simulation);

  expect(simulation.cluster.status.rebuilds).toEqual([expect.not.objectContaining({ failure: expect.anything() })]);
  expect(simulation.live.writes.slice(0, simulation.backup.length)).toEqual(simulation.backup);
  expect(simulation.served).toHaveLength(2);
});

test("a recovery whose seed is lost after the switch reads the survivor's retired PVC", async () => {
  const simulation = await backedUpCluster();
  const written = [...simulation.live.writes];
  for (const { name } of simulation.live.members.slice(1))
    for (const plural of ["persistentvolumeclaims", "pods"]) simulation.api.delete(plural, name);
  await run(simulation, phaseIs(simulation, "Opening"));

  faults["delete the seeds"](simulation);
  await run(simulation);
  await run(simulation);

  expect(simulation.cluster.status.readyMembers).toBe(3);
  expect(simulation.live.writes.slice(0, written.length)).toEqual(written);
  expect(simulation.api.list("pods")).toHaveLength(3);
});

test("when every member is lost after a restore, the status offers the retired PVCs", async () => {
  const simulation = await backedUpCluster({ ...onClaims, size: 1 });
  const written = [...simulation.live.writes];
  faults.restore(simulation);
  await run(simulation);
  faults["delete a claim and its Pod"](simulation);
  await run(simulation);
  expect(simulation.cluster.status.reason).toContain("hold the data from before the last rebuild");

  followAdvice(simulation);
  await run(simulation);

  expect(simulation.live.writes.slice(0, written.length)).toEqual(written);
  expect(simulation.served).toHaveLength(3);
});

test.each([1, 3])("with the WALs of all %i members damaged, recovery reads the best database file", async (size) => {
  const simulation = await backedUpCluster({ ...onClaims, size });
  const written = [...simulation.live.writes];
  const [first] = simulation.etcd.processes;
  faults["damage every WAL"](simulation);
  first.disk.corrupt = size > 1;
  await run(simulation);
  expect(simulation.cluster.status.rebuild ?? simulation.cluster.status.rebuilds).toBeUndefined();

  followAdvice(simulation);
  await run(simulation);
  await run(simulation);

  expect(simulation.cluster.status.readyMembers).toBe(size);
  expect(simulation.live.writes.slice(0, written.length)).toEqual(written);
});

test("a finalizer on a member's Pod does not hold up a restore", async () => {
  const simulation = await backedUpCluster();
  faults["add a finalizer"](simulation);
  faults.restore(simulation);
  await run(simulation);

  expect(restoreStatus(simulation).succeeded).toBe(true);
});

test.each(["off", "cutOff"])(
  "a restore removes a member whose node is %s before it stops the others",
  async (state) => {
    const simulation = await backedUpCluster();
    const [old, { name, node }] = [simulation.live, simulation.cluster.status.roster[0]];
    simulation.nodes.states[node] = state;
    faults.restore(simulation);
    for (let runs = 0; runs < 3; runs++) await run(simulation, phaseIs(simulation, "Stopping"));
    expect(old.members.map((member) => member.name)).not.toContain(name);
    expect(simulation.etcd.hasQuorum(old)).toBe(true);

    await run(simulation);

    expect(restoreStatus(simulation).succeeded).toBe(true);
  },
);

test("a cluster heals while its restore waits for a seed that gets nowhere", async () => {
  const simulation = await backedUpCluster({ ...onClaims, version: "3.4.40" });
  faults.restore(simulation);
  await run(simulation, () => simulation.api.get("pods", simulation.cluster.status.rebuild?.seed?.name)?.spec.nodeName);
  const seed = simulation.api.get("pods", simulation.cluster.status.rebuild.seed.name);
  simulation.nodes.states[seed.spec.nodeName] = "off";
  const { name } = simulation.live.members[0];

  for (const plural of ["persistentvolumeclaims", "pods"]) simulation.api.delete(plural, name);
  await run(simulation);

  expect(simulation.cluster.status).toMatchObject({ readyMembers: 3, rebuild: { phase: "Seeding" } });
  expect(simulation.cluster.status.members.ready).not.toContain(name);
});

test("a restore that waited 90 days for a paused cluster runs only once it is confirmed", async () => {
  const simulation = await backedUpCluster();
  faults.pause(simulation);
  const name = faults.restore(simulation);
  await run(simulation);
  simulation.now += 90 * 86_400_000;
  faults.mend(simulation);
  await run(simulation);
  expect([restoreStatus(simulation).phase, simulation.served.length]).toEqual(["Refused", 1]);

  const { uid } = simulation.api.get("etcdrestores", name).metadata;
  simulation.api.patch("etcdrestores", name, {
    metadata: { annotations: { "etcd.database.coreos.com/confirm": uid } },
  });
  await run(simulation);

  expect([restoreStatus(simulation).phase, simulation.served.length]).toEqual(["Succeeded", 2]);
});

test.each([
  ["etcdserver: something new", false],
  ["etcdserver: request timed out", true],
])("a membership change that keeps failing with %j makes the cluster Degraded", async (message, isQuietAtFirst) => {
  const simulation = await backedUpCluster();
  const admin = simulation.etcd.admin.bind(simulation.etcd);
  simulation.etcd.admin = (write) => ({ ...admin(write), add: () => Promise.reject(new Error(message)) });
  simulation.api.patch("etcdclusters", "db", { spec: { size: 4 } });
  const degraded = () => simulation.cluster.status.conditions.find(({ type }) => type === "Degraded");

  const start = simulation.now;
  await run(simulation, () => degraded().status === "True");
  expect(simulation.now - start > 15_000).toBe(isQuietAtFirst);
  await run(simulation);

  expect(degraded()).toMatchObject({ reason: "EtcdRefused", message: expect.stringContaining(message) });
});

test("a restore whose cluster was paused for 90 days after it had begun is given up", async () => {
  const simulation = await backedUpCluster();
  faults.restore(simulation);
  await run(simulation, phaseIs(simulation, "Seeding"));
  faults.pause(simulation);
  await run(simulation);

  simulation.now += 90 * 86_400_000;
  faults.mend(simulation);
  await run(simulation);

  expect([restoreStatus(simulation).phase, simulation.served.length]).toEqual(["Failed", 1]);
});

test("a cluster that has been settled for a month is restored at the first attempt", async () => {
  const simulation = await backedUpCluster();
  simulation.now += 30 * 24 * 3_600_000;
  await run(simulation);
  faults.restore(simulation);
  await run(simulation);
  expect(restoreStatus(simulation).phase).toBe("Succeeded");
});

test("a restore that no cluster controller took up for a day is abandoned", async () => {
  const simulation = await backedUpCluster();
  faults.restore(simulation);
  await run(simulation, phaseIs(simulation, "Seeding"));
  const { status } = simulation.cluster;
  const rebuild = { ...status.rebuild, phase: "Requested", seed: undefined };
  simulation.api.put("etcdclusters", { ...simulation.cluster, status: { ...status, rebuild } });
  simulation.now += 24 * 3_600_000;
  await run(simulation);
  expect(restoreStatus(simulation)).toMatchObject({
    phase: "Failed",
    reason: expect.stringContaining("no longer be wanted"),
  });
});

test("a restore is not stale because the cluster's last change was long before it", async () => {
  const simulation = await backedUpCluster();
  faults.restore(simulation);
  await run(simulation, () => simulation.cluster.status.rebuild?.seed);
  const { status } = simulation.cluster;
  const conditions = status.conditions.map((condition) => ({ ...condition, lastUpdateTime: "2029-01-01T00:00:00Z" }));
  simulation.api.patch("etcdclusters", "db", { status: { conditions } }, "status");
  simulation.now += 660_000;

  await simulation.reconcile(false);

  expect(simulation.cluster.status.rebuild.failure ?? "").not.toContain("may no longer be wanted");
});

test("an import that has lost all trace of its learner backs out only when the source is back", async () => {
  const spec = { size: 3, version: "3.5.40", pod: {}, import: { endpoints: sourceEndpoints(1) } };
  const simulation = new Simulation(randomFrom(1), spec);
  const [old] = (simulation.source = startSource(simulation, 1, spec.version));
  const { api, etcd, live } = simulation;
  await run(simulation, () => live.members.length > 1);
  etcd.processes.delete(old);
  for (const { metadata } of api.list("pods")) api.remove("pods", metadata.name);
  lifecycleMoves["lose the status"](simulation);
  lifecycleMoves["delete the EtcdCluster"](simulation);

  await run(simulation);
  expect(simulation.cluster.metadata.finalizers).toHaveLength(1);

  etcd.processes.add(old);
  await run(simulation);
  expect([simulation.cluster.metadata.finalizers, live.members.map(({ name }) => name)]).toEqual([[], ["old-0"]]);
});

test("a second member of etcd 3.3 starts, although the StorageClass changes just as it is added", async () => {
  const simulation = await backedUpCluster({ ...onClaims, size: 1, version: "3.3.40" });
  const { api, etcd, live } = simulation;
  api.patch("etcdclusters", "db", { spec: { size: 2 } });
  await run(simulation, () => live.members.length === 2);
  api.patch("etcdclusters", "db", { spec: { pod: { persistentVolumeClaimSpec: { storageClassName: "other" } } } });

  await run(simulation, () => etcd.hasQuorum(live, true));

  expect(etcd.hasQuorum(live, true)).toBe(true);
});

test("the last member of an older version stays while another is about to restart with that version", async () => {
  const simulation = await backedUpCluster({ size: 5, version: "3.6.40", pod: {} });
  const { api, etcd, nodes, live } = simulation;
  const older = () => api.list("pods", "app=etcd").filter(({ spec }) => spec.containers[0].image.endsWith("3.5.40"));
  api.patch("etcdclusters", "db", { spec: { version: "3.5.40" } });
  while (older().length < 2) {
    simulation.advance(1, 500);
    await simulation.reconcile(false);
  }
  const done = [...etcd.processes].find(({ version }) => version === "3.5.40");
  nodes.stop(nodes.sandboxes.get(api.get("pods", done.name).metadata.uid), 137);
  api.remove("pods", done.name);

  for (let pass = 0; pass < 5; pass++) await simulation.reconcile(false);
  expect(live.members).toHaveLength(5);

  await run(simulation);
  expect(live.members.map(({ name }) => name)).not.toContain(done.name);
});
