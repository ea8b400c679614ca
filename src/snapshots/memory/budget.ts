/**
 * The memory that all backups and restores of this process share. Work reserves what it will hold before it starts,
 * and waits if that is not free. No holder can take it all, so one whose store hangs does not block the others.
 */
import { addAbortListener } from "node:events";

export const MiB = 1024 * 1024;

/** The most that each kind of work holds at once. */
export const memoryFor = {
  /** Three upload parts, gRPC's window, and compression. */
  snapshot: 40 * MiB,
  /** One large revision, and the segment that is made of it. */
  catchUp: 80 * MiB,
  /** A segment of the usual size, and its copies on the way to or from the store. */
  segment: 12 * MiB,
};

const total = 200 * MiB;
/** What a holder must leave free to get a second reservation, so that any other holder can still get its first. */
const headroom = memoryFor.catchUp;

/** The budget as one holder uses it. */
export interface MemoryShare {
  /** Reservations with the same `lock` are granted one at a time. */
  reserve(bytes: number, lock?: string): Promise<Disposable>;
  /** For optional memory. It never waits, and succeeds only while most of the budget is free. */
  tryReserve(bytes: number): Disposable | undefined;
}

interface Reservation {
  holder?: string;
  bytes: number;
  lock?: string;
}

const sum = (reservations: Reservation[]) => reservations.reduce((bytes, each) => bytes + each.bytes, 0);

export class MemoryBudget {
  readonly #granted = new Set<Reservation>();
  /** In order of arrival. */
  readonly #waiting = new Map<Reservation, (granted: Disposable) => void>();

  get used(): number {
    return sum([...this.#granted]);
  }

  get isAwaited(): boolean {
    return this.#waiting.size > 0;
  }

  /** A wait ends with an error when `signal` aborts. */
  shareOf(holder: string, signal: AbortSignal): MemoryShare {
    return {
      reserve: (bytes, lock) => this.#reserve({ holder, bytes, lock }, signal),
      tryReserve: (bytes) => (this.used + bytes <= total / 3 ? this.#grant({ bytes }) : undefined),
    };
  }

  async #reserve(reservation: Reservation, signal: AbortSignal): Promise<Disposable> {
    signal.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers<Disposable>();
    using _ = addAbortListener(signal, () => {
      reject(signal.reason);
      this.#waiting.delete(reservation);
      queueMicrotask(() => this.#serve());
    });
    this.#waiting.set(reservation, resolve);
    this.#serve();
    return await promise;
  }

  #grant(reservation: Reservation): Disposable {
    this.#granted.add(reservation);
    const release = () => {
      if (this.#granted.delete(reservation)) this.#serve();
    };
    return { [Symbol.dispose]: release };
  }

  #serve(): void {
    for (let next; (next = this.#next()); this.#waiting.delete(next)) this.#waiting.get(next)?.(this.#grant(next));
  }

  /** Picks the next reservation to grant. Holders that have none come first, in order of arrival. */
  #next(): Reservation | undefined {
    const granted = [...this.#granted];
    const [holders, locks] = [new Set(granted.map(({ holder }) => holder)), new Set(granted.map(({ lock }) => lock))];
    const waiting = [...this.#waiting.keys()].filter(({ lock }) => !lock || !locks.has(lock));
    const free = total - sum(granted);

    const lockOnly = waiting.find(({ bytes }) => bytes === 0);
    if (lockOnly) return lockOnly;
    const first = waiting.find(({ holder }) => !holders.has(holder));
    if (first) return first.bytes <= free ? first : undefined;
    return waiting.find(({ bytes }) => bytes <= free - headroom);
  }
}
