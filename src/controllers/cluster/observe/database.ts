/** Reads what the members' status does not say about their data: some sizes, and whether the v2 store holds keys. */
import type { EtcdAdmin } from "../../../etcd/admin.ts";
import type { Space } from "../../../etcd/metrics.ts";
import { releaseOf } from "../../../etcd/versions.ts";
import { podAddress, ports } from "../../../resources/cluster/addresses.ts";
import { annotationOf } from "../../../resources/cluster/annotations.ts";
import { quotaVariable } from "../../../resources/cluster/etcd-container.ts";
import { etcdContainer, etcdSpecOf } from "../../../resources/cluster/pod-status.ts";
import { isAlarmed, isCutOff, minFragmentationOf } from "../model/members.ts";
import type { Observation, ObservedMember } from "../model/observation.ts";

const hasHiddenQuota = ({ pod }: ObservedMember) =>
  pod?.object.spec?.containers.some(({ env }) => env?.some((set) => set.name === quotaVariable && set.valueFrom));

/** A metrics response is large, so it is requested only for a figure that a decision needs and the status lacks. */
export async function scrapeSizes(etcd: EtcdAdmin, observation: Observation): Promise<Map<string, Space>> {
  const scraped = new Map<string, Space>();
  const reads = observation.voters.map(async (member) => {
    const { name, healthy, answer, pod } = member;
    // The metrics port needs no certificate, so it answers even where a bad setting keeps the operator out.
    if (observation.record.founding && !answer && pod?.running && etcdContainer(pod.object)?.ready) {
      const address = podAddress(pod.object.status?.podIP ?? "", ports.metrics);
      scraped.set(name, await etcd.space({ address }).catch(() => ({})));
    }
    if (!answer) return;
    const sizeMatters = answer.dbSize >= minFragmentationOf(observation) || isAlarmed(observation, "Nospace");
    const lacksSize = healthy && (hasHiddenQuota(member) || (sizeMatters && answer.dbSizeInUse === undefined));
    const lacksCompactRevision = member === observation.quorum && isAlarmed(observation, "Nospace");
    const mayBeRestarted = isCutOff(observation, member) || annotationOf(pod?.object, "slow");
    if (!lacksSize && !lacksCompactRevision && !mayBeRestarted) return;
    scraped.set(name, await etcd.space(answer.endpoint).catch(() => ({})));
  });
  await Promise.all(reads);
  return scraped;
}

const variableOn = ({ pod }: ObservedMember, variable: string) =>
  etcdSpecOf(pod?.object)?.env?.some(({ name }) => name === variable);

/** The v2 API is on by default before etcd 3.4. With v2v3, it keeps its keys in the v3 store. */
const mayServeV2 = (member: ObservedMember) =>
  (releaseOf(member.version ?? "").minor < 4 || variableOn(member, "ETCD_ENABLE_V2")) &&
  !variableOn(member, "ETCD_EXPERIMENTAL_ENABLE_V2V3");

/** A snapshot lacks v2 keys, so any rebuild would lose them. While no member can say, the last result is kept. */
export async function hasV2Keys(etcd: EtcdAdmin, { stored, voters }: Observation): Promise<true | undefined> {
  const answering = voters.filter(({ answer }) => answer);
  const at = answering.find(mayServeV2)?.answer?.endpoint;
  if (answering.length === 0 || (!at && voters.some(mayServeV2))) return stored.v2Keys || undefined;
  return (at && (await etcd.hasV2Keys(at).catch(() => stored.v2Keys))) || undefined;
}
