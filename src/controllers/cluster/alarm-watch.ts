import { httpGet } from "../../etcd/metrics.ts";
import { httpAddressOf } from "../../resources/cluster/addresses.ts";
import { keyOf, type ObjectRef } from "../../runtime/kube/objects.ts";
import type { ClusterState } from "./model/state.ts";
import { spaceOf } from "./rules/common/database-size.ts";

/**
 * Notices a NOSPACE alarm between resyncs. No Kubernetes event signals one, so the clusters that are closest to their
 * quota are asked for their health in turn. That takes one HTTP request a second, however many clusters there are.
 */

const interval = 1000;
const mostClusters = 4;
/** A database with more room than this is unlikely to fill up before the next resync. */
const enoughRoom = 1024 ** 3;

interface Candidate {
  ref: ObjectRef;
  address: string;
  room: number;
}

function candidateOf(state: ClusterState): Candidate | undefined {
  const leader = state.voters.find((voter) => voter.leader);
  const address = httpAddressOf(leader?.pod?.object);
  if (!leader || !address || leader.answer?.alarms?.length) return undefined;
  const { size, quota } = spaceOf(state, leader);
  const { name, namespace } = state;
  return quota - size < enoughRoom ? { ref: { name, namespace }, address, room: quota - size } : undefined;
}

async function isUnhealthy(address: string): Promise<boolean> {
  try {
    const response = await httpGet({ address }, "/health", AbortSignal.timeout(interval));
    return response.on("error", () => undefined).resume().statusCode === 503;
  } catch {
    // The kubelet's probe reports a member that does not answer.
    return false;
  }
}

export function alarmWatch(wake: (ref: ObjectRef) => void, ask = isUnhealthy) {
  const candidates = new Map<string, Candidate & { term: AbortSignal }>();
  let timer: NodeJS.Timeout | undefined;
  let turn = 0;

  function forget(ref: ObjectRef) {
    candidates.delete(keyOf(ref));
    if (candidates.size > 0) return;
    clearInterval(timer);
    timer = undefined;
  }

  async function askNext() {
    for (const { ref, term } of candidates.values()) if (term.aborted) forget(ref);
    const fullest = [...candidates.values()].sort((a, b) => a.room - b.room).slice(0, mostClusters);
    const next = fullest[turn++ % fullest.length];
    if (next && (await ask(next.address))) wake(next.ref);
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
