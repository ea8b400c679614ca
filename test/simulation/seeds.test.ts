// A rebuild restores all members at once, and falls back to a single seed where that does not work.
import { expect, test } from "vitest";
import { seedNamesOf } from "../../src/api/rebuild.ts";
import { ApiError } from "../../src/runtime/kube/errors.ts";
import { backedUpCluster, onClaims, phaseIs, run } from "./directed.ts";
import { faults } from "./faults.ts";
import { followAdvice } from "./advice.ts";
import { lifecycleMoves } from "./lifecycle.ts";
import { randomFrom } from "./random.ts";
import { Simulation } from "./simulation.ts";

const seedsOf = ({ api, cluster }) =>
  seedNamesOf(cluster.status.rebuild ?? {}).flatMap((name) => api.get("pods", name) ?? []);

async function restoreUntil(simulation, condition) {
  simulation.steps.length = 0;
  faults.restore(simulation);
  await run(simulation, condition);
}

/** Checks that the cluster is whole and has the backup's data, and resolves to the record of the restore. */
async function outcome(simulation) {
  for (let times = 0; times < 4; times++) await run(simulation);
  const { api, cluster, live, backup } = simulation;
  const claims = api
    .list("persistentvolumeclaims")
    .filter(({ metadata }) => !metadata.annotations["etcd.database.coreos.com/retired"]);
  expect(api.list("etcdrestores")[0].status.phase).toBe("Succeeded");
  expect(live.origin).toBe("snapshot");
  expect(live.writes.slice(0, backup.length)).toEqual(backup);
  expect([cluster.status.readyMembers, api.list("pods").length, claims.length, api.list("secrets").length]).toEqual([
    3, 3, 3, 0,
  ]);
  for (const { name, peerURL } of live.members) expect(peerURL).toBe(`http://${name}.db.ns.svc:2380`);
  return cluster.status.rebuilds.at(-1);
}

const withPod = (pod) => ({ ...onClaims, pod: { ...onClaims.pod, ...pod } });

const avoiding = (labelSelector) => ({
  affinity: {
    podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ labelSelector, topologyKey: "rack" }] },
  },
});

test("all members are restored together, on different nodes, and none joins later", async () => {
  const simulation = await backedUpCluster(withPod({ antiAffinity: true }));
  await restoreUntil(simulation, phaseIs(simulation, "Stopping"));
  expect(new Set(seedsOf(simulation).map(({ spec }) => spec.nodeName)).size).toBe(3);

  expect(await outcome(simulation)).not.toHaveProperty("singleSeed");
  expect(simulation.steps.map(({ kind }) => kind)).not.toContain("addMember");
});

test("the user's rule that keeps members apart keeps the seeds apart, and does not repel them from old members", async () => {
  const matchExpressions = [{ key: "etcd_cluster", operator: "In", values: ["db"] }];
  const simulation = await backedUpCluster(withPod(avoiding({ matchExpressions })));
  await restoreUntil(simulation, phaseIs(simulation, "Stopping"));

  const [{ metadata, spec }] = seedsOf(simulation);
  const matchLabels = { "etcd.database.coreos.com/seed-group": metadata.name };
  expect(spec.affinity).toEqual(avoiding({ matchLabels }).affinity);
  expect(seedsOf(simulation).map((pod) => pod.metadata.labels)).toMatchObject([matchLabels, matchLabels, matchLabels]);
});

test.each([
  [{ ...onClaims, version: "3.4.40" }, "older than etcd 3.5"],
  [withPod({ persistentVolumeClaimSpec: { storageClassName: "hand-made" } }), "provisioned dynamically"],
  [withPod(avoiding({ matchLabels: { app: "postgres" } })), "Pods other than their peers"],
])("the spec %j gets a single seed", async (spec, why) => {
  const simulation = await backedUpCluster(spec);
  faults.restore(simulation);
  expect((await outcome(simulation)).singleSeed).toContain(why);
});

