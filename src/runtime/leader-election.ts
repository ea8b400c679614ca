/**
 * Holds a Lease, alone or together with other replicas. By default a holder gives up 5 s before anyone else may take
 * its place, and each side measures time on its own monotonic clock, so clocks need not agree. Every change is a
 * compare-and-swap of the one Lease, which everyone watches, so what is released is taken at once.
 */
import type { Logger } from "pino";
import { clientOf, type KubeClient } from "./kube/client.ts";
import { isAlreadyExists, isConflict, isNotFound, messageOf } from "./kube/errors.ts";
import type { Lease, ObjectRef } from "./kube/objects.ts";
import { leases } from "./kube/resources.ts";
import {
  type Holder,
  type Holders,
  holdersOf,
  type ShareSet,
  sharesDueTo,
  unionOf,
  withHolders,
} from "./lease-holders.ts";
import { InterruptibleSleep, jitter, settlesWithin, sleep } from "./time.ts";
import { type Connection, Watch } from "./watch.ts";

export interface ElectionOptions {
  lease: ObjectRef;
  identity: string;
  /** Milliseconds for which a holder that does not renew keeps others out. */
  duration?: number;
  /** Shares the Lease with the processes that have the same scope. A share is not given up while it is `busy`. */
  sharing?: { readonly scope: string; readonly busy: ShareSet };
  /** Called when `held`, `shares` or `holders` may have changed. */
  onChange: () => void;
}

const timestamp = () => new Date().toISOString().replace("Z", "000Z");

export class Election {
  readonly #options: ElectionOptions & { duration: number };
  readonly #client: KubeClient;
  readonly #log: Logger;
  readonly #watch: Watch<Lease>;
  readonly #wakeup = new InterruptibleSleep();
  /** The last state of the Lease that was seen. Deleting the Lease does not cut its holders' time short. */
  #seen: Holders = { holders: [] };
  /** When each of those holders expires. */
  #expiries = new Map<Holder, number>();
  #acquireTime?: string;
  #hasWritten = false;
  #renewAt = 0;
  #expiry?: NodeJS.Timeout;
  #held = false;
  #shares: ShareSet = 0n;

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

  /** The shares in which this process may work. Those that are due to another replica are left out at once. */
  get shares(): ShareSet {
    return this.#held ? this.#shares : 0n;
  }

  get holders(): Holder[] {
    return this.#seen.holders;
  }

  /** Looks again whether a share can be given up. */
  readonly reconsider = this.#wakeup.wake;

