/** Measures how promptly a member answers, and reads the metrics that show a slow disk, network or heap. */
import net from "node:net";
import { healthPath, scrape, unknownPath } from "./metrics.ts";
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

/** The times are in milliseconds, without the network between this process and the member. */
export interface Probe {
  /** How long its process took to answer. */
  stall: number;
  /** How long a linearizable read took, unless that failed. */
  read?: number;
  metrics?: VitalMetrics;
}

/** In milliseconds, or undefined if nothing was counted in between. */
export const meanSince = (before: Totals, now: Totals | undefined) =>
  now && now.count > before.count ? (1000 * (now.seconds - before.seconds)) / (now.count - before.count) : undefined;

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
 * answer was seen not to have come: an immediate runs only after the sockets have been polled. A plain socket takes a
 * fraction of the CPU time of node:http, and these requests are most of what an idle operator does.
 */
function timedGet(address: string, path: string): Promise<{ connect: number; wait: number; isOK: boolean }> {
  const colon = address.lastIndexOf(":");
  const began = performance.now();
  let [connected, stillSilent] = [began, began];
  return new Promise((resolve, reject) => {
    const socket = net.connect(
      Number(address.slice(colon + 1)),
      address.slice(0, colon).replace(/^\[|\]$/g, ""),
      () => {
        connected = performance.now();
        socket.write(`GET ${path} HTTP/1.1\r\nHost: ${address}\r\nConnection: close\r\n\r\n`);
      },
    );
    const timer = setInterval(() => {
      const now = performance.now();
      if (now - began > answerWithin) socket.destroy();
      setImmediate(() => (stillSilent = now));
    }, lookEvery);
    let isAnswered = false;
    socket.on("error", reject).once("data", (start: Buffer) => {
      isAnswered = true;
      const isOK = /^HTTP\/\S+ 200/.test(start.toString("latin1", 0, 12));
      resolve({ connect: connected - began, wait: stillSilent - connected, isOK });
      socket.destroy();
    });
    socket.on("close", () => {
      clearInterval(timer);
      if (!isAnswered) reject(new Error(`${address} does not answer`));
    });
  });
}

type Timing = Awaited<ReturnType<typeof timedGet>>;

/** The kernel accepts a connection by itself, so `connect` is the network's share. A congested network's varies much. */
const stallOf = ({ wait, connect }: Timing) => Math.max(0, wait - 2 * connect);
const readOf = ({ wait, connect, isOK }: Timing) => (isOK ? Math.max(0, wait - connect) : undefined);

/**
 * `address` is that of a plain HTTP port. A brief probe is one read, which is quick only if the process and the network
 * both are. A full one tells them apart, by a request that needs neither a peer nor the database.
 */
export async function probe(address: string, isFull: boolean): Promise<Probe> {
  const reading = timedGet(address, healthPath);
  if (!isFull) return reading.then((timing) => ({ stall: stallOf(timing), read: readOf(timing) }));
  const [read, stall] = await Promise.all([
    reading.then(readOf, () => undefined),
    timedGet(address, unknownPath).then(stallOf),
  ]);
  // The times count even if the member is too slow to send its metrics.
  const metrics = await scrape({ address }, AbortSignal.timeout(answerWithin)).then(vitalsIn, () => undefined);
  return { stall, read, metrics };
}
