/** Reads the keys and leases of a running etcd, for comparison with a backup. */
import type { Etcd3, IKeyValue } from "etcd3";
import { within } from "../../etcd/connection.ts";
import { isTooLarge } from "../../etcd/errors.ts";
import { grantedTTL } from "../../etcd/leases.ts";
import type { KeyValue } from "../formats/mvcc.ts";
import { streamCollector } from "../memory/heap.ts";
import { matcherOf, rangeEnd, rangesOf, type Selection } from "./selection.ts";

export const requestTimeout = 15_000;
const pageBytes = 2 * 1024 * 1024;
const [firstPage, largestPage] = [8, 1000];
const mostLeases = 100_000;

export const keyValueFrom = (kv: IKeyValue): KeyValue => ({
  key: kv.key,
  value: kv.value,
  createRevision: Number(kv.create_revision),
  modRevision: Number(kv.mod_revision),
  version: Number(kv.version),
  lease: BigInt(kv.lease),
});

/** A revision of 0 reads each page as it is at that moment. Pages are sized by their bytes, to spare etcd's memory. */
export async function* liveKeys(etcd: Etcd3, selection: Selection, revision: number): AsyncGenerator<KeyValue> {
  const [collectAfter, isSelected] = [streamCollector(), matcherOf(selection)];
  for (const { start, end } of rangesOf(selection)) {
    const range_end = rangeEnd(end);
    for (let key: Buffer | undefined = Buffer.from(start, "latin1"), limit = firstPage; key;) {
      const page: { kvs: IKeyValue[]; more: boolean } | undefined = await etcd.kv
        .range({ key, range_end, limit, revision }, within(requestTimeout))
        .catch((error: unknown) => (isTooLarge(error) && limit > 1 ? undefined : Promise.reject(error)));
      if (!page) {
        limit = Math.ceil(limit / firstPage);
        continue;
      }
      yield* page.kvs.filter(({ key: found }) => isSelected(found.toString("latin1"))).map(keyValueFrom);
      const bytes = page.kvs.reduce((sum, kv) => sum + kv.key.length + kv.value.length, 1);
      collectAfter(bytes);
      limit = Math.max(1, Math.min(2 * limit, largestPage, Math.floor((limit * pageBytes) / bytes)));
      const last: IKeyValue | undefined = page.more ? page.kvs.at(-1) : undefined;
      key = last && Buffer.concat([last.key, Buffer.of(0)]);
    }
  }
}

/** Asks once for each lease, until `forget` is called. */
export function leaseChecker(etcd: Etcd3) {
  const known = new Map<bigint, boolean>();
  async function isAlive(id: bigint): Promise<boolean> {
    if (known.size > mostLeases) known.clear();
    if (!known.has(id)) known.set(id, (await grantedTTL(etcd, id, requestTimeout)) > 0);
    return known.get(id) === true;
  }
  return { isAlive, forget: () => known.clear() };
}
