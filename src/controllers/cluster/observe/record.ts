/** Brings the stored record up to date: from etcd where it has quorum, and otherwise from Pods and claims. */
import type { ClusterRecord, RosterEntry } from "../../../api/cluster-status.ts";
import { timestamp } from "../../../api/kind.ts";
import type { ListedMember } from "../../../etcd/admin.ts";
import type { Claim, KubeObject } from "../../../framework/index.ts";
import { nameOfListed } from "../model/addresses.ts";
import { annotationOf } from "../model/annotations.ts";
import type { Readings, Identity, MemberPod } from "../model/observation.ts";

export interface Own {
  pods: MemberPod[];
  claims: Claim[];
}

function fromEtcd(listed: ListedMember[], known: RosterEntry[]): RosterEntry[] {
  const members = listed.map((member): RosterEntry => {
    const name = nameOfListed(member);
    const role = member.learner ? "learner" : "voter";
    return { ...known.find((entry) => entry.name === name), name, id: member.id, role };
  });
  const joiners = known.filter(({ name, role }) => role === "joiner" && !members.some((entry) => entry.name === name));
  return [...members, ...joiners];
}

/** Claims may arrive one by one, so this adds to what is known until etcd has confirmed it. */
function fromHolders(holders: KubeObject[], known: RosterEntry[], clusterID: string | undefined): RosterEntry[] {
  const roster = [...known];
  for (const holder of holders) {
    const { name } = holder.metadata;
    if (annotationOf(holder, "clusterID") !== clusterID || roster.some((entry) => entry.name === name)) continue;
    roster.push({
      name,
      role: "voter",
      id: annotationOf(holder, "memberID"),
      version: annotationOf(holder, "version"),
    });
  }
  return roster;
}

/** One member's word, without a quorum behind it, still tells whose claims are missing. */
function withUnconfirmedMembers(roster: RosterEntry[], listed: ListedMember[] = []): RosterEntry[] {
  const unknown = fromEtcd(listed, []).filter(({ name }) => !roster.some((entry) => entry.name === name));
  return [...roster, ...unknown];
}

/** Before learners, a joiner can start, vote and be lost with the quorum between two looks. etcd then has its name. */
function withStartedJoiners(roster: RosterEntry[], listed: ListedMember[] = []): RosterEntry[] {
  return roster.map((entry) => {
    const voter = entry.role === "joiner" && listed.find(({ name, learner }) => name === entry.name && !learner);
    return voter ? { ...entry, id: voter.id, role: "voter" } : entry;
  });
}

/** First members name each other, in case the status is lost before they have formed. */
function interruptedBootstrap(holders: KubeObject[]): ClusterRecord | undefined {
  const founder = holders.find((holder) => annotationOf(holder, "founders"));
  const [token, version] = [annotationOf(founder, "token"), annotationOf(founder, "version")];
  if (!token || !version) return undefined;
  const names = annotationOf(founder, "founders")?.split(",") ?? [];
  // Whether one of them was allowed to start is unknown, so assume it.
  return { founding: { token, version, started: true }, roster: names.map((name) => ({ name, role: "voter" })) };
}

function withLatestDetails(
  entry: RosterEntry,
  { etcdReport, now, spec }: Readings,
  own: Own,
  clusterID?: string,
): RosterEntry {
  const pod = own.pods.find(({ name }) => name === entry.name);
  const reply = etcdReport.answers.get(entry.name);
  const answer = reply?.clusterID === clusterID ? reply : undefined;
  // A Ready Pod that only the operator cannot reach is not down.
  const up = answer ? answer.quorate : pod?.ready;
  const timed = etcdReport.list?.confirmed && entry.role !== "joiner" && !spec.paused && !spec.hibernated;
  return {
    ...entry,
    version: answer?.version ?? entry.version,
    node: pod?.node ?? entry.node,
    claimed: own.claims.some(({ metadata }) => metadata.name === entry.name) || entry.claimed,
    downSince: timed && !up ? (entry.downSince ?? timestamp(now)) : undefined,
  };
}

export function currentRecord(readings: Readings, own: Own, { doubt, ...identity }: Identity): ClusterRecord {
  const { stored, etcdReport } = readings;
  if (doubt) return {};
  const holders = [...own.claims, ...own.pods.map(({ object }) => object)];
  const known = stored.roster ?? [];
  let record: ClusterRecord = { ...identity, founding: stored.founding, roster: known };

  if (etcdReport.list?.confirmed) {
    const { clusterID, members } = etcdReport.list;
    const lineage = identity.lineage ?? clusterID;
    record = { ...identity, clusterID, lineage, roster: fromEtcd(members, known), rosterConfirmed: true };
  } else if (stored.rosterConfirmed) {
    record = { ...record, roster: withStartedJoiners(known, etcdReport.list?.members), rosterConfirmed: true };
  } else if (identity.clusterID || identity.adopted) {
    record.roster = withUnconfirmedMembers(fromHolders(holders, known, identity.clusterID), etcdReport.list?.members);
  } else if (!stored.founding) {
    record = { ...record, ...interruptedBootstrap(holders) };
  }

  const roster = record.roster?.map((entry) => withLatestDetails(entry, readings, own, record.clusterID)) ?? [];
  return { ...record, roster: roster.length > 0 ? roster.sort((a, b) => (a.name < b.name ? -1 : 1)) : undefined };
}
