import { expect, test } from "vitest";
import { recoverAnnotation } from "../../src/resources/cluster/annotations.ts";
import { backedUpCluster, onClaims } from "../simulation/directed.ts";
import { edit, faults } from "../simulation/faults.ts";
import { lifecycleMoves } from "../simulation/lifecycle.ts";
import { fatalVariable, nowhere } from "../simulation/nodes.ts";
import { randomFrom } from "../simulation/random.ts";
import { Simulation } from "../simulation/simulation.ts";
import { addMemberOf, importFaults, sourceEndpoints, startSource, withPassword } from "../simulation/source.ts";

async function joined(size, version = "3.5.40", spec = {}, prepare?) {
  const simulation = new Simulation(randomFrom(1), { size: 3, import: { endpoints: sourceEndpoints(size) }, ...spec });
  simulation.source = startSource(simulation, size, version);
  prepare?.(simulation);
  await run(simulation);
  return simulation;
}

async function run(simulation) {
  for (let round = 0; round < 80; round++) {
    await simulation.reconcile(false);
    simulation.advance(1, 500);
  }
}

const newVoters = ({ etcd, live }) => etcd.voters(live).filter(({ name }) => name.startsWith("db-")).length;

test.for([
  [1, 0],
  [2, 1],
  [3, 2],
  [5, 3],
])("a source of %i gets %i new voters before the cutover", async ([size, voters]) => {
  const simulation = await joined(size);
  expect([simulation.cluster.status.state, newVoters(simulation)]).toEqual(["AwaitingCutover", voters]);
});

test("when the source shrinks, a new member leaves to keep the old ones a majority", async () => {
  const simulation = await joined(3);
  simulation.live.members.splice(2, 1);
  await run(simulation);
  expect(newVoters(simulation)).toBe(1);
});

test.for([
  ["3.3.40", {}, "has no learners"],
  ["3.4.40", { version: "3.5.40" }, "set spec.version to 3.4.40"],
])("a source on %s with %j is refused before anything changes", async ([version, spec, cure]) => {
  const { cluster, live, api } = await joined(3, version, spec);
  expect(cluster.status.reason).toContain(cure);
  expect([live.members.length, api.list("pods"), cluster.metadata.finalizers]).toEqual([3, [], undefined]);
});

