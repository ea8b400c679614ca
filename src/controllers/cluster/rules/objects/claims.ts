/** Expands members' PVCs, and keeps the PVCs for their WALs. A member whose PVCs cannot be made to fit is replaced. */
import type { Claim } from "../../../../framework/index.ts";
import { annotationKeys, annotationOf } from "../../../../resources/cluster/annotations.ts";
import { requestOf } from "../../../../resources/cluster/default-quota.ts";
import { walClaimName } from "../../../../resources/cluster/ownership.ts";
import { claims } from "../../../../runtime/kube/resources.ts";
import { walClaimOf } from "../../manifests/claim.ts";
import { claimsStillGrowing, claimsToExpand } from "../../model/members.ts";
import { type ClusterState, refusalFor } from "../../model/state.ts";
import { blocked, type Decision, namesOf, type Step, wait } from "../../model/steps.ts";
import { mergeEdit } from "../common/patches.ts";
import { progressReason } from "../common/progress.ts";

function awaitExpansion(state: ClusterState): Decision | undefined {
  const growing = claimsStillGrowing(state).map(({ metadata }) => metadata);
  const message = `waiting for the PVCs ${namesOf(growing)} to grow; if this lasts, see their Events`;
  return growing.length > 0 ? wait("Expanding", message, 10_000) : undefined;
}

export function resizeClaims(state: ClusterState): Decision | undefined {
  const { unexpandable } = state;
  const refusal = refusalFor(state, "StorageShrinkRefused");
  if (refusal) return blocked(refusal.reason, refusal.message);
  const edits = claimsToExpand(state)
    .filter(({ claim }) => !unexpandable?.includes(claim.metadata.name))
    .map(({ claim, wanted }) => {
      const storage = requestOf(wanted);
      const annotations = annotationOf(claim, "requested") ? { [annotationKeys.requested]: String(storage) } : {};
      return mergeEdit(claims, claim, { metadata: { annotations }, spec: { resources: { requests: { storage } } } });
    });
  if (edits.length === 0) return awaitExpansion(state);
  return {
    kind: "patch",
    edits,
    reason: "Expanding",
    message: `expand the PVCs ${namesOf(edits.map(({ object }) => object.metadata))}`,
  };
}

/**
 * A WAL's PVC is owned by its member's PVC, so Kubernetes keeps and deletes the two together. It is created only once,
 * because a member cannot start on an empty WAL.
 */
export function reconcileWalClaims(state: ClusterState, members: { claim?: Claim }[]): Step[] {
  const { walClaims, spec } = state;
  const owners = members.flatMap(({ claim }) => (claim && annotationOf(claim, "wal") ? claim : []));
  return owners.flatMap((owner): Step | Step[] => {
    const name = walClaimName(owner.metadata.name);
    const existing = walClaims.find(({ metadata }) => metadata.name === name);
    const why = (verb: string) => ({ reason: progressReason(state), message: `${verb} the PVC ${name}` });
    const isWanted = annotationOf(owner, "wal") === "wanted";
    if (!existing) {
      const object = walClaimOf(
        state,
        owner,
        spec.pod?.walPersistentVolumeClaimSpec ?? spec.pod?.persistentVolumeClaimSpec,
      );
      return isWanted ? { kind: "create", subjects: [{ resource: claims, object }], ...why("create") } : [];
    }
    if (isWanted) {
      const edit = mergeEdit(claims, owner, { metadata: { annotations: { [annotationKeys.wal]: "created" } } });
      return { kind: "patch", edits: [edit], ...why("note") };
    }
    // Restore tools drop owners.
    if (existing.metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid)) return [];
    const { ownerReferences } = walClaimOf(state, owner, undefined).metadata;
    return { kind: "patch", edits: [mergeEdit(claims, existing, { metadata: { ownerReferences } })], ...why("own") };
  });
}
