/** Reads what a member reports only through its Prometheus metrics. */
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import getStream from "get-stream";
import type { Endpoint } from "./connection.ts";
import { seriesIn, sumOf, valueIn, valuesBy } from "./prometheus-text.ts";

/** In bytes. Early patches of etcd 3.2 and 3.3 report neither. */
export interface Space {
  inUse?: number;
  quota?: number;
  /** Whether the member holds no key. */
  isEmpty?: boolean;
  /** The revision that it has been compacted to, and the number of its watchers. Neither is in bytes. */
  compactRevision?: number;
  watchers?: number;
  /** The size of all keys and values that were put since the member started. */
  written?: number;
  /** Whether anyone is reading a snapshot from it. */
  sendsSnapshot?: boolean;
}

/** A member's metrics take about 200 KiB. */
const largestResponse = 4 * 1024 * 1024;

/** Rejects with a `MaxBufferError` if the body is too large. */
export const readBody = (response: IncomingMessage, maxBuffer = largestResponse) => getStream(response, { maxBuffer });

export function httpGet({ address, tls }: Endpoint, path: string, signal: AbortSignal): Promise<IncomingMessage> {
  const options = { agent: false, signal };
  return new Promise((resolve, reject) => {
    const request = tls
      ? https.get(`https://${address}${path}`, { ...options, ...tls, servername: tls.serverName })
      : http.get(`http://${address}${path}`, options);
    request.on("error", reject).on("response", resolve);
  });
}

/** Makes a linearizable read. A full database still serves reads, so its alarm is no failure. */
export const healthPath = "/health?exclude=NOSPACE";

/** etcd answers with a 404 at once. From 3.6, even /version waits while the database is locked. */
export const unknownPath = "/are-you-there";

const httpPortOf = (at: Endpoint) => (at.metricsAddress ? { address: at.metricsAddress } : at);

/** Whether the member's process is there. It answers this even while its database is locked. */
export const answersHttp = (at: Endpoint) =>
  httpGet(httpPortOf(at), unknownPath, AbortSignal.timeout(2000)).then(
    (response) => Boolean(response.destroy()),
    () => false,
  );

export async function scrape(at: Endpoint, signal: AbortSignal): Promise<string> {
  return readBody(await httpGet(httpPortOf(at), "/metrics", signal));
}

const peersAboveZero = (values: Map<string, number>) => [...values].flatMap(([id, value]) => (value > 0 ? id : []));

/**
 * The peers that a member has been connected to since it started. A single late timeout can leave a healthy peer
 * counted as inactive, so a peer that has been sent any bytes counts too.
 */
export function peersMetIn(metrics: string): string[] | undefined {
  const active = valuesBy("Remote", metrics, "etcd_network_active_peers");
  if (active.size === 0) return undefined;
  const sent = valuesBy("To", metrics, "etcd_network_peer_sent_bytes_total");
  return [...new Set([active, sent].flatMap(peersAboveZero))];
}

/** Each member probes the others' peer URLs, and the round-trip time stays zero until a probe has succeeded. */
export function peersReachedIn(metrics: string): string[] | undefined {
  if (valueIn(metrics, "etcd_server_has_leader") === undefined) return undefined;
  return peersAboveZero(valuesBy("To", metrics, "etcd_network_peer_round_trip_time_seconds_sum"));
}

export function spaceIn(metrics: string): Space {
  const gauge = (name: string) => valueIn(metrics, name) || undefined;
  const snapshots = (stage: string) =>
    sumOf(seriesIn(metrics, `grpc_server_${stage}_total(?=\\{.*grpc_method="Snapshot")`));
  return {
    inUse: gauge("etcd_mvcc_db_total_size_in_use_in_bytes"),
    quota: gauge("etcd_server_quota_backend_bytes"),
    written: gauge("etcd_(?:debugging_)?mvcc_total_put_size_in_bytes"),
    isEmpty: valueIn(metrics, "etcd_debugging_mvcc_keys_total") === 0 || undefined,
    // It is -1 until the first compaction.
    compactRevision: Math.max(0, gauge("etcd_debugging_mvcc_compact_revision") ?? 0) || undefined,
    watchers: gauge("etcd_debugging_mvcc_watcher_total"),
    sendsSnapshot: snapshots("started") > snapshots("handled") || undefined,
  };
}
