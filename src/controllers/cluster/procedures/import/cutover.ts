/** Ends an import by removing the source's members. */
import { pastTime, timestamp } from "../../../../api/kind.ts";
import { etcdClusterOf } from "../../../../resources/cluster/addresses.ts";
import type { Peer, SourceMember } from "../../model/observation.ts";
import type { ClusterState } from "../../model/state.ts";
import { blocked, type Decision, namesOf, wait } from "../../model/steps.ts";
import { withoutClaims } from "../../rules/common/progress.ts";
import { mayRemove } from "../../rules/common/quorum.ts";
import { removal } from "../../rules/members/stop-voter.ts";
import { isServing } from "../../rules/members/voters-to-stop.ts";
import { checkOtherImports } from "./checks.ts";
import { leaveSource } from "./join.ts";
import { endImport, importRecordStep } from "./record.ts";
import { isCuttingOver } from "./source.ts";

const reason = "CuttingOver";

/** A removed Pod of Bitnami's chart adds itself back as soon as it restarts, which takes the kubelet up to this long. */
const returnsWithin = 12_000;

/** An idle EtcdCluster is reconciled about once a minute, and only a member that it still has can tell it of the import. */
const sourceNoticesWithin = 90_000;

const removedOf = ({ stored }: ClusterState) => stored.import?.removed ?? [];

/** It is back under a new ID. Removing it again while it runs would only repeat that. */
const hasReturned = (state: ClusterState, { name, id }: Peer) =>
  removedOf(state).some((removed) => removed.name === name && removed.id !== id);

/** A StatefulSet scales down from its highest ordinal. */
const highestFirst = (a: { name: string }, b: { name: string }) =>
  b.name.localeCompare(a.name, "en", { numeric: true });

/** A member that was removed out of turn is not named yet, because scaling down to it would stop voters too. */
export function oldMembersToStop(state: ClusterState): string | undefined {
  const { joined, from, removed: all } = state.stored.import ?? {};
  if (from) return `delete the EtcdCluster ${from} ${joined ? "once the import has finished" : "now"}`;
  if (joined === false && !all) return "the source's members are no longer part of this cluster";
  const present = state.source?.members.filter((member) => !hasReturned(state, member)) ?? [];
  const gone = removedOf(state).filter((removed) => present.every((member) => highestFirst(removed, member) < 0));
  return gone.length > 0 ? `stop the old members ${namesOf(gone)} now, by scaling their StatefulSet down` : undefined;
}

function removeOld(state: ClusterState, member: SourceMember): Decision | undefined {
  const { id = "", name } = member;
  if (!mayRemove(state, member)) return wait(reason, `${name} is removed once the other voters are healthy`, 1000);
  if (removedOf(state).some((removed) => removed.id === id))
    return removal(state, member, "the import is cutting over");
  const removed = [...removedOf(state).filter((each) => each.name !== name), { name, id, time: timestamp(state.now) }];
  const step = importRecordStep(state, { removed, from: etcdClusterOf(member.listed) });
  return { ...step, reason, message: `prepare to remove the old member ${name}` };
}

export function finishImport(state: ClusterState): Decision | undefined {
  if (!state.quorum || state.source?.members.length !== 0) return undefined;
  const last = Math.max(0, ...removedOf(state).map(({ time }) => pastTime(time, state.now)));
  const left = last + returnsWithin - state.now;
  if (left > 0)
    return wait(reason, oldMembersToStop(state) ?? "waiting for the old members to stop", Math.min(left, 1000));
  return endImport(state, { reason, message: "finish the import" }, ["Imported"]);
}

export function cutOver(state: ClusterState): Decision | undefined {
  const { spec, quorum, voters, source, gateway } = state;
  if (!quorum || !source) return undefined;
  if (source.members.length === 0 || !isCuttingOver(state) || checkOtherImports(state, source)) return undefined;

  const old = source.members.toSorted(highestFirst);
  // etcd adds no member while a voter is down. One that has only just added itself back is given time to start.
  const down = old.find(({ healthy }) => !healthy);
  const isReady = voters.length >= spec.size && voters.every((voter) => isServing(state, voter)) && !gateway;
  if (down && (voters.length > 0 || isReady)) return removeOld(state, down);
  if (!isReady) return undefined;

  // Members that joined before the spec had PVCs are replaced while the source still has the data on its volumes.
  const fleeting = spec.pod?.persistentVolumeClaimSpec && !state.stored.import?.removed ? withoutClaims(state) : [];
  if (fleeting.length > 0) return leaveSource(state, fleeting, "it has no PVC");

  const [from] = old.flatMap(({ listed }) => etcdClusterOf(listed) ?? []);
  if (from && !state.stored.import?.removed && voters.every(({ pod }) => (pod?.uptime ?? 0) < sourceNoticesWithin))
    return wait(reason, `giving EtcdCluster ${from} time to notice that it is being imported`, 1000);

  const leader = old.find((member) => member.leader);
  const [heir] = voters;
  if (leader && heir?.id) {
    return {
      kind: "moveLeader",
      via: leader,
      id: heir.id,
      reason,
      message: `move leadership from ${leader.name} to ${heir.name}`,
    };
  }
  const next = old.find((member) => !hasReturned(state, member));
  if (next) return removeOld(state, next);
  return blocked(
    "MemberReturned",
    `${namesOf(old)} added itself back; stop its Pod now, by scaling its StatefulSet down`,
    1000,
  );
}
