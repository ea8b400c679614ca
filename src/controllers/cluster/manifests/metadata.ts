/** The labels, annotations and owners that a cluster's objects carry. */
import { controllerReference } from "../../../framework/index.ts";
import { clusters } from "../../shared/kinds.ts";
import { peerURL } from "../model/addresses.ts";
import { clusterLabels, marks, memberLabels } from "../model/annotations.ts";
import type { Member, Observation } from "../model/state.ts";

export function ownerOf({ cluster }: Observation) {
  const owner = controllerReference({
    ...cluster,
    apiVersion: `${clusters.group}/${clusters.version}`,
    kind: clusters.kind,
  });
  return { ...owner, blockOwnerDeletion: undefined };
}

export const ownedMetadata = (observation: Observation, name: string) => ({
  name,
  namespace: observation.namespace,
  labels: clusterLabels(observation.name),
  ownerReferences: [ownerOf(observation)],
});

export const withoutUnset = (values: Record<string, string | undefined>) =>
  Object.fromEntries(Object.entries(values).filter((entry): entry is [string, string] => entry[1] !== undefined));

/** Enough to rebuild the record from a Pod or a claim alone. */
export const identityMarks = ({ record, namespace }: Observation, member: Pick<Member, "id">) =>
  withoutUnset({
    [marks.clusterID]: record.clusterID,
    [marks.namespace]: namespace,
    [marks.lineage]: record.lineage,
    [marks.memberID]: member.id,
    [marks.adopted]: record.adopted ? "true" : undefined,
    [marks.compacts]: record.compacts ? "true" : undefined,
    [marks.defaultQuota]: record.defaultQuota?.toString(),
  });

/**
 * etcd ignores these while it has data. With none, it is told to join a cluster and given nobody to ask, so it exits:
 * a sealed member can neither bootstrap nor return with amnesia.
 */
export const sealMarks = (observation: Observation, member: string) => ({
  [marks.initialState]: "existing",
  [marks.initialCluster]: `${member}=${peerURL(observation, member)}`,
});

const reserved = new Set<string>(Object.values(marks));

/** What `spec.pod` adds to a Pod, with a note of the keys so that a dropped one can be taken off. */
export function userMetadata({ name, spec }: Observation, member: string) {
  const labels = spec.pod?.labels ?? {};
  const annotations = Object.fromEntries(
    Object.entries(spec.pod?.annotations ?? {}).filter(([key]) => !reserved.has(key)),
  );
  const applied = JSON.stringify({ labels: Object.keys(labels).sort(), annotations: Object.keys(annotations).sort() });
  return {
    labels: { ...labels, ...memberLabels(name, member) },
    annotations: { ...annotations, [marks.applied]: applied },
  };
}
