/** The labels, annotations and owners that a cluster's objects carry. */
import * as z from "zod";
import { parseJson } from "../../../api/kind.ts";
import { siteMembership } from "../../../api/site.ts";
import { controllerReference, type KubeObject } from "../../../framework/index.ts";
import { peerURL } from "../../../resources/cluster/addresses.ts";
import { annotationKeys, annotationOf, clusterLabels, memberLabels } from "../../../resources/cluster/annotations.ts";
import { clusters } from "../../../resources/kinds.ts";
import type { ClusterState, Member } from "../model/state.ts";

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

/** These are enough to rebuild the status's record of members from a Pod or a PVC alone. */
export const identityAnnotations = ({ record, namespace }: ClusterState, member: Pick<Member, "id">) =>
  withoutUnset({
    [annotationKeys.clusterID]: record.clusterID,
    [annotationKeys.namespace]: namespace,
    [annotationKeys.lineage]: record.lineage,
    [annotationKeys.memberID]: member.id,
    [annotationKeys.adopted]: record.adopted ? "true" : undefined,
    [annotationKeys.compacts]: record.compacts ? "true" : undefined,
    [annotationKeys.defaultQuota]: record.defaultQuota?.toString(),
    [annotationKeys.grownQuota]: record.grownQuota?.toString(),
    [annotationKeys.site]: record.site?.term ? JSON.stringify(siteMembership.parse(record.site)) : undefined,
    [annotationKeys.defaultRequests]: record.defaultRequests ? "true" : undefined,
  });

/**
 * etcd ignores these settings while it has data. Without data, they tell it to join a cluster and give it no peer to
 * ask, so it exits. The member can therefore neither bootstrap again nor rejoin with an empty data directory.
 */
export const resumeOnlyAnnotations = (state: ClusterState, member: string) => ({
  [annotationKeys.initialState]: "existing",
  [annotationKeys.initialCluster]: `${member}=${peerURL(state, member)}`,
});

const reserved = new Set<string>(Object.values(annotationKeys));

/**
 * The labels and annotations from `spec.pod`, with a list of their keys so that one dropped from the spec can be
 * removed.
 */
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

const keys = z.array(z.string()).default([]);
const appliedKeys = z.object({ labels: keys, annotations: keys, spec: keys });

/** The keys that an object got from the spec, as its `applied` annotation lists them. */
export const appliedTo = (object: KubeObject) =>
  parseJson(appliedKeys, annotationOf(object, "applied")) ?? appliedKeys.parse({});
