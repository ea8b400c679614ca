// Faults that are too rare to leave to chance.
import { expect, test } from "vitest";
import { faults, followAdvice } from "./faults.ts";
import { randomFrom } from "./random.ts";
import { World } from "./simulation.ts";

async function run(world, until = () => false) {
  for (let round = 0; round < 60 && !until(); round++) {
    await world.reconcile(false);
    world.advance(1, 500);
  }
}

async function resizeWhile(isMisled, size) {
  const world = new World(randomFrom(1), { size: 3, version: "3.5.1", pod: {} });
  await run(world);
  for (const process of world.etcd.processes) process.misled = isMisled(process.disk.data.member, world.live);
  world.api.patch("etcdclusters", "db", { spec: { size } });
  await run(world);
  return { voters: world.etcd.voters(world.live).length, status: JSON.stringify(world.cluster.status) };
}

test.each([2, 4])("a leader that counts sound peers as inactive does not stop a resize to %i", async (size) => {
  expect((await resizeWhile((member, { leader }) => member === leader, size)).voters).toBe(size);
});

test("when every member does, status says where to look", async () => {
  expect(await resizeWhile(() => true, 4)).toEqual({
    voters: 3,
    status: expect.stringContaining("in the members' logs"),
  });
});

test.each([undefined, { resources: {} }])(
  "a seed on the claim %j that is damaged after it was verified is replaced by following the advice in status",
  async (persistentVolumeClaimSpec) => {
    const world = new World(randomFrom(1), { size: 1, version: "3.5.1", pod: { persistentVolumeClaimSpec } });
    await run(world);
    faults["take a backup"](world);
    faults.restore(world);
    await run(world, () => world.cluster.status.rebuild?.phase === "Opening");
    for (const sandbox of world.nodes.sandboxes.values()) world.nodes.corrupt(sandbox);
    await run(world);
    expect(world.cluster.status.reason).toContain(`delete -n ns ${persistentVolumeClaimSpec ? "pvc,pod" : "pod"} db-`);

    followAdvice(world);
    await run(world);
    expect(world.cluster.status.rebuild).toBeUndefined();
    expect(world.served).toHaveLength(2);
    expect(world.live.writes.slice(0, world.backup.length)).toEqual(world.backup);
  },
);

test("before 3.4, a second member that starts and is lost while the operator is away is recovered from", async () => {
  const world = new World(randomFrom(1), { size: 1, version: "3.3.1", pod: {} });
  await run(world);
  world.api.patch("etcdclusters", "db", { spec: { size: 2 } });
  await run(world, () => /let \S+ start$/.test(world.diary.at(-1)));
  world.advance(1, 500);
  const [first, second] = world.live.members;
  expect([first.name, second.name]).not.toContain("");
  const written = [...world.live.writes];

  world.api.delete("pods", second.name);
  world.advance(1, 500);
  await run(world);
  expect(world.cluster.status).toMatchObject({ readyMembers: 2, rebuilds: [{ cause: "LostQuorum" }] });
  expect(world.live.writes.slice(0, written.length)).toEqual(written);
});

const onClaims = { size: 3, version: "3.5.1", pod: { persistentVolumeClaimSpec: { resources: {} } } };

async function backedUpCluster(spec = onClaims) {
  const world = new World(randomFrom(1), spec);
  await run(world);
  faults["take a backup"](world);
  await run(world);
  return world;
}

const phaseIs = (world, phase) => () => world.cluster.status.rebuild?.phase === phase;
const restoreStatus = ({ api }) => api.list("etcdrestores")[0].status;

test("a restore that has stopped the old members goes on when it and its seed are deleted", async () => {
  const world = await backedUpCluster();
  faults.restore(world);
  await run(world, phaseIs(world, "Opening"));

  faults["delete the seed"](world);
  await run(world, phaseIs(world, "Requested"));
  faults["delete the EtcdRestores"](world);
  await run(world);

  expect(world.cluster.status.rebuilds).toEqual([expect.not.objectContaining({ failure: expect.anything() })]);
  expect(world.live.writes.slice(0, world.backup.length)).toEqual(world.backup);
  expect(world.served).toHaveLength(2);
});

test("a recovery whose seed is lost after the switch reads the survivor's retired claim", async () => {
  const world = await backedUpCluster();
  const written = [...world.live.writes];
  for (const { name } of world.live.members.slice(1))
    for (const plural of ["persistentvolumeclaims", "pods"]) world.api.delete(plural, name);
  await run(world, phaseIs(world, "Opening"));

  faults["delete the seed"](world);
  await run(world);
  await run(world);

  expect(world.cluster.status.readyMembers).toBe(3);
  expect(world.live.writes.slice(0, written.length)).toEqual(written);
  expect(world.api.list("pods")).toHaveLength(3);
});

