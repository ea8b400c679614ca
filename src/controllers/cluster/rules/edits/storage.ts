/** Decides which members must move to new PVCs, and refuses a volume that the data would not fit. */
import { isDeepStrictEqual } from "node:util";
import type { ClusterSpec } from "../../../../api/cluster.ts";
import { conditionOf } from "../../../../api/kind.ts";
import { explained, type Explanation } from "../../../../api/reasons.ts";
import { bytesOf, quantityOf } from "../../../../api/units.ts";
import { annotationOf } from "../../../../resources/cluster/annotations.ts";
import { requestOf } from "../../../../resources/cluster/default-quota.ts";
import type { Claim } from "../../../../runtime/kube/objects.ts";
import { fingerprint } from "../../manifests/template-hash.ts";
import { boundClaimsOf, claimsStillGrowing } from "../../model/members.ts";
import type { Observation, ObservedMember } from "../../model/observation.ts";
import { type Assessed, type ClusterState, refusalFor, type Verdict } from "../../model/state.ts";
import { namesOf } from "../../model/steps.ts";

const MiB = 1024 ** 2;
const leastWalSize = 512 * MiB;

const isFromEarlierRelease = (claim: Claim | undefined) => claim !== undefined && !annotationOf(claim, "requested");

const storageFingerprint = ({ pod }: ClusterSpec) => fingerprint(pod?.persistentVolumeClaimSpec ?? {});

function differs({ unexpandable }: Observation, claim: Claim, wanted: NonNullable<Claim["spec"]>): boolean {
  const requested = annotationOf(claim, "requested") ?? requestOf(claim.spec);
  if (bytesOf(requestOf(wanted)) < bytesOf(requested) || unexpandable?.includes(claim.metadata.name)) return true;
  // The PVC was made from this very spec, so any difference comes from a webhook, and its successor would have it too.
  if (annotationOf(claim, "template") === fingerprint(wanted)) return false;
  const failedToExpand = claim.status?.allocatedResourceStatuses?.["storage"]?.endsWith("Infeasible") ?? false;
  const isOther = (field: "storageClassName" | "accessModes") =>
    wanted[field] !== undefined && !isDeepStrictEqual(wanted[field], claim.spec?.[field]);
  return failedToExpand || isOther("storageClassName") || isOther("accessModes");
}

const hasOtherClaims = (observation: Observation, member: ObservedMember) =>
  boundClaimsOf(observation.spec, member).some(({ claim, wanted }) => differs(observation, claim, wanted));

const differsSinceUpgrade = ({ record, spec }: Observation, { claim }: ObservedMember) =>
  isFromEarlierRelease(claim) && record.storageAtUpgrade === storageFingerprint(spec);

export function needsNewClaims(observation: Assessed, member: ObservedMember): boolean {
  const { pod } = observation.spec;
  if (
    !member.claim ||
    !pod?.persistentVolumeClaimSpec ||
    refusalFor(observation, "StorageShrinkRefused") ||
    observation.record.founding
  )
    return false;
  if (Boolean(annotationOf(member.claim, "wal")) !== Boolean(pod.walPersistentVolumeClaimSpec)) return true;
  return hasOtherClaims(observation, member) && !differsSinceUpgrade(observation, member);
}

export function storageLeftAsItWas(state: ClusterState): Explanation | undefined {
  const left = state.members.filter((member) => differsSinceUpgrade(state, member) && hasOtherClaims(state, member));
  return left.length > 0
    ? explained("DiffersSinceUpgrade", `the PVCs ${namesOf(left)} do not match the spec`)
    : undefined;
}

const volumeOf = ({ claim, pod }: ObservedMember) =>
  claim
    ? requestOf(claim.spec)
    : pod?.object.spec?.volumes?.find(({ name }) => name === "etcd-data")?.emptyDir?.sizeLimit;

const sizeOf = (quantity: string | undefined) => bytesOf(quantity) || Infinity;

