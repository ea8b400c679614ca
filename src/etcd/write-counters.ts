/** Reads how much a member has written since it started. Two readings show the size of the history between them. */
import { connect, type Endpoint, within } from "./connection.ts";
import { scrape } from "./metrics.ts";
import { seriesIn, valueIn } from "./prometheus-text.ts";

export interface WriteCounters {
  /** Names the member's process. The counters of different processes cannot be compared. */
  process: string;
  puts: number;
  deletes: number;
  /** The size of the keys and values that were put. etcd 3.2 and 3.3 do not count it. */
  putBytes?: number;
  keys: number;
  /** The part of the database file that is in use, or the whole file where etcd does not report that. */
  dbSize: number;
  /** The revision that the member had applied. etcd 3.2 and 3.3 do not report it. */
  applied?: number;
}

const timeout = 2000;

function writeCountersIn(metrics: string): WriteCounters | undefined {
  const value = (name: string) => valueIn(metrics, `etcd_(?:debugging_)?mvcc_${name}`);
  const [started, puts] = [valueIn(metrics, "process_start_time_seconds"), value("put_total")];
  if (started === undefined || puts === undefined) return undefined;
  const member = seriesIn(metrics, "etcd_server_id")[0]?.labels["server_id"]?.slice(0, 16) ?? "";
  return {
    process: `${member}@${started}`,
    puts,
    deletes: value("delete_total") ?? 0,
    putBytes: value("total_put_size_in_bytes"),
    keys: value("keys_total") ?? 0,
    dbSize: value("db_total_size_in_use_in_bytes") ?? value("db_total_size_in_bytes") ?? 0,
    applied: value("current_revision"),
  };
}

/** Where the metrics cannot be read, as behind a gRPC proxy, each revision is counted as one put. */
export async function readWriteCounters(at: Endpoint, signal: AbortSignal): Promise<WriteCounters> {
  const metrics = await scrape(at, AbortSignal.any([signal, AbortSignal.timeout(timeout)])).catch(() => "");
  const counters = writeCountersIn(metrics);
  if (counters) return counters;

  using etcd = connect(at);
  const { header, dbSize, dbSizeInUse } = await etcd.maintenance.status(within(timeout));
  const revision = Number(header.revision);
  const size = Number(dbSizeInUse) || Number(dbSize);
  return { process: header.member_id, puts: revision, deletes: 0, keys: 0, dbSize: size, applied: revision };
}

/** A member's counters, read at a time when the cluster's revision was at most `revision`. */
export interface Reading extends WriteCounters {
  revision: number;
  /** In milliseconds. */
  time: number;
}
