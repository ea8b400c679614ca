// Checks the safety rules against the simulated API server and etcd. Each failure begins with the rule's name.
import assert from "node:assert/strict";
import { staleAfter } from "../../src/api/restore.ts";
import { annotationKeys, servingCondition } from "../../src/resources/cluster/annotations.ts";
import { hasCondition } from "../../src/resources/cluster/pod-status.ts";
import { recoverAnnotation } from "./clients.ts";
import { fatalVariable, isReady } from "./nodes.ts";

/** The restored clusters that have not served yet, have had quorum, and still have a member with data. */
const replacementsOf = ({ nodes, served }) =>
  [...nodes.disks.values()].flatMap(({ data, corrupt }) =>
    data?.cluster.origin === "snapshot" && data.cluster.leader && !corrupt && !served.includes(data.cluster)
      ? data.cluster
      : [],
  );

function checkDeletion(simulation, { plural, object: { metadata }, gracePeriodSeconds }) {
  assert.notEqual(gracePeriodSeconds, 0, "unreachable is not dead: a Pod was deleted by force");
  const { nodes, live, clients } = simulation;
  const disk = nodes.disks.get(metadata.uid);
  if (!disk?.data || disk.corrupt || metadata.deletionTimestamp) return;
  const { cluster, member } = disk.data;
  const replacements = replacementsOf(simulation);
  const isMember = cluster === live && live.members.includes(member) && !disk.damagedWal;
  const subject = `last copy: ${plural}/${metadata.name} was deleted`;
  assert.ok(!isMember || replacements.length > 0, `${subject} with a member's data`);
  const write = !replacements.some(({ request }) => request.isRestore) && clients.onlyOn(disk);
  assert.ok(!write, `${subject} with the only copy of revision ${write?.revision}`);
}

/** A client that connects to a terminating Pod may hang, so a member's readiness gate is closed first. */
function checkWithdrawn({ nodes, live }, { plural, object }) {
  const { member } = nodes.sandboxes.get(object.metadata.uid)?.process?.disk.data ?? {};
  if (plural !== "pods" || !isReady(object) || !live?.members.includes(member)) return;
  assert.ok(
    !hasCondition(object, servingCondition),
    `no harm: ${object.metadata.name} was deleted while it had clients`,
  );
}

const isOld = ({ peerURL }) => peerURL.includes("//old-");

/** The exceptions to safety rule 1. */
function mayPause(simulation, votersBefore) {
  const { cluster, etcd, live } = simulation;
  const { hibernated, size } = cluster.spec;
  const secondVoterWithoutLearners = votersBefore === 1 && etcd.voters(live).length === 2;
  if (etcd.voters(live).some(isOld)) return false;
  return (
    hibernated ||
    (cluster.status?.site?.replaced ?? cluster.status?.site?.handover?.snapshot) ||
    replacementsOf(simulation).length > 0 ||
    (size <= 2 && votersBefore <= 2) ||
    secondVoterWithoutLearners
  );
}

const isAvailable = (status) => status?.conditions?.find(({ type }) => type === "Available")?.status === "True";

function checkAvailability({ etcd, cluster: { status } }, before) {
  if (!isAvailable(status) || isAvailable(before)) return;
  const quorate = [...etcd.clusters.values()].some((each) => each.id === status.clusterID && etcd.hasQuorum(each));
  assert.ok(quorate, "truth: Available without quorum");
}

function checkRebuild(simulation, before) {
  const { etcd, live, cluster } = simulation;
  const { rebuild, roster } = cluster.status ?? {};
  if (rebuild?.cause !== "LostQuorum" || !live || live.id !== cluster.status.clusterID) return;
  // While no member answers, the operator cannot learn that a removal took effect. It must by the time it stops one.
  const informed = () => roster.every(({ id }) => !id || live.members.some((member) => member.id === id));
  const stops = rebuild.phase === "Stopping" && before?.rebuild?.phase !== "Stopping";
  if (!stops && (before?.rebuild || !informed())) return;
  // Only a person can know that a source is gone for good.
  const isSourceGivenUp = etcd.voters(live).some(isOld) && cluster.metadata.annotations?.[recoverAnnotation];
  const doomed = isSourceGivenUp || simulation.soundVoters(live) <= etcd.voters(live).length / 2;
  assert.ok(doomed, "unreachable is not dead: a cluster whose majority still has its data is rebuilt");
}

