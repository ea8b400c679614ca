/** Takes the cluster's members out of the source when the EtcdCluster is deleted. */
import { importFinalizer } from "../../../../api/import.ts";
import { explained } from "../../../../api/reasons.ts";
import { isIssued } from "../../../../resources/cluster/annotations.ts";
import { controllerOf } from "../../../../resources/cluster/ownership.ts";
import { claims, secrets } from "../../../../runtime/kube/resources.ts";
import { ownerOf } from "../../manifests/metadata.ts";
import type { ClusterState } from "../../model/state.ts";
import { blocked, type Decision, namesOf, type Step, type Subject } from "../../model/steps.ts";
import { mergeEdit, podSubject } from "../../rules/common/patches.ts";
import { sourceVoters } from "./source.ts";
import { deleteStrays } from "../../rules/members/strays.ts";
import { leaveSource } from "./join.ts";
import { awaitImportField, membersWithData } from "./lost-source.ts";
import { endImport } from "./record.ts";

const reason = "BackingOut";
const backOutWithin = 300_000;

const isSourceUp = (state: ClusterState) => Boolean(state.quorum) && sourceVoters(state).some(({ healthy }) => healthy);

/**
 * While the source is down, the members may hold the only copy of the data. Objects that have no owner outlast the
 * EtcdCluster, and a new one of the same name takes them over.
 */
function keepDataWhileSourceIsDown(state: ClusterState): Step | undefined {
  const { spec, tls, tokenKey, importSecrets } = state;
  const owned = isSourceUp(state);
  const holders = membersWithData(state);
  if (holders.length === 0) return undefined;
  const issued = [...Object.values(tls.auto?.secrets ?? {}), tokenKey ?? [], importSecrets?.root ?? []].flat();
  const retainable: Subject[] = [
    ...holders.flatMap(({ claim }) => (claim ? { resource: claims, object: claim } : [])),
    ...issued.filter(isIssued).map((object) => ({ resource: secrets, object })),
  ];
  const subjects = [
    ...holders.flatMap(({ pod }) => (pod ? podSubject(pod) : [])),
    ...(spec.retainClaims ? [] : retainable),
  ];
  const edits = subjects.flatMap(({ resource, object }) => {
    if (Boolean(controllerOf(object)) === owned) return [];
    const others = object.metadata.ownerReferences?.filter((owner) => !owner.controller) ?? [];
    return mergeEdit(resource, object, {
      metadata: { ownerReferences: owned ? [...others, ownerOf(state)] : others },
    });
  });
  const message = owned
    ? `let ${namesOf(holders)} be deleted with the cluster`
    : `keep the data of ${namesOf(holders)}`;
  return edits.length > 0 ? { kind: "patch", edits, reason, message } : undefined;
}

function awaitSource(state: ClusterState): Decision {
  const { cluster, name, members, quorum, now } = state;
  const names = namesOf(members) || "the new members";
  const holders = membersWithData(state);
  const recovery = `apply the EtcdCluster again${quorum ? "" : `, and run kubectl etcd recover ${name}`}. The data of ${namesOf(holders)} is kept for that`;

  // A member that still gives the source its quorum is kept for as long as it takes.
  const isOverdue = !quorum && now - Date.parse(cluster.metadata.deletionTimestamp ?? "") > backOutWithin;
  if (isOverdue && members.every(({ pod }) => !pod || pod.ending)) {
    const { message } = explained("BackOutFailed", `${names} may still be members of the source`);
    const ifGone = holders.length > 0 ? `. If the source is gone for good, ${recovery}` : "";
    return endImport(state, { reason, message: message + ifGone }, ["BackOutFailed"]);
  }
  if (!quorum && !state.spec.import) return awaitImportField;
  const ifGone = isSourceUp(state)
    ? ", or remove those that are gone for good with etcdctl member remove"
    : `. If they are gone for good, remove the finalizer ${importFinalizer}${holders.length > 0 ? `, ${recovery}` : ""}`;
  const message = `${names} cannot leave the source, which would have no quorum; bring the source's members back${ifGone}`;
  return blocked("SourceUnhealthy", message, 1000);
}

/** Under `retainClaims`, a new EtcdCluster would take the PVC of a member that has left for an import under way. */
function deleteLeftovers(state: ClusterState): Step | undefined {
  const step = deleteStrays(state);
  return step && { ...step, reason };
}

export function backOut(state: ClusterState): Decision {
  const { members, quorum, source } = state;
  const joined = members.filter(({ listed }) => listed);
  // Without quorum there is no current member list, and the source may list a member of which no trace is left here.
  if (quorum && (joined.length === 0 || source?.members.length === 0))
    return (
      deleteLeftovers(state) ??
      endImport(state, { reason, message: "let the cluster be deleted, as the source no longer needs it" })
    );

  const leaving = isSourceUp(state) ? leaveSource(state, joined, "the EtcdCluster is being deleted") : undefined;
  const step = keepDataWhileSourceIsDown(state) ?? leaving;
  return step ? { ...step, reason } : awaitSource(state);
}
