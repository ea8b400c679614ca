/** The labels, annotations and owners that a cluster's objects carry. */
import { controllerReference } from "../../../framework/index.ts";
import { clusters } from "../../shared/kinds.ts";
import { peerURL } from "../model/addresses.ts";
import { clusterLabels, annotationKeys, memberLabels } from "../model/annotations.ts";
import type { Member, ClusterState } from "../model/state.ts";

export function ownerOf({ cluster }: ClusterState) {
  const owner = controllerReference({
    ...cluster,
    apiVersion: `${clusters.group}/${clusters.version}`,
    kind: clusters.kind,
  });
  return { ...owner, blockOwnerDeletion: undefined };
}

export const ownedMetadata = (state: ClusterState, name: string) => ({
  name,
  namespace: state.namespace,
  labels: clusterLabels(state.name),
  ownerReferences: [ownerOf(state)],
});

export const withoutUnset = (values: Record<string, string | undefined>) =>
  Object.fromEntries(Object.entries(values).filter((entry): entry is [string, string] => entry[1] !== undefined));

/** Enough to rebuild the record from a Pod or a claim alone. */
export const identityAnnotations = ({ record, namespace }: ClusterState, member: Pick<Member, "id">) =>
  withoutUnset({
    [annotationKeys.clusterID]: record.clusterID,
    [annotationKeys.namespace]: namespace,
    [annotationKeys.lineage]: record.lineage,
    [annotationKeys.memberID]: member.id,
    [annotationKeys.adopted]: record.adopted ? "true" : undefined,
    [annotationKeys.compacts]: record.compacts ? "true" : undefined,
    [annotationKeys.defaultQuota]: record.defaultQuota?.toString(),
  });

/**
 * etcd ignores these while it has data. With none, it is told to join a cluster and given nobody to ask, so it exits:
 * a sealed member can neither bootstrap nor return with amnesia.
 */
export const resumeOnlyAnnotations = (state: ClusterState, member: string) => ({
  [annotationKeys.initialState]: "existing",
  [annotationKeys.initialCluster]: `${member}=${peerURL(state, member)}`,
});

const reserved = new Set<string>(Object.values(annotationKeys));

/** What `spec.pod` adds to a Pod, with a note of the keys so that a dropped one can be taken off. */
export function userMetadata({ name, spec }: ClusterState, member: string) {
  const labels = spec.pod?.labels ?? {};
  const annotations = Object.fromEntries(
    Object.entries(spec.pod?.annotations ?? {}).filter(([key]) => !reserved.has(key)),
  );
  const applied = JSON.stringify({ labels: Object.keys(labels).sort(), annotations: Object.keys(annotations).sort() });
  return {
    labels: { ...labels, ...memberLabels(name, member) },
    annotations: { ...annotations, [annotationKeys.applied]: applied },
  };
}