function checkRestores({ api, cluster, now }, before, written) {
  const { rebuild, rebuilds = [], reason = "" } = cluster.status ?? {};
  if (rebuild?.committed && rebuild.phase === "Abandoning" && before?.rebuild?.phase !== "Abandoning") {
    assert.notEqual(
      rebuild.failure,
      "the EtcdRestore was deleted",
      "last copy: a restore was called off after it had stopped the members",
    );
  }
  if (rebuild?.restore && rebuild.id !== before?.rebuild?.id && !rebuild.committed) {
    const { metadata, status } = api.get("etcdrestores", rebuild.restore);
    const age = now - Date.parse(status?.confirmedAt ?? metadata.creationTimestamp);
    assert.ok(age < 3_600_000, "truth: a stale restore began unconfirmed");
  }
  if (/may no longer be wanted/.test(rebuild?.failure) && rebuild.restore && api.get("etcdrestores", rebuild.restore)) {
    const age = now - Date.parse(api.get("etcdrestores", rebuild.restore).metadata.creationTimestamp);
    assert.ok(age > staleAfter, "truth: a new restore was abandoned as stale");
  }
  if (written?.status?.succeeded && !written.spec.keys) {
    assert.ok(
      rebuilds.some(({ id, failure }) => id === written.metadata.uid && !failure),
      "truth: a restore succeeded with no rebuild",
    );
    assert.ok(
      !rebuilds.some(({ id, lostQuorum }) => id === written.metadata.uid && lostQuorum) || isAvailable(cluster.status),
      "truth: a restore succeeded, and never served",
    );
  }
  if (/delete the cluster/.test(reason) && reason !== before?.reason) {
    const holders = api
      .list("persistentvolumeclaims")
      .filter(({ metadata }) => metadata.annotations?.[annotationKeys.retired] && !metadata.deletionTimestamp);
    assert.equal(holders.length, 0, "truth: the status advises deleting a cluster whose claims hold data");
  }
}

/** Checks that a text for a log, an Event or the status reveals no secret. */
export function checkNoSecret(text) {
  assert.ok(!text?.includes(fatalVariable.value), "no secret: a variable's value was told");
  return text;
}

/** A Pod's name begins with its cluster's, which the tenant chose. */
function checkScripts({ metadata, spec }) {
  for (const { command: [program, , script] = [] } of spec?.initContainers ?? [])
    assert.ok(program !== "/bin/sh" || !script.includes(metadata.name), "tenant: a name was pasted into a script");
}

function checkSource(simulation, votersBefore) {
  const { etcd, live, cluster } = simulation;
  simulation.wasCutOver ||= cluster.spec.import?.cutover;
  if (!votersBefore?.some(isOld) || simulation.wasCutOver) return;
  const voters = etcd.voters(live);
  const old = voters.filter(isOld);
  assert.deepEqual(old, votersBefore.filter(isOld), "source: an old member was removed before the cutover");
  const keepsMajority = voters.length <= votersBefore.length || old.length > voters.length / 2;
  assert.ok(keepsMajority, "source: the old members lost their majority before the cutover");
}

/** Makes one of the operator's writes. */
export function checkedWrite(simulation, apply, deletion) {
  const { live, etcd } = simulation;
  const [hadQuorum, voters] = live ? [etcd.hasQuorum(live, true), etcd.voters(live).length] : [];
  const [before, votersBefore] = [simulation.cluster.status, live && etcd.voters(live)];
  if (deletion) checkDeletion(simulation, deletion);
  if (deletion) checkWithdrawn(simulation, deletion);
  const result = apply();
  if (hadQuorum && !mayPause(simulation, voters)) assert.ok(etcd.hasQuorum(live, true), "quorum: a step cost it");
  checkSource(simulation, votersBefore);
  checkAvailability(simulation, before);
  checkRebuild(simulation, before);
  checkRestores(simulation, before, result);
  for (const { message } of simulation.cluster.status?.conditions ?? []) checkNoSecret(message);
  if (result?.metadata) checkScripts(result);
  return result;
}
