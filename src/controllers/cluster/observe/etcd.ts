/** Queries the status of every running member, and reads the member list from one of them. */
import type { EtcdAdmin } from "../../../etcd/admin.ts";
import { isDenial, stableMessage } from "../../../etcd/errors.ts";
import type { Endpoint } from "../../../etcd/connection.ts";
import { LoginUnavailable } from "../../../etcd/login.ts";
import { nameOfListed } from "../../../resources/cluster/addresses.ts";
import type { MemberResponse, MemberPod, EtcdReport } from "../model/observation.ts";

export async function askMember(etcd: EtcdAdmin, endpoint: Endpoint, pod?: MemberPod): Promise<MemberResponse> {
  const status = await etcd.status(endpoint);
  const read = !status.learner && status.leaderID !== undefined ? await etcd.read(endpoint) : "failed";
  const quorate = read !== "failed";
  const returning = quorate && pod?.start === "resume" && !pod.serving;
  const peersMet = returning ? await etcd.peersMet(endpoint).catch(() => undefined) : undefined;
  return { ...status, endpoint, quorate, peersMet, denied: read === "denied" };
}

export async function queryMembers(
  etcd: EtcdAdmin,
  pods: MemberPod[],
  endpointOf: (pod: MemberPod) => Endpoint,
  clusterID: string | undefined,
): Promise<EtcdReport> {
  const etcdReport: EtcdReport = { answers: new Map(), failures: new Map() };
  const fail = (name: string, error: unknown) => {
    etcdReport.answers.delete(name);
    etcdReport.failures.set(name, stableMessage(error));
    if (error instanceof LoginUnavailable) etcdReport.withoutLogin = [...(etcdReport.withoutLogin ?? []), name];
  };
  const asked = pods.map(async (pod) => {
    try {
      etcdReport.answers.set(pod.name, await askMember(etcd, endpointOf(pod), pod));
    } catch (error) {
      fail(pod.name, error);
    }
  });
  await Promise.all(asked);

  const reliability = ({ quorate, id, leaderID }: MemberResponse) => 2 * Number(quorate) + Number(id === leaderID);
  const sources = [...etcdReport.answers]
    .filter(([, answer]) => !answer.learner && answer.clusterID === (clusterID ?? answer.clusterID))
    .sort(([, a], [, b]) => reliability(b) - reliability(a));
  for (const [name, source] of sources) {
    const members = await etcd.members(source.endpoint).catch((error: unknown) => {
      // Count this as a failure. Otherwise it would look like lost quorum, when etcd only denies the operator access.
      if (isDenial(error)) fail(name, error);
    });
    // After a node restarts, a Pod's last known IP may belong to a member of another cluster.
    if (members?.some((listed) => listed.id === source.id && nameOfListed(listed) === name))
      return { ...etcdReport, list: { clusterID: source.clusterID, members, confirmed: source.quorate } };
  }
  return etcdReport;
}