test("a large database gets a single seed", async () => {
  const simulation = await backedUpCluster({ ...onClaims, maintenance: { defragmentation: { enabled: false } } });
  for (const { disk } of simulation.etcd.processes) disk.data.fragmentation = 300e6;
  faults.restore(simulation);
  expect((await outcome(simulation)).singleSeed).toContain("larger than 256 MiB");
});

test("a seed on a dead node holds the restore up for only 20 seconds", async () => {
  const simulation = await backedUpCluster();
  await restoreUntil(simulation, () => seedsOf(simulation)[0]?.spec.nodeName);
  const [dead] = seedsOf(simulation);
  simulation.nodes.states[dead.spec.nodeName] = "off";
  await run(simulation, () => simulation.cluster.status.rebuild.singleSeed);

  expect(simulation.cluster.status.rebuild.singleSeed).toBe(`${dead.metadata.name} did not start in time`);
  simulation.nodes.states[dead.spec.nodeName] = "up";
  await outcome(simulation);
});

function limit({ api }, limited, room, applies) {
  const [create, most] = [api.create.bind(api), api.list(limited).length + room];
  api.create = (plural, body) => {
    if (plural === limited && applies() && api.list(plural).length >= most)
      throw new ApiError(403, "Forbidden", "exceeded quota: small");
    return create(plural, body);
  };
}

test("seeds that leave no room for their WALs' PVCs give way to a single seed", async () => {
  const simulation = await backedUpCluster(withPod({ walPersistentVolumeClaimSpec: { resources: {} } }));
  limit(simulation, "persistentvolumeclaims", 3, () => simulation.cluster.status.rebuild);
  await restoreUntil(simulation, () => simulation.cluster.status.rebuilds);
  expect(simulation.cluster.status.rebuilds).toEqual([
    expect.objectContaining({ singleSeed: expect.stringContaining("-wal"), revision: expect.any(Number) }),
  ]);
});

test("a restore whose seeds lose quorum as they open succeeds only once the cluster serves", async () => {
  const simulation = await backedUpCluster({ ...onClaims, pod: {}, recovery: { policy: "Manual" } });
  await restoreUntil(simulation, phaseIs(simulation, "Opening"));
  for (const { metadata } of seedsOf(simulation).slice(1)) simulation.api.remove("pods", metadata.name);
  await run(simulation);
  const restore = () => simulation.api.list("etcdrestores")[0].status;
  expect(restore()).toMatchObject({ phase: "Opening" });
  expect(simulation.cluster.status.reason).toContain("are lost and quorum cannot return");
  expect(simulation.steps.find(({ events }) => events?.includes("Restored")).message).toContain("lost quorum");

  followAdvice(simulation);
  await run(simulation);
  expect(restore()).toMatchObject({ phase: "Succeeded" });
});

test("a fallback deletes the Pod that served a retired PVC to the earlier seeds", async () => {
  const simulation = await backedUpCluster();
  const { api } = simulation;
  for (const { name } of simulation.live.members.slice(1))
    for (const plural of ["persistentvolumeclaims", "pods"]) api.delete(plural, name);
  await run(simulation, phaseIs(simulation, "Opening"));
  faults["delete the seeds"](simulation);
  const servers = () =>
    api.list("pods").filter(({ metadata }) => metadata.name.includes("-lend-") && !metadata.deletionTimestamp);
  await run(simulation, () => servers().length > 0);
  const [earlier] = servers();

  expect(faults["send one seed other data"](simulation)).toBeTruthy();
  await run(simulation, () => servers().some((pod) => pod.metadata.name !== earlier.metadata.name));
  expect(simulation.cluster.status.rebuild.singleSeed).toBeDefined();
  expect(servers().map(({ metadata }) => metadata.name)).toEqual([expect.not.stringContaining(earlier.metadata.name)]);
});

test.each(["pods", "persistentvolumeclaims"])("a quota with room for one more of its %s is enough", async (limited) => {
  const simulation = await backedUpCluster();
  limit(simulation, limited, 1, () => simulation.cluster.status.rebuild);
  faults.restore(simulation);
  expect((await outcome(simulation)).singleSeed).toContain("exceeded quota: small");
});