test("an old member that is removed out of turn is not named while scaling down to it would stop voters", async () => {
  const simulation = await joined(3);
  simulation.etcd.processes.delete(simulation.source[0]);
  importFaults["cut over"](simulation);
  const namedAmongVoters = new Set();
  for (let round = 0; round < 80; round++) {
    await simulation.reconcile(false);
    simulation.advance(1, 500);
    const isNamed = JSON.stringify(simulation.cluster.status.conditions).match(/stop the old members[^"]*old-0/);
    if (isNamed) namedAmongVoters.add(simulation.live.members.some(({ name }) => name.startsWith("old-")));
  }
  expect([...namedAmongVoters]).toEqual([false]);
});

test("a source with a CORRUPT alarm is not copied", async () => {
  const simulation = new Simulation(randomFrom(1), {
    size: 1,
    import: { endpoints: sourceEndpoints(1), method: "Copy" },
  });
  startSource(simulation, 1, "3.5.40");
  simulation.live.alarms = [{ type: "Corrupt" }];
  await run(simulation);
  expect(simulation.cluster.status.reason).toContain("has the alarm CORRUPT");
});

const namesIn = ({ members }) => members.map(({ name }) => name.replace(/-[a-z0-9]{10}$/, ""));
const conditionOf = ({ cluster }, type) => cluster.status.conditions.find((each) => each.type === type);
const annotate = ({ api }, annotations) => api.patch("etcdclusters", "db", { metadata: { annotations } });
const confirmRecovery = (simulation) => annotate(simulation, { [recoverAnnotation]: simulation.live.id });

async function cutOver(simulation) {
  importFaults["cut over"](simulation);
  await run(simulation);
  await run(simulation);
}

test.for([[["kubectl replace"]], [["kubectl replace", "lose the status"]]])(
  "after %j the import still awaits the cutover, and backs out",
  async ([slips]) => {
    const simulation = await joined(3);
    for (const slip of slips) lifecycleMoves[slip](simulation);
    await run(simulation);
    expect([simulation.cluster.status.state, newVoters(simulation)]).toEqual(["AwaitingCutover", 2]);

    lifecycleMoves["delete the EtcdCluster"](simulation);
    await run(simulation);
    expect([namesIn(simulation.live), simulation.cluster.metadata.finalizers]).toEqual([
      ["old-0", "old-1", "old-2"],
      [],
    ]);
  },
);

test("an import that release 1.1.0 recorded only in the finalizer is recorded in the status, and finishes", async () => {
  const simulation = await joined(3);
  simulation.api.patch("etcdclusters", "db", { status: { import: null } }, "status");
  await run(simulation);
  expect(simulation.cluster.status.import).toEqual({ joined: true, onVolumes: true });
  await cutOver(simulation);
  expect([namesIn(simulation.live), simulation.cluster.status.state]).toEqual([["db", "db", "db"], "Settled"]);
});

test("a cluster that comes back without its status does not join another etcd at the same endpoints", async () => {
  const simulation = await joined(1, "3.5.40", onClaims);
  const { etcd, live, source } = simulation;
  etcd.processes.delete(source[0]);
  etcd.clusters.clear();
  startSource({ etcd, served: [] }, 1, "3.5.40");
  lifecycleMoves["kubectl replace"](simulation);
  lifecycleMoves["lose the status"](simulation);
  await run(simulation);
  expect([simulation.cluster.status.clusterID, namesIn([...etcd.clusters.values()][0])]).toEqual([live.id, ["old-0"]]);
});

async function withLostSource(size, spec = {}) {
  const simulation = await joined(size, "3.5.40", spec);
  simulation.live.writes.push("the last write");
  simulation.etcd.replicate();
  for (const member of simulation.source) simulation.etcd.processes.delete(member);
  await run(simulation);
  return simulation;
}

test.for([
  [1, {}],
  [1, onClaims],
  [3, onClaims],
])("a lost source of %i is recovered from the new members, once a person confirms it (%j)", async ([size, spec]) => {
  const simulation = await withLostSource(size, spec);
  const lost = simulation.live;
  expect(simulation.cluster.status.reason).toContain(`${recoverAnnotation}=${lost.id}`);
  expect(simulation.cluster.status.rebuild).toBeUndefined();

  confirmRecovery(simulation);
  await run(simulation);
  await run(simulation);
  const { live, cluster, api } = simulation;
  expect([namesIn(live), cluster.status.state, cluster.metadata.finalizers]).toEqual([
    ["db", "db", "db"],
    "Settled",
    [],
  ]);
  expect(live.writes).toContain("the last write");
  expect([api.get("pods", "db-gateway"), conditionOf(simulation, "Importing").status]).toEqual([undefined, "False"]);
});

test("a source that returns during the recovery is imported as before", async () => {
  const simulation = await withLostSource(1);
  confirmRecovery(simulation);
  while (simulation.cluster.status.rebuild?.phase !== "Seeding") await simulation.reconcile(false);
  simulation.etcd.processes.add(simulation.source[0]);
  await run(simulation);
  const { live, cluster } = simulation;
  expect([namesIn(live), cluster.status.state]).toEqual([["old-0", "db"], "AwaitingCutover"]);
  expect(cluster.metadata.annotations[recoverAnnotation]).toBeUndefined();
});

test("nothing is rebuilt while an old member still answers", async () => {
  const simulation = await withLostSource(5, { ...onClaims, size: 1 });
  simulation.etcd.processes.add(simulation.source[0]);
  confirmRecovery(simulation);
  await run(simulation);
  expect([simulation.cluster.status.rebuild, simulation.cluster.status.rebuilds]).toEqual([undefined, undefined]);
});

test.for([{}, onClaims])(
  "the only copy outlasts the deletion of the EtcdCluster, and is recovered (%j)",
  async (spec) => {
    const simulation = await withLostSource(1, spec);
    const { api, cluster } = simulation;
    lifecycleMoves["delete the EtcdCluster"](simulation);
    await run(simulation);
    const holders = [...api.list("pods"), ...api.list("persistentvolumeclaims")];
    const owned = holders.filter(({ metadata }) => metadata.ownerReferences.length > 0);
    expect(owned.map(({ metadata }) => metadata.name)).toEqual(["db-gateway"]);

    for (const plural of ["services", "poddisruptionbudgets", "etcdclusters"])
      for (const { metadata } of api.list(plural)) api.remove(plural, metadata.name);
    api.delete("pods", "db-gateway");
    api.create("etcdclusters", { metadata: { name: "db" }, spec: cluster.spec });
    await run(simulation);
    confirmRecovery(simulation);
    await run(simulation);
    await run(simulation);
    expect([simulation.cluster.status.state, simulation.served.length]).toEqual(["Settled", 2]);
    expect(simulation.live.writes).toContain("the last write");
  },
);

test("data that was kept for a lost source is deleted with the cluster after all if the source returns", async () => {
  const simulation = await withLostSource(1, onClaims);
  lifecycleMoves["delete the EtcdCluster"](simulation);
  await run(simulation);
  simulation.etcd.processes.add(simulation.source[0]);
  await run(simulation);
  expect([simulation.api.list("persistentvolumeclaims"), namesIn(simulation.live)]).toEqual([[], ["old-0"]]);
});

test("a cutover from volumes to emptyDirs waits until the spec asks for it", async () => {
  const simulation = await joined(3);
  edit(simulation, { import: { cutover: true } });
  await run(simulation);
  expect([simulation.cluster.status.state, simulation.live.members.length]).toEqual(["SourceUnsuitable", 5]);
  edit(simulation, { pod: { emptyDir: {} } });
  await run(simulation);
  expect(namesIn(simulation.live)).toEqual(["db", "db", "db"]);
});

test("members that joined on emptyDirs get PVCs before an old member is removed", async () => {
  const simulation = await joined(3);
  const { api, live } = simulation;
  edit(simulation, { pod: onClaims.pod, import: { cutover: true } });
  for (let round = 0; round < 300 && !simulation.cluster.status.import.removed; round++) {
    await simulation.reconcile(false);
    simulation.advance(1, 500);
  }
  const claimed = live.members.filter(({ name }) => api.get("persistentvolumeclaims", name));
  expect([live.members.length, claimed.length, simulation.cluster.status.import.removed.length]).toEqual([6, 3, 1]);
});

test("a source whose Pods have no volumes is cut over to emptyDirs unasked", async () => {
  const simulation = await joined(1, "3.5.40", {}, ({ api }) => {
    const get = api.get.bind(api);
    const pod = { spec: { volumes: [{ name: "data", emptyDir: {} }] } };
    api.get = (plural, name) => (plural === "pods" && name === "old-0" ? pod : get(plural, name));
  });
  edit(simulation, { import: { cutover: true } });
  await run(simulation);
  expect(namesIn(simulation.live)).toEqual(["db", "db", "db"]);
});

test("a source that another EtcdCluster imports is refused", async () => {
  const simulation = await joined(3, "3.5.40", {}, (prepared) => void addMemberOf(prepared, "rival"));
  expect([simulation.cluster.status.state, simulation.api.list("pods")]).toEqual(["SourceTaken", []]);
});

test("a cutover removes no member while another import has one in the source", async () => {
  const simulation = await joined(3);
  addMemberOf(simulation, "rival");
  await cutOver(simulation);
  expect(simulation.cluster.status.state).toBe("SourceTaken");
  expect(namesIn(simulation.live)).toEqual(["old-0", "old-1", "old-2", "db", "db", "rival"]);

  simulation.live.members.pop();
  await cutOver(simulation);
  expect(namesIn(simulation.live)).toEqual(["db", "db", "db"]);
});

test("a learner that the source promotes is removed, and none joins again before the cutover", async () => {
  const simulation = await joined(1);
  const { live } = simulation;
  live.members[1].learner = false;
  await run(simulation);
  expect([namesIn(live), simulation.cluster.status.state]).toEqual([["old-0"], "AwaitingCutover"]);
  await cutOver(simulation);
  expect(namesIn(live)).toEqual(["db", "db", "db"]);
});

test("an EtcdCluster that is being imported changes no member, and heals again once the importer has left", async () => {
  const simulation = await backedUpCluster();
  const { live } = simulation;
  addMemberOf(simulation, "next");
  live.members.shift();
  simulation.advance(1, 3_600_000);
  await run(simulation);
  expect([namesIn(live), simulation.cluster.status.state]).toEqual([["db", "db", "next"], "HandingOver"]);

  live.members.pop();
  await run(simulation);
  expect([namesIn(live), simulation.cluster.status.state]).toEqual([["db", "db", "db"], "Settled"]);
});

test("an EtcdCluster whose members were all taken over is not rebuilt beside its successor", async () => {
  const simulation = await backedUpCluster({ size: 3, version: "3.5.40", pod: {} });
  const { api, live } = simulation;
  addMemberOf(simulation, "next");
  await run(simulation);
  live.members.splice(0, 3);
  for (const { metadata } of api.list("pods").slice(1)) api.delete("pods", metadata.name);
  await run(simulation);
  const { state, rebuild, rebuilds } = simulation.cluster.status;
  expect([state, rebuild, rebuilds]).toEqual(["HandedOver", undefined, undefined]);
});

const loggingIn = { endpoints: sourceEndpoints(3), credentialsSecret: "old" };

test("the operator keeps its access when spec.import, the source's Secret and the status are gone", async () => {
  const simulation = await joined(3, "3.5.40", { import: loggingIn }, withPassword("Simple"));
  const { api } = simulation;
  await cutOver(simulation);
  edit(simulation, { import: null });
  api.remove("secrets", "old");
  lifecycleMoves["lose the status"](simulation);
  api.delete("pods", api.list("pods")[0].metadata.name);
  await run(simulation);
  await run(simulation);
  expect([simulation.cluster.status.state, simulation.cluster.status.readyMembers]).toEqual(["Settled", 3]);
});

test("a password that etcd does not know never replaces the copy", async () => {
  const simulation = await joined(3, "3.5.40", { import: loggingIn }, withPassword("Simple"));
  simulation.api.patch("secrets", "old", { data: { password: btoa("regenerated") } });
  await run(simulation);
  const kept = atob(simulation.api.get("secrets", "db-root").data.password);
  expect([kept, simulation.cluster.status.state]).toEqual(["s3cret", "AwaitingCutover"]);
});

test.for([
  ["Simple", { tokens: "JWT" }],
  ["JWT", undefined],
  ["JWT", {}],
])("a source with %s tokens is refused with the auth %j, and joined with its own kind", async ([tokens, auth]) => {
  const simulation = await joined(3, "3.5.40", { import: loggingIn, auth }, withPassword(tokens));
  expect([simulation.cluster.status.state, simulation.api.list("pods")]).toEqual(["SourceUnsuitable", []]);
  edit(simulation, { auth: { tokens } });
  await run(simulation);
  expect([simulation.cluster.status.state, newVoters(simulation)]).toEqual(["AwaitingCutover", 2]);
});

test("members that have already joined with another kind of token are a fault, and the cutover goes on", async () => {
  const simulation = await joined(3, "3.5.40", { import: loggingIn });
  withPassword("JWT")(simulation);
  await run(simulation);
  expect(conditionOf(simulation, "Degraded").reason).toBe("MixedTokens");
  await cutOver(simulation);
  // The members are then replaced one by one, to close the peer port.
  expect(new Set(namesIn(simulation.live))).toEqual(new Set(["db"]));
});

test.for([
  [{}, "SourceUnsuitable"],
  [{ enabled: false }, "AwaitingCutover"],
  [{ enabled: true }, "AwaitingCutover"],
])("a source with authentication off and the auth %j gives %s", async ([auth, state]) => {
  expect((await joined(3, "3.5.40", { auth })).cluster.status.state).toBe(state);
});

test("an auth that is added during the import holds up the cutover of a source with authentication off", async () => {
  const simulation = await joined(3);
  edit(simulation, { auth: {} });
  await cutOver(simulation);
  expect([simulation.cluster.status.state, simulation.live.members.length]).toEqual(["SourceUnsuitable", 5]);
});

test("the password is copied from a Secret that spec.auth names too", async () => {
  const { api } = await joined(3, "3.5.40", { auth: { rootPasswordSecret: "old" } }, withPassword("Simple"));
  expect(atob(api.get("secrets", "db-root").data.password)).toBe("s3cret");
});

test("deleting a cluster whose last old member is down removes none of the members that have the data", async () => {
  const simulation = await joined(1, "3.5.40", onClaims);
  const { api, etcd, live, source } = simulation;
  importFaults["cut over"](simulation);
  for (let round = 0; round < 300 && newVoters(simulation) < 3; round++) {
    await simulation.reconcile(false);
    simulation.advance(1, 500);
  }
  etcd.processes.delete(source[0]);
  api.patch("etcdclusters", "db", { metadata: { deletionTimestamp: new Date(simulation.now).toISOString() } });
  await run(simulation);
  const owners = api.list("persistentvolumeclaims").flatMap(({ metadata }) => metadata.ownerReferences);
  expect([namesIn(live), owners]).toEqual([["old-0", "db", "db", "db"], []]);
});

test("removing spec.import before the cutover is a fault, and putting it back heals", async () => {
  const simulation = await joined(1);
  const { import: policy } = simulation.cluster.spec;
  edit(simulation, { import: null });
  await run(simulation);
  expect(simulation.cluster.status.state).toBe("SourceUnsuitable");
  edit(simulation, { import: policy });
  await run(simulation);
  expect([simulation.cluster.status.state, namesIn(simulation.live)]).toEqual(["AwaitingCutover", ["old-0", "db"]]);
});

test.for([
  ["missing", { auto: {} }, "SecretMissing"],
  ["no-authorities", { auto: {} }, "SecretInvalid"],
  ["no-authorities", { enabled: false }, "SourceUnsuitable"],
])("the caSecret %s with the TLS %j gives %s", async ([caSecret, TLS, state]) => {
  const spec = { import: { endpoints: sourceEndpoints(1), caSecret }, TLS };
  const { cluster } = await joined(1, "3.5.40", spec, ({ api }) => {
    api.create("secrets", { metadata: { name: "no-authorities" }, data: { "tls.crt": "" } });
  });
  expect([cluster.status.state, cluster.status.reason]).toEqual([
    state,
    expect.stringMatching(/"missing"|"no-authorities"|caSecret/),
  ]);
});

test("a new EtcdCluster is checked as new while the Pods of one that backed out are still there", async () => {
  const simulation = await joined(3);
  const { api, cluster, live } = simulation;
  live.members.splice(3);
  api.remove("etcdclusters", "db");
  api.create("etcdclusters", { metadata: { name: "db" }, spec: { ...cluster.spec, version: "3.4.40" } });
  await run(simulation);
  expect([simulation.cluster.metadata.finalizers, simulation.cluster.status.import]).toEqual([undefined, undefined]);
});

test("backing out retains no PVC of a member that has left", async () => {
  const simulation = await joined(3, "3.5.40", { ...onClaims, retainClaims: true });
  lifecycleMoves["delete the EtcdCluster"](simulation);
  await run(simulation);
  expect([simulation.api.list("persistentvolumeclaims"), simulation.cluster.metadata.finalizers]).toEqual([[], []]);
});

test("an EtcdCluster is given time to notice the import before its member is removed", async () => {
  const from = { endpoints: sourceEndpoints(1), cutover: true };
  const simulation = new Simulation(randomFrom(1), { ...onClaims, size: 1, import: from });
  startSource(simulation, 1, "3.5.40", "old-bcdfghjkl");
  await run(simulation);
  expect(namesIn(simulation.live)).toEqual(["old", "db"]);
  simulation.advance(1, 90_000);
  await run(simulation);
  expect([namesIn(simulation.live), simulation.cluster.status.import.from]).toEqual([["db"], "ns/old"]);
});

test.for([
  ["imports", () => joined(3, "3.5.40", onClaims)],
  ["is imported", () => backedUpCluster().then((simulation) => (addMemberOf(simulation, "next"), simulation))],
])("a cluster that %s refuses to hibernate", async ([, prepare]) => {
  const simulation = await prepare();
  edit(simulation, { hibernated: true });
  await run(simulation);
  expect([simulation.cluster.status.state, simulation.etcd.hasQuorum(simulation.live)]).toEqual([
    "HibernationRefused",
    true,
  ]);
});

test("an import ends, so that a backup can be restored, if its source is lost and its learner cannot be read", async () => {
  const simulation = await withLostSource(1, onClaims);
  faults["corrupt a disk"](simulation);
  confirmRecovery(simulation);
  await run(simulation);
  await run(simulation);
  faults.restore(simulation);
  await run(simulation);

  expect(simulation.api.list("etcdrestores")[0].status.phase).toBe("Succeeded");
});

test("a variable that keeps the learner from starting is not handed on once it is removed", async () => {
  const spec = { ...onClaims, auth: { enabled: true }, pod: { ...onClaims.pod, etcdEnv: [fatalVariable] } };
  const simulation = await joined(3, "3.5.40", spec);
  edit(simulation, { auth: { tokens: "JWT" }, pod: { etcdEnv: null } });
  await run(simulation);

  expect([simulation.cluster.status.state, newVoters(simulation)]).toEqual(["AwaitingCutover", 2]);
});

test("reverting an edit heals a voter that the source needs for its quorum", async () => {
  const simulation = await joined(2, "3.5.40", onClaims);
  simulation.etcd.processes.delete(simulation.source[0]);
  faults["select no node"](simulation);
  simulation.api.delete("pods", simulation.cluster.status.roster.find(({ role }) => role === "voter").name);
  await run(simulation);
  expect(simulation.etcd.hasQuorum(simulation.live)).toBe(false);

  edit(simulation, { pod: { nodeSelector: null } });
  await run(simulation);
  expect(simulation.etcd.hasQuorum(simulation.live)).toBe(true);
});

test("a change to Copy after the import has begun to join says how to start again", async () => {
  const simulation = await joined(1);
  edit(simulation, { import: { method: "Copy" } });
  await run(simulation);
  expect(simulation.cluster.status.reason).toContain("delete the EtcdCluster and apply it again");
});

test("a gateway that cannot be scheduled gets the corrected spec", async () => {
  const simulation = await joined(1, "3.5.40", { pod: { nodeSelector: nowhere } });
  edit(simulation, { pod: { nodeSelector: null } });
  await run(simulation);
  expect(simulation.cluster.status.state).toBe("AwaitingCutover");
});
