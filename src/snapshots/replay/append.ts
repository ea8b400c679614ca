/** Brings a restored member's database forward in place. Unlike a replay, it keeps every revision, so watches resume. */
import { changeBolt } from "../formats/bolt/writer.ts";
import { summarizeDatabase } from "../formats/database.ts";
import { changeEntry, leaseEntry } from "../formats/mvcc.ts";
import type { Leases } from "../formats/segment.ts";
import { streamCollector } from "../memory/heap.ts";
import { type Changes, revisionsOf } from "./chain.ts";

/** `leases` are all that exist at the last revision. No etcd may have the file open. It is safe to repeat. */
export async function appendChanges(database: string, { segments, until }: Changes, leases: Leases): Promise<void> {
  const collectAfter = streamCollector();
  async function* entries() {
    for await (const { revision } of revisionsOf(segments, summarizeDatabase(database).revision, until)) {
      for (const [place, change] of revision.changes.entries()) {
        const entry = changeEntry(change, revision.revision, place);
        collectAfter(entry.value.length);
        yield entry;
      }
    }
  }
  const leaseEntries = [...leases].map(([id, ttl]) => leaseEntry(id, ttl)).sort((a, b) => a.key.compare(b.key));
  await changeBolt(database, { key: { append: entries() }, lease: { replace: leaseEntries } });
}
