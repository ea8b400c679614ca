/** Looks up the TTLs that leases were granted with, which watch events do not include. */
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { type Etcd3, EtcdLeaseInvalidError } from "etcd3";
import { connect, type Endpoint, within } from "./connection.ts";

const concurrency = 16;
/** Long enough to outlast a leader election. After that, storing the writes matters more than knowing their TTLs. */
const giveUpAfter = 10_000;

/** Switches to another member when one fails, and limits the number of requests in flight. */
export class LeaseReader {
  readonly #find: () => Promise<Endpoint>;
  readonly #queues: Promise<unknown>[] = [];
  #requests = 0;
  #member?: Promise<Etcd3>;
  #failingSince?: number;
  #closed = false;

  constructor(first: Endpoint, find: () => Promise<Endpoint>) {
    this.#member = Promise.resolve(connect(first));
    this.#find = find;
  }

  /** Whether the reader has given up, after which every TTL is reported as 0. */
  get exhausted(): boolean {
    return this.#closed || Date.now() - (this.#failingSince ?? Infinity) >= giveUpAfter;
  }

  /** The TTL in seconds, or 0 if the lease has ended or no member answers. */
  grantedTTL(id: bigint): Promise<number> {
    const queue = this.#requests++ % concurrency;
    const answer = Promise.resolve(this.#queues[queue]).then(() => this.#ask(id));
    this.#queues[queue] = answer;
    return answer;
  }

  close(): void {
    this.#closed = true;
    this.#disconnect();
  }

  async #ask(id: bigint): Promise<number> {
    while (!this.exhausted) {
      const member = (this.#member ??= this.#find().then((endpoint) => connect(endpoint)));
      try {
        const ttl = await grantedTTL(await member, id, 3000);
        this.#failingSince = undefined;
        return ttl;
      } catch {
        this.#failingSince ??= Date.now();
        if (member === this.#member) this.#disconnect();
        await sleep(500);
      }
    }
    return 0;
  }

  #disconnect() {
    this.#member?.then((etcd) => etcd.close()).catch(() => {});
    this.#member = undefined;
  }
}

/** In seconds, or 0 if the lease has ended. */
export async function grantedTTL(etcd: Etcd3, id: bigint, timeout: number): Promise<number> {
  try {
    return Math.max(
      0,
      Number((await etcd.leaseClient.leaseTimeToLive({ ID: String(id) }, within(timeout))).grantedTTL),
    );
  } catch (error) {
    if (error instanceof EtcdLeaseInvalidError) return 0;
    throw error;
  }
}

export async function listLeases(etcd: Etcd3, most: number, timeout: number): Promise<Map<bigint, number> | undefined> {
  const { leases } = await etcd.leaseClient.leaseLeases(within(timeout));
  if (leases.length > most) return undefined;
  const withTTL = async (id: bigint) => [id, await grantedTTL(etcd, id, timeout)];
  const ids = Readable.from(leases.map(({ ID }) => BigInt(ID)));
  const all = (await ids.map(withTTL, { concurrency: 4 * concurrency }).toArray()) as [bigint, number][];
  return new Map(all.filter(([, ttl]) => ttl > 0));
}
