/** Keeps the members on their present quota while the new one fits either their data or their volumes badly. */
import { bytesOf, quantityOf } from "../../../../api/units.ts";
import { annotationOf } from "../../../../resources/cluster/annotations.ts";
import { requestOf, usesDefaultQuota, volumeNeededFor } from "../../../../resources/cluster/default-quota.ts";
import { quotaVariable } from "../../../../resources/cluster/etcd-container.ts";
import { compactionVariables, retentionVariable } from "../../manifests/environment.ts";
import { wantedQuota } from "../../manifests/sizing.ts";
import { isAlarmed, variableOf } from "../../model/members.ts";
import type { Observation, ObservedMember } from "../../model/observation.ts";
import type { Assessed, Member, Refusal, Verdict } from "../../model/state.ts";
import { compacts, fits, spaceOf } from "../common/database-size.ts";

const capacityOf = ({ claim }: ObservedMember) => bytesOf(claim?.status?.capacity?.["storage"]);

/** The PVC says which quota its data has, for the time when there is no Pod. */
export const presentQuota = (observation: Observation, member: ObservedMember) =>
  member.pod && !member.pod.ending ? spaceOf(observation, member).quota : Number(annotationOf(member.claim, "quota"));

function refusalOf({ spec, voters }: Observation, wanted: number, present: number): string | undefined {
  if (wanted < present) {
    const size = Math.max(...voters.map(({ answer }) => answer?.dbSize ?? 0));
    // The size is rounded up to a power of two, so that the message does not change with every write.
    const advised = quantityOf(Math.min(present, 2 ** Math.ceil(Math.log2(size / 0.9))));
    return fits(size, wanted)
      ? undefined
      : `the database does not fit a quota of ${quantityOf(wanted)}, and etcd would refuse writes; ask for ${advised} or more`;
  }
  const requested = bytesOf(requestOf(spec.pod?.persistentVolumeClaimSpec));
  const needed = volumeNeededFor(wanted);
  if (!voters.some((voter) => Math.max(requested, capacityOf(voter)) < needed)) return undefined;
  const cure = Number.isFinite(needed) ? `raise the PVCs' storage request to ${quantityOf(needed)}` : "set a limit";
  return `the volumes could fill before the new quota is reached, and etcd would crash; ${cure}`;
}

export function checkQuota(observation: Observation): Verdict {
  const { spec, voters, record } = observation;
  const wanted = wantedQuota(observation);
  const present = Math.max(0, ...voters.map((voter) => presentQuota(observation, voter) || 0));
  if (!wanted || !present || wanted === present || record.founding) return {};
  const message = refusalOf(observation, wanted, present);
  const isSizeUnknown = wanted < present && voters.every(({ answer }) => !answer);
  if (!message && !isSizeUnknown) return {};

  const etcdEnv = spec.pod?.etcdEnv?.filter(({ name }) => name !== quotaVariable) ?? [];
  if (!Number.isFinite(present)) etcdEnv.push({ name: quotaVariable, value: "-1" });
  const quota = Number.isFinite(present) ? present : undefined;
  const refusal: Refusal | undefined = message ? { reason: "QuotaRefused", message, stopsUpdates: true } : undefined;
  return { spec: { ...spec, quota, pod: { ...spec.pod, etcdEnv } }, refusal };
}

const raisesQuota = (state: Observation, member: Member) => (wantedQuota(state) ?? 0) > spaceOf(state, member).quota;

/** A volume that can be expanded only offline grows when the member's next Pod mounts it. */
export function mustGrowFirst(state: Observation, member: Member): boolean {
  const growsAtMount = member.claim?.status?.conditions?.some(({ type }) => type === "FileSystemResizePending");
  const isTooSmall = capacityOf(member) < volumeNeededFor(wantedQuota(state) ?? 0);
  const isGrowing = capacityOf(member) < bytesOf(requestOf(state.spec.pod?.persistentVolumeClaimSpec));
  return member.needs === "recreate" && raisesQuota(state, member) && isTooSmall && isGrowing && !growsAtMount;
}

/** Whether etcd refuses writes, and the member's next Pod has what the status advises for that. */
export function awaitsCureForNoSpace(state: Assessed, member: Member): boolean {
  if (!isAlarmed(state, "Nospace") || !member.pod) return false;
  const variables = [...compactionVariables(state), ...(state.spec.pod?.etcdEnv ?? [])];
  const willCompact = variables.some(({ name, value }) => name === retentionVariable && /[1-9]/.test(value ?? ""));
  return raisesQuota(state, member) || (willCompact && !compacts(member));
}

/** The template hash leaves the default quota out, as it is not in the spec. */
export const lacksRaisedDefault = ({ spec, record }: Observation, member: Member) =>
  usesDefaultQuota(spec) && Number(variableOf(member, quotaVariable)) < (record.defaultQuota ?? 0);
