/** Updates the record of members in the status: from etcd if it has quorum, and otherwise from Pods and PVCs. */
import type { ClusterRecord, RosterEntry } from "../../../api/cluster-status.ts";
import { timestamp } from "../../../api/kind.ts";
import type { ListedMember } from "../../../etcd/admin.ts";
import type { Claim, KubeObject } from "../../../framework/index.ts";
import { isOwnMember, nameOfListed } from "../../../resources/cluster/addresses.ts";
import { annotationOf } from "../../../resources/cluster/annotations.ts";
import { isImporting } from "../model/members.ts";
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

/** Restored PVCs may appear one by one, so this only adds to the roster until etcd has confirmed it. */
function fromPodsAndClaims(holders: KubeObject[], known: RosterEntry[], clusterID: string | undefined): RosterEntry[] {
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

/** Even without quorum, one member's list shows which members' PVCs are missing. */
function withUnconfirmedMembers(roster: RosterEntry[], listed: ListedMember[] = []): RosterEntry[] {
  const unknown = fromEtcd(listed, []).filter(({ name }) => !roster.some((entry) => entry.name === name));
  return [...roster, ...unknown];
}

/**
 * Without learners (before etcd 3.4), a new member can start, vote and be lost along with quorum between two
 * reconciles. etcd lists its name once it has started.
 */
function withStartedJoiners(roster: RosterEntry[], listed: ListedMember[] = []): RosterEntry[] {
  return roster.map((entry) => {
    const voter = entry.role === "joiner" && listed.find(({ name, learner }) => name === entry.name && !learner);
    return voter ? { ...entry, id: voter.id, role: "voter" } : entry;
  });
}

/** Recovers a bootstrap whose status was lost, from the list of initial members that their Pods and PVCs carry. */
function interruptedBootstrap(holders: KubeObject[]): ClusterRecord | undefined {
  const initialMember = holders.find((holder) => annotationOf(holder, "founders"));
  const [token, version] = [annotationOf(initialMember, "token"), annotationOf(initialMember, "version")];
  if (!token || !version) return undefined;
  const names = annotationOf(initialMember, "founders")?.split(",") ?? [];
  // It is unknown whether any of them was allowed to start, so assume that one was.
  return { founding: { token, version, started: true }, roster: names.map((name) => ({ name, role: "voter" })) };
}

function withLatestDetails(entry: RosterEntry, readings: Readings, own: Own, clusterID?: string): RosterEntry {
  const { etcdReport, now, spec } = readings;
  const pod = own.pods.find(({ name }) => name === entry.name);
  const reply = etcdReport.answers.get(entry.name);
  const answer = reply?.clusterID === clusterID ? reply : undefined;
  // A Ready Pod that only the operator cannot reach is not down.
  const isParked =
    isImporting(readings) &&
    entry.role === "learner" &&
    (answer?.leaderID ?? etcdReport.withoutLogin?.includes(entry.name));
  // An import's learner may wait for the cutover for any length of time.
  const up = isParked || (answer ? answer.quorate : pod?.ready);
  const timed = etcdReport.list?.confirmed && entry.role !== "joiner" && !spec.paused && !spec.hibernated;
  return {
    ...entry,
    version: answer?.version ?? entry.version,
    node: pod?.node ?? entry.node,
    claimed: own.claims.some(({ metadata }) => metadata.name === entry.name) || entry.claimed,
    awaitsQuota: pod ? undefined : entry.awaitsQuota,
    downSince: timed && !up ? (entry.downSince ?? timestamp(now)) : undefined,
  };
}

export function currentRecord(readings: Readings, own: Own, { problem, ...identity }: Identity): ClusterRecord {
  const { stored, etcdReport } = readings;
  if (problem) return {};
  const holders = [...own.claims, ...own.pods.map(({ object }) => object)];
  const known = stored.roster ?? [];
  // The roster never holds a source's members, which the rules would take for members that have lost their Pods.
  const listed = etcdReport.list?.members.filter((member) => !isImporting(readings) || isOwnMember(readings, member));
  let record: ClusterRecord = { ...identity, founding: stored.founding, roster: known };

  if (etcdReport.list?.confirmed) {
    const { clusterID } = etcdReport.list;
    const lineage = identity.lineage ?? clusterID;
    record = { ...identity, clusterID, lineage, roster: fromEtcd(listed ?? [], known), rosterConfirmed: true };
  } else if (stored.rosterConfirmed) {
    record = { ...record, roster: withStartedJoiners(known, listed), rosterConfirmed: true };
  } else if (identity.clusterID || identity.adopted) {
    record.roster = withUnconfirmedMembers(fromPodsAndClaims(holders, known, identity.clusterID), listed);
  } else if (!stored.founding) {
    record = { ...record, ...interruptedBootstrap(holders) };
  }

  const roster = record.roster?.map((entry) => withLatestDetails(entry, readings, own, record.clusterID)) ?? [];
  return { ...record, roster: roster.length > 0 ? roster.sort((a, b) => (a.name < b.name ? -1 : 1)) : undefined };
}
