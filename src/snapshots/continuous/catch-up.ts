import { type Committed, HistoryLost, MessageTooLarge, type Watch, watchChanges } from "../../etcd/watch.ts";
import { memoryFor, type MemoryShare, MiB } from "../memory/budget.ts";
import { collectGarbage } from "../memory/garbage-collection.ts";
import { catchUpLimit } from "./backlog.ts";

/**
 * Watches a member without exhausting its memory or the operator's. An ordinary watch accepts only small responses. A
 * watch for large responses needs a memory reservation, and is opened only if the member can afford the backlog.
 */
export interface LimitedWatch extends Omit<Watch, "largestMessage"> {
  memory: MemoryShare;
  /** What a watch that starts after this revision would add to the member's memory. */
  costAfter(revision: number): Promise<number>;
  /** Resolves once the reader no longer holds any large revision. */
  drained(): Promise<void>;
  following(): void;
}

/** Enough for etcd's largest put, unless its limit was raised. */
const smallMessage = 2 * MiB;
const largeMessage = 36 * MiB;
/** A backlog that costs less than this arrives in small responses. */
const smallBacklog = 4 * MiB;

export const backlogTooLarge = (after: number) =>
  new HistoryLost(`reading the changes after revision ${after} would take too much of a member's memory`);

export class CatchUp {
  state: "following" | "waiting" | "catchingUp" = "following";
  readonly #watch: LimitedWatch;
  #after: number;

  constructor(watch: LimitedWatch) {
    this.#watch = watch;
    this.#after = watch.after;
  }

  /** Never ends without an error. */
  async *changes(signal: AbortSignal): AsyncGenerator<Committed[]> {
    if ((await this.#affordableCost()) > smallBacklog) yield* this.#catchUp(signal);
    for (;;) {
      try {
        yield* this.#read(smallMessage, signal);
      } catch (error) {
        if (!(error instanceof MessageTooLarge)) throw error;
      }
      await this.#affordableCost();
      yield* this.#catchUp(signal);
    }
  }

  async #affordableCost(): Promise<number> {
    const cost = await this.#watch.costAfter(this.#after);
    if (cost > catchUpLimit) throw backlogTooLarge(this.#after);
    return cost;
  }

  /** The backups of one cluster catch up one at a time, or their costs would add up in its members. */
  async *#catchUp(signal: AbortSignal): AsyncGenerator<Committed[]> {
    const { memory, clusterID } = this.#watch;
    try {
      this.state = "waiting";
      using _ = await memory.reserve(memoryFor.catchUp, `catch up with ${clusterID}`);
      this.state = "catchingUp";
      await this.#affordableCost();
      yield* this.#read(largeMessage, signal);
      await this.#watch.drained();
      collectGarbage();
    } catch (error) {
      throw error instanceof MessageTooLarge ? backlogTooLarge(this.#after) : error;
    } finally {
      this.state = "following";
    }
  }

  async *#read(largestMessage: number, signal: AbortSignal): AsyncGenerator<Committed[]> {
    const watch = { ...this.#watch, after: this.#after, largestMessage };
    for await (const { revisions, current } of watchChanges(watch, signal)) {
      yield revisions;
      this.#after = revisions.at(-1)?.revision ?? this.#after;
      if (current && this.state === "catchingUp") return;
      if (current) this.#watch.following();
    }
  }
}
