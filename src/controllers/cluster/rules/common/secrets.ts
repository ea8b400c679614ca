/**
 * Helpers for the Secrets that the operator creates. They are deleted with the cluster, unless `retainClaims` is set.
 */
import type { Reason, Explanation } from "../../../../api/reasons.ts";
import { type Secret, secrets } from "../../../../framework/index.ts";
import { isIssued, annotationKeys } from "../../../../resources/cluster/annotations.ts";
import { controllerOf, isPredecessor } from "../../../../resources/cluster/ownership.ts";
import { ownedMetadata, ownerOf } from "../../manifests/metadata.ts";
import type { ClusterState } from "../../model/state.ts";
import { type Decision, namesOf, type SecretTarget, blocked } from "../../model/steps.ts";
import { mergeEdit } from "./patches.ts";

export function secretTarget(
  state: ClusterState,
  name: string,
  existing: Secret | undefined,
  content: string,
): SecretTarget {
  const metadata = { ...ownedMetadata(state, name), annotations: { [annotationKeys.issued]: content } };
  return { metadata: state.spec.retainClaims ? { ...metadata, ownerReferences: [] } : metadata, existing };
}

/**
 * Handles a Secret that cannot be used, because somebody else created it or an earlier cluster of this name owns it.
 */
export function secretConflict({ cluster }: ClusterState, found: Secret[], reason: Reason): Decision | undefined {
  const foreign = found.find((secret) => !isIssued(secret));
  if (foreign) {
    const message = `Secret ${foreign.metadata.name} exists and is not this cluster's; delete it or rename the cluster`;
    return blocked("NameTaken", message, 3000);
  }
  const leftOver = found.filter((secret) => isPredecessor(cluster, secret));
  if (leftOver.length === 0) return undefined;
  const subjects = leftOver.map((object) => ({ resource: secrets, object }));
  return { kind: "delete", subjects, ...about(reason, "delete the earlier cluster's Secrets", leftOver) };
}

export function reconcileSecretOwners(state: ClusterState, found: Secret[]): Decision | undefined {
  const owned = !state.spec.retainClaims;
  const wrong = found.filter((secret) => owned !== Boolean(controllerOf(secret)));
  if (wrong.length === 0) return undefined;
  const edits = wrong.map((secret) => {
    const others = secret.metadata.ownerReferences?.filter((owner) => !owner.controller) ?? [];
    const ownerReferences = owned ? [...others, ownerOf(state)] : others;
    return mergeEdit(secrets, secret, { metadata: { ownerReferences } });
  });
  return { kind: "patch", edits, ...about("Preparing", `${owned ? "own" : "retain"} the Secrets`, wrong) };
}

export const about = (reason: Reason, what: string, objects: Pick<Secret, "metadata">[]): Explanation => ({
  reason,
  message: `${what} ${namesOf(objects.map(({ metadata }) => metadata))}`,
});
