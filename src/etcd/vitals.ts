/** Measures how promptly a member's process answers, and reads the metrics that show a slow disk, network or heap. */
import http from "node:http";
import { readBody } from "./metrics.ts";
import { valueIn, valuesBy } from "./prometheus-text.ts";

/** A histogram's totals since the member started. */
export interface Totals {
  seconds: number;
  count: number;
}

export interface VitalMetrics {
  walSyncs: Totals;
  commits: Totals;
  /** By the peer's member ID. */
  roundTrips: Map<string, Totals>;
  heap?: number;
}

/** The times are in milliseconds. */
export interface Probe {
  /** The kernel accepts a connection by itself, so this is the network's share. */
  connect: number;
  /** What the process added to that. */
  stall: number;
  metrics?: VitalMetrics;
}

export function vitalsIn(metrics: string): VitalMetrics {
  const totals = (name: string) => ({
    seconds: valueIn(metrics, `etcd_${name}_seconds_sum`) ?? 0,
    count: valueIn(metrics, `etcd_${name}_seconds_count`) ?? 0,
  });
  const byPeer = (total: string) => valuesBy("To", metrics, `etcd_network_peer_round_trip_time_seconds_${total}`);
  const [seconds, counts] = [byPeer("sum"), byPeer("count")];
  return {
    walSyncs: totals("disk_wal_fsync_duration"),
    commits: totals("disk_backend_commit_duration"),
    roundTrips: new Map([...counts].map(([id, count]) => [id, { seconds: seconds.get(id) ?? 0, count }])),
    heap: valueIn(metrics, "go_memstats_heap_alloc_bytes"),
  };
}

const answerWithin = 3000;
const lookEvery = 10;

/**
 * This process may be stalled too, and must not blame the member for that. So the wait ends at the last moment when the
 * answer was seen not to have come: an immediate runs only after the sockets have been polled.
 */
function timedGet(address: string, path: string): Promise<Probe & { response: http.IncomingMessage }> {
  const began = performance.now();
  let [connected, stillSilent] = [began, began];
  const timer = setInterval(() => {
    const now = performance.now();
    setImmediate(() => (stillSilent = now));
  }, lookEvery);
  return new Promise<Probe & { response: http.IncomingMessage }>((resolve, reject) => {
    http
      .get(`http://${address}${path}`, { agent: false, signal: AbortSignal.timeout(answerWithin) })
      .on("socket", (socket) => socket.once("connect", () => (connected = performance.now())))
      .on("error", reject)
      .on("response", (response) => {
        const connect = connected - began;
        resolve({ connect, stall: Math.max(0, stillSilent - connected - connect), response });
      });
  }).finally(() => clearInterval(timer));
}

/** `address` is that of a plain HTTP port. Any answer to the first request will do, even a 404. */
export async function probe(address: string, withMetrics: boolean): Promise<Probe> {
  const { response, ...times } = await timedGet(address, "/version");
  response.on("error", () => undefined).resume();
  if (!withMetrics) return times;
  return { ...times, metrics: vitalsIn(await readBody((await timedGet(address, "/metrics")).response)) };
}