/** The database, its copy during a defragmentation, and two WAL files. */
const spaceNeeded = ({ voters }: Pick<Observation, "voters">) =>
  2 * Math.max(0, ...voters.map(({ answer }) => answer?.dbSize ?? 0)) + 128 * MiB;

function refusalOf(
  { spec: { pod }, voters }: Observation,
  isSmaller: boolean,
  wanted: number,
): Explanation | undefined {
  const refuse = (message: string): Explanation => ({ reason: "StorageShrinkRefused", message });
  if (sizeOf(requestOf(pod?.walPersistentVolumeClaimSpec)) < leastWalSize) {
    return refuse(`the WAL does not fit its PVC; ask for ${quantityOf(leastWalSize)} or more`);
  }
  const needed = spaceNeeded({ voters });
  // The size is rounded up to a power of two, so that the message does not change with every write.
  const advised = quantityOf(2 ** Math.ceil(Math.log2(needed)));
  return isSmaller && wanted < needed
    ? refuse(`the data does not fit a volume of ${quantityOf(wanted)}; ask for ${advised} or more`)
    : undefined;
}

/** While a smaller size is refused, or the data's size is unknown, a repair gets a PVC of the present size. */
export function checkStorage(observation: Observation): Verdict {
  const { spec, voters, members, stored } = observation;
  const claimSpec = spec.pod?.persistentVolumeClaimSpec;
  const wanted = sizeOf(claimSpec ? requestOf(claimSpec) : spec.pod?.emptyDir?.sizeLimit);
  const [largest] = voters
    .filter(({ claim, pod }) => claim ?? pod)
    .toSorted((a, b) => sizeOf(volumeOf(b)) - sizeOf(volumeOf(a)) || 0);
  const isSmaller =
    Boolean(observation.record.clusterID) && largest !== undefined && wanted < sizeOf(volumeOf(largest));
  // PVCs that someone else expanded are larger than the spec, although nobody has asked to shrink them.
  const wasLowered = voters.some(
    (voter) => (voter.claim ?? voter.pod) && wanted < sizeOf(annotationOf(voter.claim, "requested") ?? volumeOf(voter)),
  );
  const why = refusalOf(observation, isSmaller && wasLowered, wanted);
  // Members on PVCs can go on being restarted on them. Any other change would put a member on the refused volume.
  const staysOnClaims = claimSpec && voters.length > 0 && voters.every(({ claim }) => claim);
  const refusal = why && { ...why, stopsUpdates: !staysOnClaims };
  const hasEarlierClaims = members.some(({ claim }) => isFromEarlierRelease(claim));
  const storageAtUpgrade = hasEarlierClaims ? (stored.storageAtUpgrade ?? storageFingerprint(spec)) : undefined;
  const record = { ...observation.record, storageAtUpgrade };
  const keepsSize = isSmaller && (wanted < spaceNeeded(observation) || voters.every(({ answer }) => !answer));
  if (!keepsSize || !claimSpec || !largest?.claim) return { record, refusal };
  const persistentVolumeClaimSpec = { ...claimSpec, resources: largest.claim.spec?.resources };
  return { spec: { ...spec, pod: { ...spec.pod, persistentVolumeClaimSpec } }, record, refusal };
}

/** A kubelet that can grow a mounted file system does so at its next sync of the Pod, within about 90 s. */
const growsOnlineWithin = 120_000;

/** Whether a volume has grown, and its file system will follow only when a new Pod mounts it. */
export function awaitsRemount({ now }: Observation, member: ObservedMember): boolean {
  return claimsStillGrowing({ members: [member] }).some(({ status }) => {
    const pendingFor = now - Date.parse(conditionOf(status, "FileSystemResizePending")?.lastTransitionTime ?? "");
    return pendingFor > growsOnlineWithin && (member.pod?.age ?? 0) > pendingFor;
  });
}
