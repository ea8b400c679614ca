/** Finds out whether etcd's v2 store holds keys. A snapshot does not include them, so any rebuild would lose them. */
import type { EtcdAdmin } from "../../../etcd/admin.ts";
import { releaseOf } from "../../../etcd/versions.ts";
import { etcdSpecOf } from "../../../resources/cluster/pod-status.ts";
import type { Observation, ObservedMember } from "../model/observation.ts";

const variableOn = ({ pod }: ObservedMember, variable: string) =>
  etcdSpecOf(pod?.object)?.env?.some(({ name }) => name === variable);

/** The v2 API is on by default before etcd 3.4. With v2v3, it keeps its keys in the v3 store. */
const mayServeV2 = (member: ObservedMember) =>
  (releaseOf(member.version ?? "").minor < 4 || variableOn(member, "ETCD_ENABLE_V2")) &&
  !variableOn(member, "ETCD_EXPERIMENTAL_ENABLE_V2V3");

/** While no member that may serve the v2 API answers, the last known result is kept. */
export async function hasV2Keys(etcd: EtcdAdmin, { stored, voters }: Observation): Promise<true | undefined> {
  const answering = voters.filter(({ answer }) => answer);
  const at = answering.find(mayServeV2)?.answer?.endpoint;
  if (answering.length === 0 || (!at && voters.some(mayServeV2))) return stored.v2Keys || undefined;
  return (at && (await etcd.hasV2Keys(at).catch(() => stored.v2Keys))) || undefined;
}
