/** Reads the keys and leases of a running etcd, for comparison with a backup. */
import type { Etcd3, IKeyValue, IRangeRequest } from "etcd3";
import type { KeyPolicy } from "../../api/restore.ts";
import { within } from "../../etcd/connection.ts";
import { isTooLarge } from "../../etcd/errors.ts";
import { grantedTTL } from "../../etcd/leases.ts";
import type { KeyValue } from "../formats/mvcc.ts";
import { streamCollector } from "../memory/heap.ts";
import { type BackupKey, type KeyValues, type Pair, pairsOf } from "./compare.ts";
import { matcherOf, rangeEnd, rangesOf, type Selection } from "./selection.ts";

export const requestTimeout = 15_000;
const pageBytes = 2 * 1024 * 1024;
const [firstPage, largestPage] = [8, 1000];
/** etcd's default limit on the operations in a transaction. */
export const mostOperations = 128;
const mostLeases = 100_000;

export const keyValueFrom = (kv: IKeyValue): KeyValue => ({
  key: kv.key,
  value: kv.value,
  createRevision: Number(kv.create_revision),
  modRevision: Number(kv.mod_revision),
  version: Number(kv.version),
  lease: BigInt(kv.lease),
});

/** Sizes pages by their bytes, to spare etcd's memory. */
function pager(largest: number) {
  const collectAfter = streamCollector();
  let limit = firstPage;
  async function read<Page extends { kvs: IKeyValue[] }>(request: (limit: number) => Promise<Page>): Promise<Page> {
    const page = await request(limit).catch((error: unknown) =>
      isTooLarge(error) && limit > 1 ? undefined : Promise.reject(error),
    );
    if (!page) {
      limit = Math.ceil(limit / firstPage);
      return read(request);
    }
    const bytes = page.kvs.reduce((sum, kv) => sum + kv.key.length + kv.value.length, 1);
    collectAfter(bytes);
    limit = Math.max(1, Math.min(2 * limit, largest, Math.floor((limit * pageBytes) / bytes)));
    return page;
  }
  return read;
}

async function* liveKeys(etcd: Etcd3, selection: Selection, revision: number): AsyncGenerator<KeyValue> {
  const isSelected = matcherOf(selection);
  for (const { start, end } of rangesOf(selection)) {
    const [range_end, readPage] = [rangeEnd(end), pager(largestPage)];
    for (let key: Buffer | undefined = Buffer.from(start, "latin1"); key;) {
      const range: IRangeRequest = { key, range_end, revision };
      const page = await readPage((limit) => etcd.kv.range({ ...range, limit }, within(requestTimeout)));
      yield* page.kvs.filter((kv) => isSelected(kv.key.toString("latin1"))).map(keyValueFrom);
      const last: IKeyValue | undefined = page.more ? page.kvs.at(-1) : undefined;
      key = last && Buffer.concat([last.key, Buffer.of(0)]);
    }
  }
}

/** Reads the keys by name, so that an undo costs etcd the same however many other keys it has. */
async function* undonePairs(etcd: Etcd3, revision: number, backup: KeyValues): AsyncGenerator<Pair> {
  const readPage = pager(mostOperations);
  async function* paired(waiting: BackupKey[]) {
    while (waiting.length > 0) {
      const { found } = await readPage(async (limit) => {
        const success = waiting.slice(0, limit).map(({ key }) => ({ request_range: { key, revision } }));
        const { responses } = await etcd.kv.txn({ success }, within(requestTimeout));
        const each = responses.map(({ response_range }) => response_range.kvs);
        return { found: each, kvs: each.flat() };
      });
      yield* waiting.splice(0, found.length).map((old, index) => {
        const [key, leftAt, live] = [old.key, old.leftAt, found[index]?.[0]];
        return { key, leftAt, before: live && keyValueFrom(live), after: old.version > 0 ? old : undefined };
      });
    }
  }

  const waiting: BackupKey[] = [];
  let bytes = 0;
  for await (const old of backup) {
    bytes += old.value.length;
    if (waiting.push(old) < mostOperations && bytes < pageBytes) continue;
    yield* paired(waiting);
    bytes = 0;
  }
  yield* paired(waiting);
}

/** Pairs the cluster's keys with the backup's. A revision of 0 reads each page as it is at that moment. */
export const pairsWithCluster = (etcd: Etcd3, policy: KeyPolicy, revision: number, backup: KeyValues) =>
  policy.undo ? undonePairs(etcd, revision, backup) : pairsOf(liveKeys(etcd, policy, revision), backup);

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
