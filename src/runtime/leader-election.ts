/**
 * Leader election with a Lease. By default the holder gives up 5 s before anyone else may take over, and each side
 * measures time on its own monotonic clock, so clocks need not agree. Standbys watch the Lease, and take it as soon as
 * it is released.
 */
import type { Logger } from "pino";
import { clientOf, type KubeClient } from "./kube/client.ts";
import { isAlreadyExists, isConflict, isNotFound, messageOf } from "./kube/errors.ts";
import type { Lease, ObjectRef } from "./kube/objects.ts";
import { leases } from "./kube/resources.ts";
import { InterruptibleSleep, settlesWithin, sleep } from "./time.ts";
import { type Connection, Watch } from "./watch.ts";

export interface ElectionOptions {
  lease: ObjectRef;
  identity: string;
  /** Milliseconds for which a Lease that is not renewed keeps others out. */
  duration?: number;
  /** Called when `held` or `holder` may have changed. */
  onChange: () => void;
}

export class Election {
  readonly #options: Required<ElectionOptions>;
  readonly #client: KubeClient;
  readonly #log: Logger;
  readonly #watch: Watch<Lease>;
  readonly #wakeup = new InterruptibleSleep();
  /** The last state of the Lease that was seen, and when. Deleting the Lease does not cut its holder's time short. */
  #seen?: { lease: Lease; at: number };
  /** Distinguishes this process from another one that was given the same identity. */
  #acquireTime?: string;
  #expiry?: NodeJS.Timeout;
  #held = false;

  constructor(connection: Connection, { duration = 15_000, ...options }: ElectionOptions) {
    const { name, namespace } = options.lease;
    this.#options = { duration, ...options };
    this.#client = clientOf(connection.server, { timeout: duration / 3 });
    this.#log = connection.log.child({ lease: name });
    this.#watch = new Watch(connection, leases, { namespace, fieldSelector: `metadata.name=${name}` });
    this.#watch.store.onChange((lease) => lease && this.#observe(lease));
  }

  get held(): boolean {
    return this.#held;
  }

  get holder(): string | undefined {
    return this.#seen?.lease.spec?.holderIdentity || undefined;
  }

  /** Campaigns until `signal` is aborted, and keeps trying while the API server fails. */
  async run(signal: AbortSignal): Promise<void> {
    const { duration } = this.#options;
    const client = this.#client.withSignal(signal);
    const watching = this.#watch.run(signal);
    await settlesWithin(Infinity, this.#watch.synced, signal);
    let reported: string | undefined;
    while (!signal.aborted) {
      const wait = this.#timeUntilFree();
      if (wait > 0) {
        await this.#wakeup.sleep(wait, signal);
        continue;
      }
      try {
        if (await this.#acquireOrRenew(client)) await sleep(duration / 5, signal);
        else await sleep(duration / 100, signal);
        reported = undefined;
      } catch (error) {
        if (!signal.aborted && reported !== messageOf(error))
          this.#log.warn(`cannot write the Lease: ${messageOf(error)}`);
        reported = messageOf(error);
        await sleep(duration / 15, signal);
      }
    }
    await watching;
  }

  /** Frees the Lease for a standby. Call it after `run` has ended and work has stopped. */
  async release(): Promise<void> {
    clearTimeout(this.#expiry);
    this.#held = false;
    if (!this.#acquireTime) return;
    const client = this.#client.withSignal(AbortSignal.timeout(2000));
    // A renewal that was cut off can still land between the read and the write.
    await this.#clearHolder(client)
      .catch((error) => (isConflict(error) ? this.#clearHolder(client) : Promise.reject(error)))
      .catch((error) => this.#log.warn(`cannot release the Lease, so it will have to expire: ${messageOf(error)}`));
  }

  async #clearHolder(client: KubeClient): Promise<void> {
    const lease = await client.get(leases, this.#options.lease);
    if (!lease || !this.#isOurs(lease)) return;
    await client.replace(leases, { ...lease, spec: { ...lease.spec, holderIdentity: "", leaseDurationSeconds: 1 } });
    this.#log.info("released the Lease");
  }

  #observe(lease: Lease): void {
    const holder = this.holder;
    this.#seen = { lease, at: performance.now() };
    if (this.#held && !this.#isOurs(lease)) this.#stepDown(`it now names "${this.holder ?? ""}"`);
    if (this.holder && this.holder !== holder && !this.#isOurs(lease)) this.#log.info(`${this.holder} holds the Lease`);
    this.#wakeup.wake();
    if (this.holder !== holder) this.#options.onChange();
  }

  /** A restarted container finds its own name in the Lease, and need not wait for itself. */
  #isOurs({ spec }: Lease): boolean {
    if (spec?.holderIdentity !== this.#options.identity) return false;
    return this.#acquireTime === undefined || this.#acquireTime === spec.acquireTime;
  }

  #timeUntilFree(): number {
    if (!this.#seen || !this.holder || this.#isOurs(this.#seen.lease)) return 0;
    const seconds = this.#seen.lease.spec?.leaseDurationSeconds;
    return this.#seen.at + (seconds ? seconds * 1000 : this.#options.duration) - performance.now();
  }

  /** Takes or renews the Lease by compare-and-swap. Returns false if someone else wrote first. */
  async #acquireOrRenew(client: KubeClient): Promise<boolean> {
    const { lease: ref, identity, duration } = this.#options;
    const { store } = this.#watch;
    const current = store.get(ref);
    const sentAt = performance.now();
    const now = new Date().toISOString().replace("Z", "000Z");
    const renewing = current && this.#acquireTime && this.#isOurs(current);
    if (!renewing) this.#acquireTime = now;
    const spec = {
      holderIdentity: identity,
      leaseDurationSeconds: Math.ceil(duration / 1000),
      acquireTime: this.#acquireTime,
      renewTime: now,
      leaseTransitions: (current?.spec?.leaseTransitions ?? 0) + (current && !renewing ? 1 : 0),
    };
    const create = () => client.create(leases, { metadata: ref, spec });
    try {
      const written = current
        ? await client
            .replace(leases, { ...current, spec })
            .catch((error) => (isNotFound(error) ? create() : Promise.reject(error)))
        : await create();
      store.remember(written);
    } catch (error) {
      if (!isConflict(error) && !isAlreadyExists(error)) throw error;
      const fresh = await client.get(leases, ref);
      if (fresh) store.remember(fresh);
      return false;
    }
    if (this.#timeUntilFree() <= 0) this.#holdUntil(sentAt + (duration * 2) / 3);
    return true;
  }

  #holdUntil(deadline: number): void {
    if (deadline <= performance.now()) return;
    clearTimeout(this.#expiry);
    this.#expiry = setTimeout(() => this.#stepDown("it could not be renewed in time"), deadline - performance.now());
    if (this.#held) return;
    this.#held = true;
    this.#log.info("acquired the Lease");
    this.#options.onChange();
  }

  #stepDown(why: string): void {
    clearTimeout(this.#expiry);
    this.#held = false;
    this.#log.warn(`lost the Lease, because ${why}; work stops until it is ours again`);
    this.#options.onChange();
  }
}
