/** Reads and writes the folder that the sites of one cluster share. */
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import type * as z from "zod";
import { parseJson } from "../../api/kind.ts";
import { silentAfter } from "../../api/site.ts";
import { ignoring, StorageError } from "../../stores/error.ts";
import type { Listed, Store } from "../../stores/store.ts";
import { type ClusterCopy, encodeClusterCopy, readCopyAt } from "../formats/cluster-copy.ts";
import type { Pack } from "../formats/compress-encrypt.ts";
import type { Keys } from "../formats/encryption-keys.ts";
import { encodeLeases } from "../formats/lease-list.ts";
import type { Leases } from "../formats/segment.ts";
import { upTo } from "../formats/streams.ts";
import {
  copyName,
  leasesName,
  isRecordName,
  isReportName,
  parseCopyName,
  recordName,
  reportName,
  type Site,
  type SiteRecord,
  siteRecord,
  type SiteReport,
  siteReport,
  sitesFolder,
} from "./records.ts";

/** Both are by the store's clock, so that the sites' own clocks do not matter. */
export interface HeardReport extends SiteReport {
  heard: number;
  /** How much older it is than the reader's own report. */
  silence: number;
}

export const isLive = ({ silence }: HeardReport) => silence < silentAfter;

export interface FolderContents {
  last?: SiteRecord;
  own?: HeardReport;
  /** Newest first. */
  others: HeardReport[];
  /** The names of the copies of the cluster, newest first. */
  copies: string[];
}

const largest = { bytes: 16 * 1024 };
const mostReports = 8;

export class SitesFolder {
  readonly #store: Store;
  readonly #prefix: string;

  constructor(store: Store, base: string) {
    this.#store = store;
    this.#prefix = sitesFolder(base);
  }

  async #read<T>(name: string, schema: z.ZodType<T>): Promise<T | undefined> {
    const tooLarge = () => new StorageError("StoreFailed", `"${this.#prefix}${name}" is too large; delete it`);
    return parseJson(schema, await text(upTo(this.#store.get(this.#prefix + name), largest, tooLarge)));
  }

  #write(name: string, bytes: Buffer, overwrite: boolean) {
    return this.#store.put(this.#prefix + name, bytes, { metadata: {}, overwrite });
  }

  /** Going on from an earlier record could let two sites serve, so one that cannot be read is an error. */
  async #readRecord(name: string): Promise<SiteRecord> {
    const record = await this.#read(name, siteRecord);
    if (record && recordName(record.sequence) === name) return record;
    throw new StorageError("StoreFailed", `"${this.#prefix}${name}" is damaged, or needs a newer operator`);
  }

  async read(site: Site): Promise<FolderContents> {
    const listed = (await Array.fromAsync(this.#store.list(this.#prefix)))
      .map((object) => ({ ...object, key: object.key.slice(this.#prefix.length) }))
      .sort((a, b) => (a.key < b.key ? 1 : -1));
    const own = listed.find(({ key }) => key === reportName(site));
    const hear = async ({ key, modified }: Listed) => {
      const report = await this.#read(key, siteReport).catch(ignoring("ObjectNotFound"));
      return report && { ...report, heard: modified, silence: (own?.modified ?? modified) - modified };
    };
    const others = listed
      .filter((each) => isReportName(each.key) && each !== own)
      .sort((a, b) => b.modified - a.modified);
    const newest = listed.find(({ key }) => isRecordName(key));
    const [last, ownReport, reports] = await Promise.all([
      newest && this.#readRecord(newest.key),
      own && hear(own),
      Promise.all(others.slice(0, mostReports).map(hear)),
    ]);
    const copies = listed.map(({ key }) => key).filter(parseCopyName);
    return { last, own: ownReport, others: reports.filter((report) => report !== undefined), copies };
  }

  report(report: SiteReport): Promise<void> {
    return this.#write(reportName(report), Buffer.from(JSON.stringify(siteReport.parse(report))), true);
  }

  async hasRecord(sequence: number): Promise<boolean> {
    return (await this.#store.stat(this.#prefix + recordName(sequence))) !== undefined;
  }

  /**
   * Does nothing if the number is taken, so the caller must read the folder again to learn whose record it is. The check
   * comes first for the stores that cannot make a write conditional.
   */
  async append(record: SiteRecord): Promise<void> {
    if (await this.hasRecord(record.sequence)) return;
    const bytes = Buffer.from(JSON.stringify(siteRecord.parse(record)));
    await this.#write(recordName(record.sequence), bytes, false).catch(ignoring("ObjectExists"));
  }

  /** Only the primary does this, before it hands over, so no site needs an earlier list any more. */
  async storeLeases(name: string, leases: Leases, pack: Pack): Promise<void> {
    const earlier = await Array.fromAsync(this.#store.list(this.#prefix + leasesName("")));
    await this.#write(name, await buffer(pack(Readable.from([encodeLeases(leases)]))), true);
    for (const { key } of earlier.filter((each) => each.key !== this.#prefix + name)) await this.#discard(key);
  }

  #discard(key: string) {
    return this.#store.remove(key).catch(ignoring("AccessDenied", "ObjectLocked"));
  }

  readCopy(name: string, keys: Keys): Promise<ClusterCopy> {
    return readCopyAt(this.#store, this.#prefix + name, keys);
  }

  /** Stores the copy unless the newest of `copies` is the same, and returns its name. The one before it stays for readers. */
  async storeCopy(
    copy: ClusterCopy,
    { term, digest, pack }: { term: number; digest: string; pack: Pack },
    copies: string[],
  ) {
    const newest = parseCopyName(copies[0]);
    if (newest && (newest.term > term || newest.digest === digest)) return copies[0];
    const name = copyName(term, (newest?.count ?? 0) + 1, digest);
    await this.#write(name, await encodeClusterCopy(copy, pack), true);
    for (const old of copies.slice(1)) await this.#discard(this.#prefix + old);
    return name;
  }
}