test("when every member is lost after a restore, the status offers the retired claims", async () => {
  const world = await backedUpCluster({ ...onClaims, size: 1 });
  const written = [...world.live.writes];
  faults.restore(world);
  await run(world);
  faults["delete a claim and its Pod"](world);
  await run(world);
  expect(world.cluster.status.reason).toContain("hold the data from before the last rebuild");

  followAdvice(world);
  await run(world);

  expect(world.live.writes.slice(0, written.length)).toEqual(written);
  expect(world.served).toHaveLength(3);
});

test.each([1, 3])("with the WALs of all %i members damaged, recovery reads the best database file", async (size) => {
  const world = await backedUpCluster({ ...onClaims, size });
  const written = [...world.live.writes];
  const [first] = world.etcd.processes;
  faults["damage every WAL"](world);
  first.disk.corrupt = size > 1;
  await run(world);
  expect(world.cluster.status.rebuild ?? world.cluster.status.rebuilds).toBeUndefined();

  followAdvice(world);
  await run(world);
  await run(world);

  expect(world.cluster.status.readyMembers).toBe(size);
  expect(world.live.writes.slice(0, written.length)).toEqual(written);
});

test("a finalizer on a member's Pod does not hold up a restore", async () => {
  const world = await backedUpCluster();
  faults["add a finalizer"](world);
  faults.restore(world);
  await run(world);

  expect(restoreStatus(world).succeeded).toBe(true);
});

test.each(["off", "cutOff"])(
  "a restore removes a member whose node is %s before it stops the others",
  async (state) => {
    const world = await backedUpCluster();
    const [old, { name, node }] = [world.live, world.cluster.status.roster[0]];
    world.nodes.states[node] = state;
    faults.restore(world);
    for (let runs = 0; runs < 3; runs++) await run(world, phaseIs(world, "Stopping"));
    expect(old.members.map((member) => member.name)).not.toContain(name);
    expect(world.etcd.hasQuorum(old)).toBe(true);

    await run(world);

    expect(restoreStatus(world).succeeded).toBe(true);
  },
);

test("a cluster heals while its restore waits for a seed that gets nowhere", async () => {
  const world = await backedUpCluster();
  faults.restore(world);
  await run(world, () => world.api.get("pods", world.cluster.status.rebuild?.seed?.name)?.spec.nodeName);
  const seed = world.api.get("pods", world.cluster.status.rebuild.seed.name);
  world.nodes.states[seed.spec.nodeName] = "off";
  const { name } = world.live.members[0];

  for (const plural of ["persistentvolumeclaims", "pods"]) world.api.delete(plural, name);
  await run(world);

  expect(world.cluster.status).toMatchObject({ readyMembers: 3, rebuild: { phase: "Seeding" } });
  expect(world.cluster.status.members.ready).not.toContain(name);
});

test("a restore that waited 90 days for a paused cluster runs only once it is confirmed", async () => {
  const world = await backedUpCluster();
  faults.pause(world);
  const name = faults.restore(world);
  await run(world);
  world.now += 90 * 86_400_000;
  faults.mend(world);
  await run(world);
  expect([restoreStatus(world).phase, world.served.length]).toEqual(["Refused", 1]);

  const { uid } = world.api.get("etcdrestores", name).metadata;
  world.api.patch("etcdrestores", name, { metadata: { annotations: { "etcd.database.coreos.com/confirm": uid } } });
  await run(world);

  expect([restoreStatus(world).phase, world.served.length]).toEqual(["Succeeded", 2]);
});

test.each([
  ["etcdserver: something new", false],
  ["etcdserver: request timed out", true],
])("a membership change that keeps failing with %j makes the cluster Degraded", async (message, isQuietAtFirst) => {
  const world = await backedUpCluster();
  const admin = world.etcd.admin.bind(world.etcd);
  world.etcd.admin = (write) => ({ ...admin(write), add: () => Promise.reject(new Error(message)) });
  world.api.patch("etcdclusters", "db", { spec: { size: 4 } });
  const degraded = () => world.cluster.status.conditions.find(({ type }) => type === "Degraded");

  const start = world.now;
  await run(world, () => degraded().status === "True");
  expect(world.now - start > 15_000).toBe(isQuietAtFirst);
  await run(world);

  expect(degraded()).toMatchObject({ reason: "EtcdRefused", message: expect.stringContaining(message) });
});
