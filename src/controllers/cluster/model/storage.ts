import type { ClusterSpec } from "../../../api/cluster.ts";
import { bytesOf } from "../../../api/units.ts";
import { annotationOf } from "../../../resources/cluster/annotations.ts";
import { requestOf } from "../../../resources/cluster/default-quota.ts";
import type { Observation, ObservedMember } from "./observation.ts";

/** Pairs a member's PVCs with the parts of the spec that they are made from. */

export function boundClaimsOf({ pod }: ClusterSpec, { claim, walClaim }: ObservedMember) {
  const pairs = [
    { claim, wanted: pod?.persistentVolumeClaimSpec },
    { claim: walClaim, wanted: pod?.walPersistentVolumeClaimSpec },
  ];
  return pairs.flatMap((pair) =>
    pair.claim?.status?.phase === "Bound" && pair.wanted ? { claim: pair.claim, wanted: pair.wanted } : [],
  );
}

export const claimsToExpand = ({ spec, members }: Observation) =>
  members
    .flatMap((member) => boundClaimsOf(spec, member))
    .filter(({ claim, wanted }) => bytesOf(requestOf(claim.spec)) < bytesOf(requestOf(wanted)));

export const hasLostWalClaim = ({ claim, walClaim }: ObservedMember) =>
  annotationOf(claim, "wal") === "created" && !walClaim;
