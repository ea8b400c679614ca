/** A member's claim. */
import type { Claim } from "../../../framework/index.ts";
import { marks, memberLabels } from "../model/annotations.ts";
import type { Start } from "../model/observation.ts";
import type { Member, Observation } from "../model/state.ts";
import { identityMarks, ownedMetadata, ownerOf } from "./metadata.ts";
import { fingerprint } from "./template-hash.ts";

export function claimOf(observation: Observation, member: Pick<Member, "name" | "id">, start: Start): Claim {
  const { name, spec } = observation;
  return {
    metadata: {
      ...ownedMetadata(observation, member.name),
      labels: memberLabels(name, member.name),
      annotations: {
        ...identityMarks(observation, member),
        ...foundingMarks(observation),
        [marks.start]: start,
        [marks.template]: fingerprint(spec.pod?.persistentVolumeClaimSpec ?? {}),
      },
      ownerReferences: spec.retainClaims ? [] : [ownerOf(observation)],
    },
    spec: spec.pod?.persistentVolumeClaimSpec,
  };
}

export function foundingMarks({ record, voters, target }: Observation): Record<string, string> {
  if (!record.founding) return {};
  const founders = voters.map(({ name }) => name).join(",");
  return { [marks.token]: record.founding.token, [marks.founders]: founders, [marks.version]: target.version };
}
