/**
 * Watches a member without exhausting its memory or the operator's. The watch is opened only if the member can afford
 * the backlog, and a large backlog or response is read only under a memory reservation.
 */
import { type Committed, HistoryLost, type Watch, watchChanges } from "../../etcd/watch.ts";
import { memoryFor, type MemoryShare, MiB } from "../memory/budget.ts";
import { collectGarbage } from "../memory/heap.ts";
import { catchUpLimit } from "./backlog.ts";

export interface LimitedWatch extends Omit<Watch, "admit"> {
  memory: MemoryShare;
  /** What a watch that starts after this revision would add to the member's memory. */
  costAfter(revision: number): Promise<number>;
  /** Resolves once the reader no longer holds any large revision. */
  drained(): Promise<void>;
  following(): void;
}

/** Enough for etcd's largest put, unless its limit was raised. */
const smallMessage = 2 * MiB;
/** A backlog that costs less than this arrives in small responses. */
const smallBacklog = 4 * MiB;

export const backlogTooLarge = (after: number) =>
  new HistoryLost(`reading the changes after revision ${after} would take too much of a member's memory`);

export class CatchUp {
  state: "following" | "waiting" | "catchingUp" = "following";
  readonly #watch: LimitedWatch;
  #reservation?: Disposable;

  constructor(watch: LimitedWatch) {
    this.#watch = watch;
  }

  /** Never ends without an error. */
  async *changes(signal: AbortSignal): AsyncGenerator<Committed[]> {
    const admit = async (size: number) => (size > smallMessage ? this.#reserve() : undefined);
    try {
      if ((await this.#affordableCost()) > smallBacklog) {
        await this.#reserve();
        await this.#affordableCost();
      }
      for await (const { revisions, current } of watchChanges({ ...this.#watch, admit }, signal)) {
        yield revisions;
        if (!current) continue;
        this.#watch.following();
        if (!this.#reservation) continue;
        await this.#watch.drained();
        collectGarbage();
        this.#release();
      }
    } finally {
      this.#release();
    }
  }

  async #affordableCost(): Promise<number> {
    const cost = await this.#watch.costAfter(this.#watch.after);
    if (cost > catchUpLimit) throw backlogTooLarge(this.#watch.after);
    return cost;
  }

  /** The backups of one cluster catch up one at a time, or their costs would add up in its members. */
  async #reserve(): Promise<void> {
    if (this.#reservation) return;
    this.state = "waiting";
    this.#reservation = await this.#watch.memory.reserve(memoryFor.catchUp, `catch up with ${this.#watch.clusterID}`);
    this.state = "catchingUp";
  }

  #release(): void {
    this.#reservation?.[Symbol.dispose]();
    [this.#reservation, this.state] = [undefined, "following"];
  }
}
