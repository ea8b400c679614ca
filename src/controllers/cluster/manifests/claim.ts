/** Builds a member's PersistentVolumeClaim (PVC). */
import type { Claim } from "../../../framework/index.ts";
import { annotationKeys, memberLabels } from "../../../resources/cluster/annotations.ts";
import { requestOf } from "../../../resources/cluster/default-quota.ts";
import { walClaimName } from "../../../resources/cluster/ownership.ts";
import { claims } from "../../../runtime/kube/resources.ts";
import type { Start } from "../model/observation.ts";
import type { Member, ClusterState } from "../model/state.ts";
import { identityAnnotations, ownedMetadata, ownerOf } from "./metadata.ts";
import { fingerprint } from "./template-hash.ts";

const madeFrom = (spec: Claim["spec"]) => ({
  [annotationKeys.template]: fingerprint(spec ?? {}),
  [annotationKeys.requested]: String(requestOf(spec) ?? 0),
});

export const walClaimOf = (
  state: ClusterState,
  { metadata: { name, uid = "" } }: Claim,
  spec: Claim["spec"],
): Claim => ({
  metadata: {
    ...ownedMetadata(state, walClaimName(name)),
    annotations: madeFrom(spec),
    ownerReferences: [{ apiVersion: "v1", kind: claims.kind, name, uid }],
  },
  spec,
});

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
        ...madeFrom(spec.pod?.persistentVolumeClaimSpec),
        ...(spec.pod?.walPersistentVolumeClaimSpec && { [annotationKeys.wal]: "wanted" }),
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
