/**
 * Notices a burst of writes or a NOSPACE alarm between passes. No Kubernetes event signals either, so the clusters that
 * have little room are asked for their status. That takes at most one request a second, however many there are.
 */
import { EtcdSession, type MemberStatus } from "../../etcd/admin.ts";
import type { Endpoint } from "../../etcd/connection.ts";
import { MiB } from "../../resources/cluster/default-quota.ts";
import { keyOf, type ObjectRef } from "../../runtime/kube/objects.ts";
import type { ClusterState } from "./model/state.ts";
import { spaceOf } from "./rules/common/database-size.ts";
import { nextLookAtSize } from "./rules/space/filling.ts";

const interval = 1000;
/** A cluster is asked once in each interval for this much room, and half as often for twice as much. */
const roomPerInterval = 64 * MiB;
/** A database with more room than this is unlikely to fill up before the next pass. */
const enoughRoom = 1024 * MiB;
/** Writes that take this share of the room since the last pass are a burst. */
const burst = 1 / 16;

interface Candidate {
  ref: ObjectRef;
  endpoint: Endpoint;
  /** In intervals: how long it may go without being asked, and how long it has. */
  period: number;
  waited: number;
  /** A pass is due once this many bytes are in use. */
  mostInUse: number;
}

function candidateOf(state: ClusterState): Candidate | undefined {
  const leader = state.voters.find((voter) => voter.leader);
  if (!leader?.answer || leader.answer.alarms?.length) return undefined;
  const { size, inUse = size, quota } = spaceOf(state, leader);
  if (quota - size >= enoughRoom) return undefined;
  return {
    ref: { name: state.name, namespace: state.namespace },
    endpoint: leader.answer.endpoint,
    period: Math.max(1, (quota - size) / roomPerInterval),
    waited: 0,
    mostInUse: nextLookAtSize(state) === undefined ? Infinity : inUse + (quota - inUse) * burst,
  };
}

async function statusAt(endpoint: Endpoint, term: AbortSignal): Promise<MemberStatus> {
  using etcd = new EtcdSession(term);
  return await etcd.status(endpoint);
}

const urgencyOf = ({ waited, period }: Candidate) => waited / period;

export function sizeWatch(wake: (ref: ObjectRef) => void, ask = statusAt) {
  const candidates = new Map<string, Candidate & { term: AbortSignal }>();
  let timer: NodeJS.Timeout | undefined;

  function forget(ref: ObjectRef) {
    candidates.delete(keyOf(ref));
    if (candidates.size > 0) return;
    clearInterval(timer);
    timer = undefined;
  }

  async function askNext() {
    for (const { ref, term } of candidates.values()) if (term.aborted) forget(ref);
    if (candidates.size === 0) return;
    for (const candidate of candidates.values()) candidate.waited++;
    const next = candidates.values().reduce((a, b) => (urgencyOf(b) > urgencyOf(a) ? b : a));
    if (urgencyOf(next) < 1) return;
    next.waited = 0;
    // The kubelet's probe reports a member that does not answer.
    const status = await ask(next.endpoint, next.term).catch(() => undefined);
    if (status?.alarms?.length || (status?.dbSizeInUse ?? 0) > next.mostInUse) wake(next.ref);
  }

  return {
    forget,
    /** `term` ends when this replica loses the cluster. */
    update(state: ClusterState, term: AbortSignal) {
      const candidate = candidateOf(state);
      if (!candidate) return forget(state);
      candidates.set(keyOf(state), { ...candidate, term });
      timer ??= setInterval(() => void askNext(), interval).unref();
    },
  };
}
