// Checks the safety rules against the simulated API server and etcd. Each failure begins with the rule's name.
import assert from "node:assert/strict";
import { canAbandon } from "../../src/api/rebuild.ts";
import { staleAfter } from "../../src/api/restore.ts";
import { annotationKeys } from "../../src/resources/cluster/annotations.ts";
import { fatalVariable } from "./nodes.ts";

function checkDeletion({ nodes, live, cluster }, { plural, object, gracePeriodSeconds }) {
  assert.notEqual(gracePeriodSeconds, 0, "unreachable is not dead: a Pod was deleted by force");
  const { data, corrupt, damagedWal } = nodes.disks.get(object.metadata.uid) ?? {};
  const holdsData = data && !corrupt && !damagedWal && data.cluster === live && live.members.includes(data.member);
  const replaced = ["Stopping", "Opening"].includes(cluster.status?.rebuild?.phase);
  assert.ok(!holdsData || replaced, `last copy: ${plural}/${object.metadata.name} was deleted with a member's data`);
}

function mayPause({ cluster: { spec, status }, etcd, live }, votersBefore) {
  const secondVoterWithoutLearners = votersBefore === 1 && etcd.voters(live).length === 2;
  if (spec.import && etcd.voters(live).some(isOld)) return false;
  return (
    spec.hibernated ||
    (status?.rebuild && !canAbandon(status.rebuild)) ||
    (spec.size <= 2 && votersBefore <= 2) ||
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
  const doomed = simulation.soundVoters(live) <= etcd.voters(live).length / 2;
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
  if (rebuild?.restore && rebuild.id !== before?.rebuild?.id) {
    const { metadata, status } = api.get("etcdrestores", rebuild.restore);
    const age = now - Date.parse(status?.confirmedAt ?? metadata.creationTimestamp);
    assert.ok(age < 3_600_000, "truth: a stale restore began unconfirmed");
  }
  if (/may no longer be wanted/.test(rebuild?.failure) && rebuild.restore && api.get("etcdrestores", rebuild.restore)) {
    const age = now - Date.parse(api.get("etcdrestores", rebuild.restore).metadata.creationTimestamp);
    assert.ok(age > staleAfter, "truth: a new restore was abandoned as stale");
  }
  if (written?.status?.succeeded) {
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

const isOld = ({ peerURL }) => peerURL.includes("//old-");

function checkSource({ etcd, live, cluster: { spec, status } }, votersBefore) {
  if (!spec.import || spec.import.cutover || status?.import?.removed) return;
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

/** Clients are about to reach an etcd cluster other than the one that they had. */
export function checkSuccession({ served, live, etcd }, cluster) {
  assert.ok(!cluster.unsound, "two histories: members that were restored from different data serve together");
  assert.ok(!served.includes(cluster), "two histories: a replaced cluster serves again");
  assert.ok(!live || cluster.origin !== "empty", "bootstrap once: a cluster that had data serves empty");
  const rival = [...etcd.processes].find(
    ({ disk: { data } }) => data.cluster === live && live.members.includes(data.member),
  );
  assert.ok(!rival, `two histories: ${rival?.name} still runs while its successor serves`);
}
