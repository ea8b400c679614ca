/**
 * This process's part of a shared Lease, and the work that it does there. Each object has a term, whose signal aborts
 * when its share is due to another replica. The share is handed over only when all the work of its terms has ended.
 */
import { type ShareSet, shareOf, unionOf } from "./lease-holders.ts";
import { settlesWithin } from "./time.ts";

const workUnder = new WeakMap<AbortSignal, Set<Promise<unknown>>>();

/** If `signal` is a term's, no other replica gets its object until `work` has settled. */
export function holdTermFor(signal: AbortSignal, work: Promise<unknown>): void {
  const pending = workUnder.get(signal);
  if (!pending) return;
  const settled: Promise<unknown> = Promise.allSettled([work]).then(() => pending.delete(settled));
  pending.add(settled);
}

async function workEnded(signal: AbortSignal): Promise<void> {
  const pending = workUnder.get(signal);
  while (pending?.size) await Promise.all(pending);
}

interface Term {
  key: string;
  shares: ShareSet;
  stopper: AbortController;
}

export class Shares {
  readonly lease: string;
  readonly scope: string;
  readonly #onIdle: () => void;
  readonly #listeners: (() => void)[] = [];
  readonly #open = new Map<string, Term>();
  /** The terms that take no new work, until the old has ended. */
  readonly #ending = new Map<Term, Promise<void>>();
  #allowed: ShareSet = 0n;

  constructor(lease: string, scope: string, onIdle: () => void) {
    this.lease = lease;
    this.scope = scope;
    this.#onIdle = onIdle;
  }

  /** The shares with a term that has not ended. */
  get busy(): ShareSet {
    return unionOf(this.#open.values()) | unionOf(this.#ending.keys());
  }

  /** Whether this replica is the one for the objects of a group. */
  owns(group: string): boolean {
    return (this.#allowed & shareOf(group)) !== 0n;
  }

  /** The signal of the object's open term. */
  termOf(key: string): AbortSignal | undefined {
    return this.#open.get(key)?.stopper.signal;
  }

  /**
   * Runs `work` in the object's term, which stays open afterwards. It resolves to nothing if another replica has the
   * group, or if the work fails because its term was aborted.
   */
  async run<Result>(
    key: string,
    group: string,
    work: (term: AbortSignal) => Promise<Result>,
  ): Promise<Result | undefined> {
    if (!this.owns(group)) return undefined;
    const { signal } = (this.#open.get(key) ?? this.#begin(key, shareOf(group))).stopper;
    const result = work(signal);
    holdTermFor(signal, result);
    return result.catch((error: unknown) => (signal.aborted ? undefined : Promise.reject(error)));
  }

  /** Ends the object's term, and resolves when its work has. The work has `grace` milliseconds before it is aborted. */
  async end(key: string, grace = 0): Promise<void> {
    const term = this.#open.get(key);
    if (term) this.#close(term, grace);
    await Promise.all([...this.#ending].flatMap(([ending, ended]) => (ending.key === key ? [ended] : [])));
  }

  /** Resolves when the terms that are ending now have ended. */
  async ended(): Promise<void> {
    await Promise.all(this.#ending.values());
  }

  onChange(listener: () => void): void {
    this.#listeners.push(listener);
  }

  /** Sets the shares in which work is allowed, and aborts it everywhere else. */
  allow(allowed: ShareSet): void {
    if (allowed === this.#allowed) return;
    this.#allowed = allowed;
    for (const term of this.#open.values()) if (!(term.shares & allowed)) this.#close(term, 0);
    for (const term of this.#ending.keys()) if (!(term.shares & allowed)) abort(term);
    for (const listener of this.#listeners) listener();
  }

  #begin(key: string, shares: ShareSet): Term {
    const term = { key, shares, stopper: new AbortController() };
    workUnder.set(term.stopper.signal, new Set());
    this.#open.set(key, term);
    return term;
  }

  #close(term: Term, grace: number): void {
    const { signal } = term.stopper;
    const windDown = async () => {
      if (grace > 0) await settlesWithin(grace, workEnded(signal), signal);
      abort(term);
      await workEnded(signal);
      this.#ending.delete(term);
      if (!(term.shares & this.#allowed)) this.#onIdle();
    };
    this.#open.delete(term.key);
    this.#ending.set(term, windDown());
  }
}

const abort = ({ stopper }: Term) => stopper.abort(new Error("this process may no longer act on the object"));
