/** Builds a member's PersistentVolumeClaim (PVC). */
import type { Claim } from "../../../framework/index.ts";
import { annotationKeys, memberLabels } from "../model/annotations.ts";
import type { Start } from "../model/observation.ts";
import type { Member, ClusterState } from "../model/state.ts";
import { identityAnnotations, ownedMetadata, ownerOf } from "./metadata.ts";
import { fingerprint } from "./template-hash.ts";

export function claimOf(state: ClusterState, member: Pick<Member, "name" | "id">, start: Start): Claim {
  const { name, spec } = state;
  return {
    metadata: {
      ...ownedMetadata(state, member.name),
      labels: memberLabels(name, member.name),
      annotations: {
        ...identityAnnotations(state, member),
        ...bootstrapAnnotations(state),
        [annotationKeys.start]: start,
        [annotationKeys.template]: fingerprint(spec.pod?.persistentVolumeClaimSpec ?? {}),
      },
      ownerReferences: spec.retainClaims ? [] : [ownerOf(state)],
    },
    spec: spec.pod?.persistentVolumeClaimSpec,
  };
}

export function bootstrapAnnotations({ record, voters, target }: ClusterState): Record<string, string> {
  if (!record.founding) return {};
  const founders = voters.map(({ name }) => name).join(",");
  return {
    [annotationKeys.token]: record.founding.token,
    [annotationKeys.founders]: founders,
    [annotationKeys.version]: target.version,
  };
}
