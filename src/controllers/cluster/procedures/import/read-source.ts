/** Asks the etcd that `spec.import` names for its members and their health. */
import { ExplainedError, type Explanation } from "../../../../api/reasons.ts";
import type { EtcdAdmin, ListedMember } from "../../../../etcd/admin.ts";
import type { Endpoint } from "../../../../etcd/connection.ts";
import { isDenial, stableMessage } from "../../../../etcd/errors.ts";
import { minorOf } from "../../../../etcd/versions.ts";
import type { KubeClient } from "../../../../framework/index.ts";
import { isOwnMember, type Named, nameOfListed } from "../../../../resources/cluster/addresses.ts";
import { readClientCredentials } from "../../../../resources/secrets/certificates.ts";
import { endpointFor, parseAddress } from "../../../shared/etcd-addresses.ts";
import type { MemberResponse, Readings, Source, SourceMember } from "../../model/observation.ts";
import { askMember } from "../../observe/etcd.ts";

export interface SourceAccess {
  client: KubeClient;
  etcd: EtcdAdmin;
  /** Whether the source must be in the cluster's own namespace. */
  confinesEndpoints?: boolean;
}

export type Importer = Named & Pick<Readings, "stored" | "tls" | "login" | "etcdReport">;

async function endpointAt(
  access: SourceAccess,
  { namespace }: Named,
  url: string,
  tls: Endpoint["tls"],
): Promise<Endpoint> {
  const address = parseAddress("spec.import.endpoints", url, tls !== undefined);
  return endpointFor(access.client, { namespace, confined: access.confinesEndpoints }, address, tls);
}

function problemWith(url: string, error: unknown): Explanation {
  if (error instanceof ExplainedError) return { reason: error.reason, message: error.message };
  return isDenial(error)
    ? {
        reason: "AccessDenied",
        message: `${url} refuses the operator; name root's password in spec.import.credentialsSecret`,
      }
    : { reason: "SourceUnreachable", message: `${url} does not answer: ${stableMessage(error)}` };
}

/** Collects the answers by member ID, because several URLs may lead to one member. */
function questioner(access: SourceAccess, cluster: Importer, tls: Endpoint["tls"]) {
  const answers = new Map<string, MemberResponse>();
  const problems = new Map<string, Explanation>();
  async function ask(url: string) {
    try {
      const endpoint = { ...(await endpointAt(access, cluster, url, tls)), login: cluster.login };
      const answer = await askMember(access.etcd, endpoint);
      if (answer.denied) throw new Error("permission denied");
      // An old Pod may have restored a separate cluster from its own snapshots.
      if (answer.clusterID === (cluster.stored.clusterID ?? answer.clusterID)) answers.set(answer.id, answer);
    } catch (error) {
      problems.set(url, problemWith(url, error));
    }
  }
  return { answers, problems, ask };
}

async function listFrom(etcd: EtcdAdmin, answers: MemberResponse[]): Promise<Source["list"]> {
  const from =
    answers.find(({ quorate, id, leaderID }) => quorate && id === leaderID) ?? answers.find(({ quorate }) => quorate);
  const members = from && (await etcd.members(from.endpoint).catch(() => undefined));
  return from && members && { clusterID: from.clusterID, members, confirmed: true };
}

async function peerProblem(access: SourceAccess, cluster: Importer, { name, peerURL }: ListedMember) {
  try {
    const tls = peerURL.startsWith("https:") ? cluster.tls.peer?.credentials : undefined;
    return await access.etcd.dialPeer(await endpointAt(access, cluster, peerURL, tls)).then(() => undefined);
  } catch (error) {
    return `the peer URL ${peerURL} of ${name}: ${stableMessage(error).split("\n")[0]}`;
  }
}

async function detailsOf(access: SourceAccess, cluster: Importer, members: SourceMember[]): Promise<Source["details"]> {
  const at = members.find(({ healthy }) => healthy)?.answer?.endpoint;
  if (!at) return undefined;
  const { etcd } = access;
  const joins = cluster.spec.import?.method !== "Copy";
  const [{ quota }, hasV2Keys, ...peerProblems] = await Promise.all([
    etcd.space(at).catch(() => ({ quota: undefined })),
    // Before etcd 3.4 the v2 API is on by default, so there a failure must not pass for an empty store.
    etcd.hasV2Keys(at).catch(() => members.some(({ answer }) => answer && minorOf(answer) < 4)),
    ...members.map(({ listed }) => (joins ? peerProblem(access, cluster, listed) : Promise.resolve(undefined))),
  ]);
  return { quota, hasV2Keys, peerProblem: peerProblems.find(Boolean) };
}

export async function readSource(
  access: SourceAccess,
  cluster: Importer,
  hasBegun: boolean,
): Promise<Source & { answering?: string }> {
  const { endpoints = [], clientTLSSecret, caSecret } = cluster.spec.import ?? {};
  // With the source's CAs, the operator's certificate for this cluster is good for the source too.
  let tls = caSecret ? cluster.tls.operator?.credentials : undefined;
  try {
    if (clientTLSSecret) tls = await readClientCredentials(access.client, cluster.namespace, clientTLSSecret);
  } catch (error) {
    if (!(error instanceof ExplainedError)) throw error;
    const list = cluster.etcdReport.list?.confirmed ? cluster.etcdReport.list : undefined;
    return { members: sourceMembers(cluster, list, new Map()), list, problem: problemWith("", error) };
  }
  const { answers, problems, ask } = questioner(access, cluster, tls);
  await Promise.all(endpoints.map(ask));
  const own = cluster.etcdReport.list;
  const list = own?.confirmed ? own : await listFrom(access.etcd, [...answers.values()]);

  // The endpoints may be one Service, so the members that it did not lead to are asked at their own URLs.
  const unasked = sourceMembers(cluster, list, answers).filter(({ answer }) => !answer);
  await Promise.all(
    unasked.flatMap(
      ({ listed }) =>
        listed.clientURLs
          ?.slice(0, 1)
          .filter((url) => !problems.has(url))
          .map(ask) ?? [],
    ),
  );

  const members = sourceMembers(cluster, list, answers);
  if (list?.members.some(({ learner }) => learner)) {
    for (const member of members)
      member.peersReached = member.answer && (await access.etcd.peersReached(member.answer.endpoint));
  }
  const isComplete = list && members.every(({ answer }) => answer);
  const mixed = new Set([...answers.values()].map(({ clusterID }) => clusterID)).size > 1;
  const problem: Explanation | undefined = mixed
    ? { reason: "MixedClusters", message: "spec.import.endpoints belong to different etcd clusters" }
    : [...problems]
        .sort(([a], [b]) => (a < b ? -1 : 1))
        .map(([, each]) => each)
        .find(() => !isComplete);
  const [answering] = [...answers.values()].map(({ endpoint }) => endpoint.address).sort();
  return {
    members,
    list,
    problem,
    answering,
    details: hasBegun ? undefined : await detailsOf(access, cluster, members),
  };
}

function sourceMembers(cluster: Named, list: Source["list"], answers: Map<string, MemberResponse>): SourceMember[] {
  return (list?.members ?? [])
    .filter((listed) => !isOwnMember(cluster, listed))
    .map((listed) => {
      const answer = answers.get(listed.id);
      const healthy = answer?.quorate ?? false;
      return {
        name: nameOfListed(listed),
        id: listed.id,
        listed,
        answer,
        healthy,
        leader: healthy && answer?.leaderID === listed.id,
      };
    });
}
