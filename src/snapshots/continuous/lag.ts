/**
 * Tracks how far the store may be behind etcd. The lag is zero only while etcd confirms that it has no newer revision,
 * so a cluster that does not answer counts as lag.
 */
import type { Point } from "../catalog/windows.ts";

/** How long etcd's last answer is taken to be current. */
const answerValidFor = 6000;
const maxObservations = 1000;

export class Lag {
  /** The store holds every write that was made before this. */
  #coveredAt: number;
  #confirmed = false;
  #stored = 0;
  /** Revisions that the cluster had reached and the store has not, oldest first. */
  #ahead: Point[] = [];

  /** `assumed` is used as the covered time until the store has been read. */
  constructor(assumed: number) {
    this.#coveredAt = assumed;
  }

  get coveredAt(): number {
    return this.#coveredAt;
  }

  copy(): Lag {
    const lag = new Lag(this.#coveredAt);
    [lag.#confirmed, lag.#stored, lag.#ahead] = [this.#confirmed, this.#stored, [...this.#ahead]];
    return lag;
  }

  /** Starts again from the end of a window. Its revisions may be unrelated to those of the previous window. */
  resume({ revision, time }: Point): void {
    this.#coveredAt = this.#confirmed ? Math.max(this.#coveredAt, time) : time;
    this.#confirmed = true;
    this.#stored = revision;
    this.#ahead = [];
  }

  /** Records that the cluster was at no later revision than this at the given time. */
  observed(point: Point): void {
    if (this.#ahead.length === maxObservations) this.#ahead.pop();
    this.#ahead.push(point);
    this.stored(this.#stored);
  }

  stored(revision: number): void {
    this.#stored = revision;
    for (let next; (next = this.#ahead[0]) && next.revision <= revision; this.#ahead.shift()) {
      this.#coveredAt = next.time;
    }
  }

  seconds(now: number): number {
    const age = Math.max(0, now - this.#coveredAt);
    return this.#confirmed && this.#ahead.length === 0 && age < answerValidFor ? 0 : age / 1000;
  }
}
