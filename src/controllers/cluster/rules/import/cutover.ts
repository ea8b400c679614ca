/** Ends an import: by removing the source's members, or by leaving the source when the EtcdCluster is deleted. */
import { pastTime } from "../../../../api/clock.ts";
import { importFinalizer } from "../../../../api/import.ts";
import { timestamp } from "../../../../api/kind.ts";
import { explained } from "../../../../api/reasons.ts";
import type { Peer, SourceMember } from "../../model/observation.ts";
import type { ClusterState } from "../../model/state.ts";
import { blocked, type Decision, namesOf, type Step, wait } from "../../model/steps.ts";
import { mayRemove } from "../common/quorum.ts";
import { isCuttingOver } from "../common/source.ts";
import { removal } from "../members/stop-voter.ts";
import { isServing } from "../members/voters-to-stop.ts";
import { isRecoveryConfirmed } from "../rebuild/stop-proof.ts";
import { importFinalizerStep } from "./join.ts";

const reason = "CuttingOver";

/** A removed Pod of Bitnami's chart adds itself back as soon as it restarts, which takes the kubelet up to this long. */
const returnsWithin = 12_000;

const removedOf = ({ stored }: ClusterState) => stored.import?.removed ?? [];

/** It is back under a new ID. Removing it again while it runs would only repeat that. */
const hasReturned = (state: ClusterState, { name, id }: Peer) =>
  removedOf(state).some((removed) => removed.name === name && removed.id !== id);

/** A StatefulSet scales down from its highest ordinal. */
const highestFirst = (a: { name: string }, b: { name: string }) =>
  b.name.localeCompare(a.name, "en", { numeric: true });

/** A member that was removed out of turn is not named yet, because scaling down to it would stop voters too. */
export function oldMembersToStop(state: ClusterState): string | undefined {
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
  return {
    kind: "record",
    change: { import: { removed } },
    reason,
    message: `prepare to remove the old member ${name}`,
  };
}

function finish(state: ClusterState): Decision {
  const last = Math.max(0, ...removedOf(state).map(({ time }) => pastTime(time, state.now)));
  const left = last + returnsWithin - state.now;
  if (left > 0)
    return wait(reason, oldMembersToStop(state) ?? "waiting for the old members to stop", Math.min(left, 1000));
  return { ...importFinalizerStep(state, false), reason, message: "finish the import", events: ["Imported"] };
}

export function cutOver(state: ClusterState): Decision | undefined {
  const { spec, quorum, voters, source, gateway } = state;
  if (!quorum || !source) return undefined;
  if (source.members.length === 0) return finish(state);
  if (!isCuttingOver(state)) return undefined;

  const old = source.members.toSorted(highestFirst);
  // etcd adds no member while a voter is down. One that has only just added itself back is given time to start.
  const down = old.find(({ healthy }) => !healthy);
  const isReady = voters.length >= spec.size && voters.every((voter) => isServing(state, voter)) && !gateway;
  if (down && (voters.length > 0 || isReady)) return removeOld(state, down);
  if (!isReady) return undefined;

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

/** The source is gone for good, and a person has asked for a recovery from the cluster's own members. */
export function giveUpSource(state: ClusterState): Step | undefined {
  if (state.quorum || !isCuttingOver(state) || !isRecoveryConfirmed(state)) return undefined;
  return { ...importFinalizerStep(state, false), reason, message: "end the import without the source, to recover" };
}

const backOutWithin = 300_000;

/** Runs while the EtcdCluster is being deleted. */
export function backOut(state: ClusterState): Decision {
  const { cluster, members, quorum, source, now } = state;
  const why = { reason: "BackingOut" as const };
  const joined = members.filter(({ role, listed }) => (quorum ? listed : role !== "joiner"));
  const release = importFinalizerStep(state, false);
  // Without quorum there is no current member list, and the source may list a member of which no trace is left here.
  const isNeededBySource = !quorum || (joined.length > 0 && source?.members.length !== 0);
  if (!isNeededBySource) {
    return { ...release, ...why, message: "let the cluster be deleted, as the source no longer needs it" };
  }

  const member = joined.find(({ healthy }) => !healthy) ?? joined.find(({ leader }) => !leader) ?? joined[0];
  const heir = source?.members.find(({ healthy }) => healthy);
  if (member?.leader && heir?.id) {
    return {
      kind: "moveLeader",
      via: member,
      id: heir.id,
      ...why,
      message: `move leadership from ${member.name} to ${heir.name}`,
    };
  }
  const step =
    member && mayRemove(state, member) ? removal(state, member, "the EtcdCluster is being deleted") : undefined;
  if (step) return { ...step, ...why };

  // A member that still gives the source its quorum is kept for as long as it takes.
  const isOverdue = !quorum && now - Date.parse(cluster.metadata.deletionTimestamp ?? "") > backOutWithin;
  const names = namesOf(members) || "the new members";
  const { message } = explained("BackOutFailed", `${names} may still be members of the source`);
  if (isOverdue && members.every(({ pod }) => !pod || pod.ending))
    return { ...release, ...why, message, events: ["BackOutFailed"] };
  const cure = `bring the source's members back, or remove the finalizer ${importFinalizer} to delete the cluster regardless`;
  return blocked("SourceUnhealthy", `${names} cannot leave the source, which would have no quorum; ${cure}`, 1000);
}
