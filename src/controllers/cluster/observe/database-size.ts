/** Reads from members' metrics the sizes that their status does not report. */
import type { EtcdAdmin } from "../../../etcd/admin.ts";
import type { Space } from "../../../etcd/metrics.ts";
import { podAddress, ports } from "../../../resources/cluster/addresses.ts";
import { quotaVariable } from "../../../resources/cluster/etcd-container.ts";
import { etcdContainer } from "../../../resources/cluster/pod-status.ts";
import { isAlarmed, minFragmentationOf } from "../model/members.ts";
import type { Observation, ObservedMember } from "../model/observation.ts";

const hasHiddenQuota = ({ pod }: ObservedMember) =>
  pod?.object.spec?.containers.some(({ env }) => env?.some((set) => set.name === quotaVariable && set.valueFrom));

/** A metrics response is large, so it is requested only for a size that a decision needs and the status lacks. */
export async function scrapeSizes(etcd: EtcdAdmin, observation: Observation): Promise<Map<string, Space>> {
  const scraped = new Map<string, Space>();
  const reads = observation.voters.map(async (member) => {
    const { name, healthy, answer, pod } = member;
    // The metrics port needs no certificate, so it answers even where a bad setting keeps the operator out.
    if (observation.record.founding && !answer && pod?.running && etcdContainer(pod.object)?.ready) {
      const address = podAddress(pod.object.status?.podIP ?? "", ports.metrics);
      scraped.set(name, await etcd.space({ address }).catch(() => ({})));
    }
    if (!healthy || !answer) return;
    const sizeMatters = answer.dbSize >= minFragmentationOf(observation) || isAlarmed(observation, "Nospace");
    if (!hasHiddenQuota(member) && !(sizeMatters && answer.dbSizeInUse === undefined)) return;
    scraped.set(name, await etcd.space(answer.endpoint).catch(() => ({})));
  });
  await Promise.all(reads);
  return scraped;
}