  /** Campaigns until `signal` is aborted, and keeps trying while the API server fails. */
  async run(signal: AbortSignal): Promise<void> {
    const { duration } = this.#options;
    const client = this.#client.withSignal(signal);
    const watching = this.#watch.run(signal);
    await settlesWithin(Infinity, this.#watch.synced, signal);
    let reported: string | undefined;
    while (!signal.aborted) {
      const wait = this.#timeUntilWrite();
      if (wait > 0) {
        await this.#wakeup.sleep(wait, signal);
        continue;
      }
      try {
        await this.#acquireOrRenew(client);
        reported = undefined;
        // This gathers the shares that wind down together into one write, and parts two replicas that have collided.
        await sleep(jitter(Math.min(duration / 100, 50)), signal);
      } catch (error) {
        if (!signal.aborted && reported !== messageOf(error))
          this.#log.warn(`cannot write the Lease: ${messageOf(error)}`);
        reported = messageOf(error);
        await sleep(duration / 15, signal);
      }
    }
    await watching;
  }

  /** Frees all but the busy shares for other replicas. Call it after `run` has ended. */
  async release(): Promise<void> {
    clearTimeout(this.#expiry);
    this.#held = false;
    if (!this.#acquireTime) return;
    const client = this.#client.withSignal(AbortSignal.timeout(2000));
    // Another holder's renewal, or one of ours that was cut off, can land between the read and the write.
    const leave = (): Promise<void> =>
      this.#leave(client).catch((error) => (isConflict(error) ? leave() : Promise.reject(error)));
    await leave().catch((error) =>
      this.#log.warn(`cannot release the Lease, so it will have to expire: ${messageOf(error)}`),
    );
  }

  async #leave(client: KubeClient): Promise<void> {
    const lease = await client.get(leases, this.#options.lease);
    if (!lease) return;
    const { scope, holders } = holdersOf(lease);
    const own = holders.find((holder) => this.#isOurs(holder) && holder.acquireTime === this.#acquireTime);
    if (!own) return;
    const shares = own.shares & (this.#options.sharing?.busy ?? 0n);
    const staying = holders.flatMap((holder) =>
      holder !== own ? holder : shares ? { ...own, shares, leaving: true } : [],
    );
    await client.replace(leases, withHolders(lease, { scope, holders: staying }, timestamp()));
    this.#log.info(shares ? "released the Lease, except where work is still winding down" : "released the Lease");
  }

  #observe(lease: Lease): void {
    const { identity, duration } = this.#options;
    const before = this.#seen.holders;
    const { scope, holders } = (this.#seen = holdersOf(lease));
    const expiryOf = (holder: Holder) => {
      // Any write to a Lease with a single holder counts as a renewal, as it does in client-go.
      const same =
        scope !== undefined &&
        before.find((one) => one.identity === holder.identity && one.renewTime === holder.renewTime);
      return (
        (same && this.#expiries.get(same)) || performance.now() + (holder.seconds ? holder.seconds * 1000 : duration)
      );
    };
    this.#expiries = new Map(holders.map((holder) => [holder, expiryOf(holder)]));
    this.#shares = (this.#own()?.shares ?? 0n) & sharesDueTo(identity, holders);
    if (this.#held && !this.#own()) this.#stepDown(`it now names "${lease.spec?.holderIdentity ?? ""}"`);
    for (const holder of holders) {
      if (this.#isOurs(holder) || before.some((one) => one.identity === holder.identity)) continue;
      this.#log.info(`${holder.identity} ${this.#canJoin(holder) ? "shares" : "holds"} the Lease`);
    }
    this.#wakeup.wake();
    this.#options.onChange();
  }

  /** A restarted container finds its own name in the Lease, and need not wait for itself. */
  #isOurs({ identity, acquireTime }: Holder): boolean {
    return identity === this.#options.identity && (!this.#hasWritten || acquireTime === this.#acquireTime);
  }

  #own(): Holder | undefined {
    return this.#seen.holders.find((holder) => this.#isOurs(holder));
  }

  #canJoin(holder: Holder): boolean {
    const { sharing, identity } = this.#options;
    return sharing !== undefined && sharing.scope === this.#seen.scope && holder.identity !== identity;
  }

  /** The other holders that have not expired. */
  #others(): Holder[] {
    const now = performance.now();
    return [...this.#expiries].flatMap(([holder, expiry]) => (expiry > now && !this.#isOurs(holder) ? holder : []));
  }

  /** Those that are due to us and that nobody else has, and those that we have not finished with. */
  #sharesToHold(others: Holder[]): ShareSet {
    const { identity, sharing } = this.#options;
    return (sharesDueTo(identity, others) & ~unionOf(others)) | ((this.#own()?.shares ?? 0n) & (sharing?.busy ?? 0n));
  }

  #timeUntilWrite(): number {
    const others = this.#others();
    const nextExpiry = Math.min(...others.map((holder) => this.#expiries.get(holder) ?? 0));
    if (!others.every((holder) => this.#canJoin(holder))) return Math.max(1, nextExpiry - performance.now());
    const isCurrent =
      this.#own()?.shares === this.#sharesToHold(others) && this.#seen.holders.length === others.length + 1;
    return isCurrent ? Math.min(this.#renewAt, nextExpiry) - performance.now() : 0;
  }

  /** Writes our place in the Lease by compare-and-swap, and drops the holders that have expired. */
  async #acquireOrRenew(client: KubeClient): Promise<void> {
    const { lease: ref, identity, duration, sharing } = this.#options;
    const { store } = this.#watch;
    const current = store.get(ref);
    const [sentAt, renewTime, others] = [performance.now(), timestamp(), this.#others()];
    this.#acquireTime ??= renewTime;
    const shares = this.#sharesToHold(others);
    const own = { identity, acquireTime: this.#acquireTime, renewTime, seconds: Math.ceil(duration / 1000), shares };
    const holders = [...others, own].toSorted((a, b) => (`${a.acquireTime}` < `${b.acquireTime}` ? -1 : 1));
    const wanted = (lease: Lease) => withHolders(lease, { scope: sharing?.scope, holders }, renewTime);
    const create = () => client.create(leases, wanted({ metadata: ref }));
    try {
      const written = current
        ? await client
            .replace(leases, wanted(current))
            .catch((error) => (isNotFound(error) ? create() : Promise.reject(error)))
        : await create();
      this.#hasWritten = true;
      store.remember(written);
    } catch (error) {
      if (!isConflict(error) && !isAlreadyExists(error)) throw error;
      const fresh = await client.get(leases, ref);
      if (fresh) store.remember(fresh);
      return;
    }
    this.#renewAt = sentAt + duration / 5;
    if (this.#own()?.acquireTime === own.acquireTime) this.#holdUntil(sentAt + (duration * 2) / 3);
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
