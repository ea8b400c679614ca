/** How far the store may be behind etcd. Only the cluster's own word makes it zero: silence counts as lag. */
import type { Point } from "../catalog/windows.ts";

/** How long the cluster's word is taken to hold. */
const fresh = 6000;
const mostSightings = 1000;

export class Lag {
  /** The store holds every write that was made before this. */
  #coveredAt: number;
  #proven = false;
  #stored = 0;
  /** Revisions that the cluster had reached and the store has not, oldest first. */
  #ahead: Point[] = [];

  /** `assumed` stands in until the store has been read. */
  constructor(assumed: number) {
    this.#coveredAt = assumed;
  }

  get coveredAt(): number {
    return this.#coveredAt;
  }

  copy(): Lag {
    const lag = new Lag(this.#coveredAt);
    [lag.#proven, lag.#stored, lag.#ahead] = [this.#proven, this.#stored, [...this.#ahead]];
    return lag;
  }

  /** Starts again from the end of a window, whose revisions need not be those of the last. */
  resume({ revision, time }: Point): void {
    this.#coveredAt = this.#proven ? Math.max(this.#coveredAt, time) : time;
    this.#proven = true;
    this.#stored = revision;
    this.#ahead = [];
  }

  /** The cluster had come no further than this when it was asked. */
  sighted(point: Point): void {
    if (this.#ahead.length === mostSightings) this.#ahead.pop();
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
    return this.#proven && this.#ahead.length === 0 && age < fresh ? 0 : age / 1000;
  }
}
