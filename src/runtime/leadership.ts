/** The one place that decides whether this process may act, from its Leases and its peers. */
import { Election } from "./leader-election.ts";
import { unionOf } from "./lease-holders.ts";
import type { Metrics } from "./metrics.ts";
import { Peering, type PeeringOptions } from "./peering.ts";
import { Shares } from "./shares.ts";
import { settlesWithin } from "./time.ts";
import type { Connection } from "./watch.ts";

/** Works until `term` is aborted, winds down, and never rejects. */
export type Job = (term: AbortSignal) => Promise<void>;

/**
 * The jobs that share a Lease. They run during a term, which is a period in which the Lease is held and no peer pauses
 * this process.
 */
class LeaderTasks {
  readonly #jobs = new Set<Job>();
  readonly #running = new Set<Promise<void>>();
  readonly #onIdle: () => void;
  #term?: AbortController;

  constructor(onIdle: () => void) {
    this.#onIdle = onIdle;
  }

  get busy(): boolean {
    return this.#running.size > 0;
  }

  /** The job takes part in every term, the present one included, until `retired` is aborted. */
  add(job: Job, retired?: AbortSignal): void {
    const bounded: Job = retired ? (term) => job(AbortSignal.any([term, retired])) : job;
    this.#jobs.add(bounded);
    retired?.addEventListener("abort", () => this.#jobs.delete(bounded));
    if (this.#term) this.#start(bounded, this.#term.signal);
  }

  allow(allowed: boolean): void {
    if (allowed && !this.#term) {
      const term = (this.#term = new AbortController());
      for (const job of this.#jobs) this.#start(job, term.signal);
    } else if (!allowed) {
      this.#term?.abort(new Error("this process may no longer act: it is stopping, paused, or has lost its Lease"));
      this.#term = undefined;
    }
  }

  /** Resolves when the jobs that run now have wound down. */
  async ended(): Promise<void> {
    await Promise.all(this.#running);
  }

  #start(job: Job, term: AbortSignal): void {
    const done = job(term).finally(() => {
      this.#running.delete(done);
      if (!this.busy) this.#onIdle();
    });
    this.#running.add(done);
  }
}

export interface Candidate {
  name: string;
  namespace: string;
  identity: string;
  leaseDuration?: number;
  peering?: PeeringOptions;
}

/** Work has this long to wind down before its Leases are released, so that a standby takes over within 2 s. */
const windDown = 1000;
/** The shares in which work takes longer are kept back for up to this long, and then left to expire. */
const slowWindDown = 10_000;

export class Leadership {
  readonly #connection: Connection;
  readonly #metrics: Metrics;
  /** Work that needs no Lease is under the key `undefined`. */
  readonly #tasksByLease = new Map<string | undefined, LeaderTasks>();
  readonly #elections = new Map<string, Election>();
  readonly #shares = new Map<string, Shares>();
  readonly #campaigns: Promise<void>[] = [];
  #peering?: Peering;
  #started?: Candidate & { signal: AbortSignal };

  constructor(connection: Connection, metrics: Metrics) {
    this.#connection = connection;
    this.#metrics = metrics;
  }

  /** Runs `job` whenever `lease` is ours and no peer pauses us, until `retired` is aborted. */
  assign(lease: string | undefined, job: Job, retired?: AbortSignal): void {
    const tasks = this.#tasksByLease.get(lease) ?? new LeaderTasks(() => this.#update());
    this.#tasksByLease.set(lease, tasks);
    tasks.add(job, retired);
    this.#campaign();
  }

  /** Has `lease` held together with the replicas that have the same scope. Call it before `start`. */
  share(lease: string, scope: string): Shares {
    const known = this.#shares.get(lease);
    if (known?.scope === scope) return known;
    if (known) throw new Error(`the Lease "${lease}" is already shared with the scope ${known.scope}`);
    if (this.#started) throw new Error(`share the Lease "${lease}" before the operator starts`);
    const shares = new Shares(lease, scope, () => {
      this.#elections.get(lease)?.reconsider();
      if (this.#peering) this.#update();
    });
    this.#shares.set(lease, shares);
    return shares;
  }

  start(candidate: Candidate, signal: AbortSignal): void {
    this.#started = { ...candidate, signal };
    signal.addEventListener("abort", () => this.#update());
    if (candidate.peering) {
      this.#peering = new Peering(this.#connection, candidate, candidate.peering, () => this.#update());
      this.#campaigns.push(this.#peering.run(signal));
    }
    this.#campaign();
  }

  /** Lets work wind down, then hands over. The signal given to `start` must be aborted first. */
  async resign(): Promise<void> {
    const endings = [...this.#tasksByLease.values()].map((tasks) => tasks.ended());
    const terms = [...this.#shares.values()].map((shares) => shares.ended());
    await settlesWithin(windDown, Promise.all([...endings, ...terms, ...this.#campaigns]));
    const releases = [...this.#elections].map(async ([lease, election]) => {
      const shares = this.#shares.get(lease);
      const isWindingDown = Boolean(shares?.busy);
      await election.release();
      if (shares && isWindingDown && (await settlesWithin(slowWindDown, shares.ended()))) await election.release();
    });
    await Promise.all([...releases, this.#peering?.withdraw()]);
  }

  #campaign(): void {
    if (!this.#started) return;
    const { namespace, identity, leaseDuration: duration, signal } = this.#started;
    for (const name of this.#tasksByLease.keys()) {
      if (name === undefined || this.#elections.has(name)) continue;
      const onChange = () => this.#update();
      const sharing = this.#shares.get(name);
      const election = new Election(this.#connection, {
        lease: { name, namespace },
        identity,
        duration,
        sharing,
        onChange,
      });
      this.#elections.set(name, election);
      this.#campaigns.push(election.run(signal));
    }
    this.#update();
  }

  #update(): void {
    const peering = this.#peering;
    const elections = [...this.#elections.values()];
    peering?.report({
      leaseless: this.#tasksByLease.has(undefined),
      leading: elections.some(({ held }) => held),
      holders: elections.flatMap(({ holders }) => holders.map(({ identity }) => identity)),
      busy: [...this.#tasksByLease.values(), ...this.#shares.values()].some(({ busy }) => busy),
    });
    const free = this.#started?.signal.aborted === false && (peering?.clear ?? true);
    for (const [lease, tasks] of this.#tasksByLease) {
      const election = lease === undefined ? undefined : this.#elections.get(lease);
      const yielded = election?.holders.filter(({ identity }) => peering?.hasYielded(identity)) ?? [];
      const ours = lease === undefined || election?.held || yielded.length > 0;
      if (lease !== undefined) this.#shares.get(lease)?.allow(free ? (election?.shares ?? 0n) | unionOf(yielded) : 0n);
      tasks.allow(free && ours);
      if (election) this.#metrics.leader.set({ lease }, Number(election.held));
    }
    this.#metrics.paused.set(Number(peering?.paused ?? false));
  }
}