test("seeds that received different data never serve together", async () => {
  const simulation = await backedUpCluster();
  await restoreUntil(simulation, () => seedsOf(simulation)[1]?.status?.podIP);
  expect(faults["send one seed other data"](simulation)).toBeTruthy();
  expect((await outcome(simulation)).singleSeed).toContain("not all restored from the same data");
});

test.each([
  ["Seeding", 1, ["Restore"]],
  ["Stopping", 1, ["Restore"]],
  ["Stopping", 2, ["Restore"]],
  ["Opening", 1, ["Restore"]],
  ["Opening", 2, ["LostQuorum", "Restore"]],
])("a restore in the phase %s outlasts the loss of %i of its seeds", async (phase, lost, causes) => {
  const simulation = await backedUpCluster();
  await restoreUntil(
    simulation,
    () => phaseIs(simulation, phase)() && seedsOf(simulation)[0]?.status?.phase === "Running",
  );
  for (const { metadata } of seedsOf(simulation).slice(0, lost))
    for (const plural of ["persistentvolumeclaims", "pods"]) simulation.api.delete(plural, metadata.name);
  simulation.advance(1, 500);

  await outcome(simulation);
  expect(simulation.cluster.status.rebuilds.map(({ cause }) => cause)).toEqual(causes);
});

const tokenOf = ({ spec }) => spec.initContainers.flatMap(({ command }) => command).find((word) => /token/.test(word));

test("seeds whose Pods are all created again form another etcd cluster than the earlier Pods", async () => {
  const simulation = await backedUpCluster({ ...onClaims, pod: {} });
  const haveAllPods = () => seedsOf(simulation).length === 3;
  await restoreUntil(simulation, haveAllPods);
  const earlier = seedsOf(simulation);
  for (const { metadata } of earlier) simulation.api.remove("pods", metadata.name);

  await run(simulation, haveAllPods);

  expect(
    Map.groupBy([...earlier, ...seedsOf(simulation)], tokenOf)
      .values()
      .map(({ length }) => length)
      .toArray(),
  ).toEqual([3, 3]);
});

test("a seed that loses its Pod after the version was lowered does not start on the newer release's data", async () => {
  // The backup is the empty one that every simulation begins with, which any release can read.
  const simulation = new Simulation(randomFrom(1), { ...onClaims, size: 1, version: "3.6.40" });
  await run(simulation);
  const { api, etcd } = simulation;
  await restoreUntil(simulation, () => etcd.processes.size === 2);
  api.patch("etcdclusters", "db", { spec: { version: "3.5.40" } });
  api.remove("pods", seedsOf(simulation)[0].metadata.name);

  await run(simulation);

  expect(api.list("etcdrestores")[0].status.phase).toBe("Succeeded");
  expect([...etcd.processes].map(({ version }) => version)).toEqual(["3.5.40"]);
});

test("a cluster that lost its restored members and its status goes back to its retired PVCs as the manual says", async () => {
  const simulation = await backedUpCluster();
  const { api, live } = simulation;
  await restoreUntil(simulation, () => false);
  for (const { metadata } of api.list("pods"))
    for (const kind of ["pods", "persistentvolumeclaims"]) api.remove(kind, metadata.name);
  lifecycleMoves["lose the status"](simulation);
  await run(simulation);
  expect(simulation.cluster.status.state).toBe("WaitingForClaims");

  const without = (key) => ({ metadata: { annotations: { [`etcd.database.coreos.com/${key}`]: null } } });
  for (const { metadata } of api.list("persistentvolumeclaims"))
    api.patch("persistentvolumeclaims", metadata.name, without("retired"));
  api.patch("etcdclusters", "db", without("formed"));
  simulation.clients.giveUp();
  await run(simulation);

  expect(simulation.cluster.status).toMatchObject({ clusterID: live.id, size: 3, members: { ready: { length: 3 } } });
});
