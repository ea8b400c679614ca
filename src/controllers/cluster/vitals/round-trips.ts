/**
 * Judges whether a member's slow reads are due to its network. A read shows a delay at once, but it waits for the
 * leader and for a backlog of writes too. etcd's timings of its peers show only the network, but come every 30 s.
 */
import { meanSince, type VitalMetrics } from "../../../etcd/vitals.ts";

/** etcd smooths its timings, so they take about 15 s to show a third of a new delay. */
const explainingShare = 1 / 3;

/**
 * The time of one round trip within each member's read. The leader's is the quickest, and asks a majority. A follower's
 * adds a trip to the leader.
 */
export function tripsWithin(reads: (number | undefined)[]): (number | undefined)[] {
  const quickest = Math.min(...reads.flatMap((read) => read ?? []));
  return reads.map((read) => read && Math.max(quickest, read - quickest));
}

/** In milliseconds, by the peer's ID. */
export type Timings = Map<string, number>;

/** A timing is zero for a peer that has never answered, and is then left out. */
export function timingsBetween(before: VitalMetrics, now: VitalMetrics): Timings {
  const timings = [...now.roundTrips].map(
    ([id, totals]) => [id, meanSince(before.roundTrips.get(id) ?? { seconds: 0, count: 0 }, totals) ?? 0] as const,
  );
  return new Map(timings.filter(([, timed]) => timed > 0));
}

/** Both ends time a link. That matters because a member's network may be too slow for its own metrics to be read. */
export function timingsOf(id: string, byMember: Map<string, Timings>): Timings {
  const byPeers = [...byMember].flatMap(([peer, timings]) => {
    const timed = timings.get(id);
    return timed ? [[peer, timed] as const] : [];
  });
  return new Map([...byPeers, ...(byMember.get(id) ?? [])]);
}

export class RoundTrips {
  /** etcd's last timing of each peer, and what reads suggested at that time. */
  #timings = new Map<string, { timed: number; suggested: number }>();
  #peers: string[] = [];

  /** `peers` are the IDs of the other voters, and `fresh` has new timings for some of them. */
  add(fresh: Timings, peers: string[], suggested = 0): void {
    for (const [id, timed] of fresh) this.#timings.set(id, { timed, suggested });
    for (const id of this.#timings.keys()) if (!peers.includes(id)) this.#timings.delete(id);
    this.#peers = peers;
  }

  /**
   * The round trip to the nearest peer, given the one that reads suggest. If that is over the limit, the result is
   * undefined until etcd has timed the peers since the reads slowed down.
   */
  delay(suggested: number | undefined, limit: number): number | undefined {
    if (suggested === undefined) return undefined;
    const [nearest] = [...this.#timings.values()].sort((a, b) => a.timed - b.timed);
    const isFar = nearest && nearest.timed >= suggested * explainingShare;
    if (isFar && this.#timings.size === this.#peers.length) return suggested;
    // A timing may still be rising. It is given room for that, or its member could pass for a fast one too early.
    if (nearest && !isFar && nearest.suggested >= suggested / 2)
      return Math.max(nearest.timed, Math.min(limit, nearest.timed / explainingShare));
    return suggested > limit ? undefined : suggested;
  }
}
