/** Runs defragmentations and hash checks beside the queue. What it holds in memory can be lost at any time. */
import { addAbortListener } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { quantityOf } from "../../../api/quantity.ts";
import type { EtcdAdmin } from "../../../etcd/admin.ts";
import type { Endpoint } from "../../../etcd/connection.ts";
import { keyOf, type ObjectRef } from "../../../framework/index.ts";
import { steady } from "../observation/survey.ts";
import { type Camps, compareHashes } from "./hashes.ts";
import type { Check } from "./schedule.ts";

export interface Order {
  member: string;
  /** With the member, this tells one turn from another. */
  since: string;
  endpoint: Endpoint;
  compactTo?: number;
  /** On the member's volume, in bytes, where that is known. */
  freeSpace?: number;
}

export interface Progress {
  defragmentation?: Pick<Order, "member" | "since"> & { running: boolean; problem?: string };
  hashing?: boolean;
  /** Has no camps if the check came to nothing. */
  verdict?: { circumstances: string; camps?: Camps };
  /** When hashes were last compared. */
  comparedAt?: number;
  /** So much is running that only urgent work may begin. */
  crowded?: boolean;
}

interface Desk extends Progress {
  slot?: number;
  cleared: AbortController;
}

interface Surroundings {
  connect: (signal: AbortSignal) => EtcdAdmin & Disposable;
  /** Told when a cluster's work has ended. */
  wake: (cluster: ObjectRef) => void;
  warn: (cluster: ObjectRef, message: string) => void;
  /** Aborts when this process may no longer act. */
  term: AbortSignal;
}

const mostAtOnce = 8;
const betweenLooks = 3000;

/** etcd copies the live data into a second file. If the volume fills meanwhile, the member can crash. */
async function requireSpace(etcd: EtcdAdmin, at: Endpoint, freeSpace: number): Promise<void> {
  const { dbSize, dbSizeInUse } = await etcd.status(at);
  const needed = (dbSizeInUse ?? (await etcd.space(at)).inUse ?? dbSize) * 1.1 + 16 * 1024 ** 2;
  if (freeSpace >= needed) return;
  const cure = "raise the storage request in spec.pod.persistentVolumeClaimSpec, or free space on it";
  throw new Error(
    `its volume has ${quantityOf(freeSpace)} free, and defragmenting needs ${quantityOf(needed)}; ${cure}`,
  );
}

export class Chores {
  readonly #desks = new Map<string, Desk>();
  readonly #around: Surroundings;
  #running = 0;

  constructor(around: Surroundings) {
    this.#around = around;
  }

  progress(cluster: ObjectRef): Progress {
    const { defragmentation, hashing, verdict, comparedAt } = this.#desks.get(keyOf(cluster)) ?? {};
    return { defragmentation, hashing, verdict, comparedAt, crowded: this.#running >= mostAtOnce };
  }

  defragment(cluster: ObjectRef, { member, since, endpoint, compactTo, freeSpace }: Order): void {
    const desk = this.#deskOf(cluster);
    const started = (desk.defragmentation = { member, since, running: true });
    const work = async (etcd: EtcdAdmin) => {
      if (compactTo) await etcd.compact(endpoint, compactTo);
      if (freeSpace !== undefined) await requireSpace(etcd, endpoint, freeSpace);
      await etcd.defragment(endpoint);
    };
    this.#run(cluster, work, (problem) => {
      if (desk.defragmentation === started) desk.defragmentation = { ...started, running: false, problem };
    });
  }

  /** Begins a check if one is due. */
  check(cluster: ObjectRef, { slot, circumstances, urgent, members }: Check): void {
    const desk = this.#deskOf(cluster);
    desk.slot ??= slot;
    if (desk.verdict?.circumstances !== circumstances) desk.verdict = undefined;
    const due = (urgent && !desk.verdict) || (desk.slot !== slot && this.#running < mostAtOnce);
    if (!due || desk.hashing || desk.defragmentation?.running) return;
    Object.assign(desk, { slot, hashing: true });
    let camps: Camps | undefined;
    const work = async (etcd: EtcdAdmin, signal: AbortSignal) => {
      camps = await compareHashes(etcd, members, () => sleep(betweenLooks, undefined, { signal }));
      desk.comparedAt = Date.now();
    };
    this.#run(cluster, work, (problem) => {
      Object.assign(desk, { hashing: false, verdict: { circumstances, camps } });
      if (problem) this.#around.warn(cluster, `could not compare the members' hashes: ${problem}`);
    });
  }

  /** Hangs up on whatever still runs for the cluster. */
  dismiss(cluster: ObjectRef): void {
    const desk = this.#desks.get(keyOf(cluster));
    desk?.cleared.abort();
    if (desk) Object.assign(desk, { cleared: new AbortController(), defragmentation: undefined, hashing: false });
  }

  forget(cluster: ObjectRef): void {
    this.dismiss(cluster);
    this.#desks.delete(keyOf(cluster));
  }

  #deskOf(cluster: ObjectRef): Desk {
    const desk = this.#desks.get(keyOf(cluster)) ?? { cleared: new AbortController() };
    this.#desks.set(keyOf(cluster), desk);
    return desk;
  }

  #run(
    cluster: ObjectRef,
    work: (etcd: EtcdAdmin, signal: AbortSignal) => Promise<void>,
    ended: (problem?: string) => void,
  ): void {
    const { connect, wake, term } = this.#around;
    const signal = AbortSignal.any([term, this.#deskOf(cluster).cleared.signal]);
    const attempt = async () => {
      using etcd = connect(signal);
      using _ = addAbortListener(signal, () => etcd[Symbol.dispose]());
      await work(etcd, signal);
    };
    this.#running++;
    void attempt()
      .then(() => undefined, steady)
      .then((problem) => {
        this.#running--;
        if (signal.aborted) return;
        ended(problem);
        wake(cluster);
      });
  }
}
