/** What a member has been doing between two scrapes of its metrics. It does no I/O. */
import { type Series, seriesIn, sumOf, valueIn } from "../../../etcd/prometheus-text.ts";
import { increaseOf, quantileOf } from "./series.ts";

export interface Reading {
  metrics: string;
  /** In milliseconds, on any clock. */
  time: number;
}

export interface Activity {
  isLeader: boolean;
  /** By gRPC method. A stream such as Watch counts once, when it is opened. */
  requestsPerSecond: Record<string, number>;
  sentBytesPerSecond?: number;
  receivedBytesPerSecond?: number;
  /** The times are 99th percentiles. Each is undefined if there was nothing to time. */
  latencySeconds?: number;
  /** Whether etcd times whole requests, or only how long it takes to apply a write. */
  latencyOf?: "requests" | "applies";
  walSyncSeconds?: number;
  commitSeconds?: number;
  /** The round trip to the slowest peer. */
  peerSeconds?: number;
  watchers?: number;
  slowWatchers?: number;
  memoryBytes?: number;
  cpuCores?: number;
}

const p99 = (buckets: Series[]) => quantileOf(0.99, buckets);

/** etcd times whole requests from 3.7, and earlier only with `--metrics=extensive`. It times applies from 3.5. */
function latencyIn(increase: (name: string) => Series[]): Pick<Activity, "latencySeconds" | "latencyOf"> {
  const unary = increase("grpc_server_handling_seconds_bucket").filter(({ labels }) => labels["grpc_type"] === "unary");
  const requests = [increase("etcd_server_request_duration_seconds_bucket"), unary].find(({ length }) => length);
  if (requests) return { latencySeconds: p99(requests), latencyOf: "requests" };
  const applies = increase("etcd_server_apply_duration_seconds_bucket");
  return applies.length > 0 ? { latencySeconds: p99(applies), latencyOf: "applies" } : {};
}

const roundTrips = "etcd_network_peer_round_trip_time_seconds_bucket";

function slowestPeerIn(buckets: Series[], peers: (string | undefined)[]): number | undefined {
  const times = peers.flatMap((id) => p99(buckets.filter(({ labels }) => labels["To"] === id)) ?? []);
  return times.length > 0 ? Math.max(...times) : undefined;
}

/** `peers` are the present members' IDs, because a member keeps the series of those that have left. */
export function activityOf(before: Reading, after: Reading, peers: (string | undefined)[]): Activity {
  const { metrics } = after;
  const increase = (name: string) => increaseOf(before.metrics, metrics, name);
  if (sumOf(increase("process_start_time_seconds"))) throw new Error("it has just restarted");
  const seconds = (after.time - before.time) / 1000;
  const rateOf = (name: string) => {
    const series = increase(name);
    return series.length > 0 ? sumOf(series) / seconds : undefined;
  };
  const started = increase("grpc_server_started_total").filter(({ value }) => value > 0);
  const byMethod = Map.groupBy(started, ({ labels }) => labels["grpc_method"] ?? "");
  return {
    isLeader: valueIn(metrics, "etcd_server_is_leader") === 1,
    requestsPerSecond: Object.fromEntries([...byMethod].map(([method, series]) => [method, sumOf(series) / seconds])),
    sentBytesPerSecond: rateOf("etcd_network_client_grpc_sent_bytes_total"),
    receivedBytesPerSecond: rateOf("etcd_network_client_grpc_received_bytes_total"),
    ...latencyIn(increase),
    walSyncSeconds: p99(increase("etcd_disk_wal_fsync_duration_seconds_bucket")),
    commitSeconds: p99(increase("etcd_disk_backend_commit_duration_seconds_bucket")),
    // A member times its peers only every 30 s, so a short interval may have no sample.
    peerSeconds: slowestPeerIn(increase(roundTrips), peers) ?? slowestPeerIn(seriesIn(metrics, roundTrips), peers),
    watchers: valueIn(metrics, "etcd_debugging_mvcc_watcher_total"),
    slowWatchers: valueIn(metrics, "etcd_debugging_mvcc_slow_watcher_total"),
    memoryBytes: valueIn(metrics, "process_resident_memory_bytes"),
    cpuCores: rateOf("process_cpu_seconds_total"),
  };
}
