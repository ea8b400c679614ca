/** Sums up the slow requests in the members' logs, by who sent them and what they asked for. It does no I/O. */
import { shownKey } from "../../backup-reader/print-keys.ts";
import type { LoggedRequest } from "./log-lines.ts";

export interface SlowRequests {
  address?: string;
  /** As `namespace/name`. */
  pod?: string;
  kind: string;
  /** In base64. If `isRange`, the ranges start at keys with this prefix, or the keys have it. */
  key?: string;
  isRange: boolean;
  count: number;
  totalSeconds: number;
  slowestSeconds: number;
  largestResponseBytes?: number;
  mostKeys?: number;
  lastTime: number;
}

/** etcd's own limit for a warning. With `logLevel: debug`, it logs every request. */
const slowSeconds = 0.1;
export const largeResponse = 1024 * 1024;

/** A read with neither a client nor a key is etcd's own health check. */
export const isNotable = ({ seconds, responseBytes = 0, address, key }: LoggedRequest) =>
  (address ?? key) !== undefined && (seconds >= slowSeconds || responseBytes >= largeResponse);

/** etcd logs a very slow read twice: as it is applied, and within a moment again with its client. */
export function withoutRepeats(ofOneMember: LoggedRequest[]): LoggedRequest[] {
  const unnamed = new Map<string | undefined, LoggedRequest[]>();
  const repeated = new Set<LoggedRequest | undefined>();
  for (const request of ofOneMember.filter(({ kind }) => kind === "Range")) {
    const earlier = (unnamed.get(request.key) ?? []).filter(({ time }) => request.time - time < 1000);
    if (request.address) repeated.add(earlier.pop());
    else earlier.push(request);
    unnamed.set(request.key, earlier);
  }
  return ofOneMember.filter((request) => !repeated.has(request));
}

const keyOf = ({ key = "" }: LoggedRequest) => Buffer.from(key, "base64").toString("latin1");

function commonStart(a: string, b: string): string {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return a.slice(0, length);
}

function sumUp(requests: LoggedRequest[]): SlowRequests {
  const greatest = (figure: (request: LoggedRequest) => number | undefined) =>
    requests.map(figure).reduce((most, next) => (next !== undefined && next > (most ?? -1) ? next : most), undefined);
  const [{ address, kind = "", key } = {}, keys] = [requests[0], requests.map(keyOf)];
  const common = keys.reduce(commonStart);
  return {
    address,
    kind,
    key: key === undefined ? undefined : Buffer.from(common, "latin1").toString("base64"),
    isRange: requests.some(({ isRange }) => isRange) || keys.some((each) => each !== common),
    count: requests.length,
    totalSeconds: requests.reduce((sum, { seconds }) => sum + seconds, 0),
    slowestSeconds: greatest(({ seconds }) => seconds) ?? 0,
    largestResponseBytes: greatest(({ responseBytes }) => responseBytes),
    mostKeys: greatest(({ responseKeys }) => responseKeys),
    lastTime: greatest(({ time }) => time) ?? 0,
  };
}

const isLarge = ({ largestResponseBytes = 0 }: SlowRequests) => largestResponseBytes >= largeResponse;

/**
 * Requests with large responses come first, because they slow the others down. They are kept apart by key, while a
 * client's small requests of one kind make one entry.
 */
export function summarize(requests: LoggedRequest[]): SlowRequests[] {
  const groups = Map.groupBy(requests, (request) => {
    const { address, kind, responseBytes = 0 } = request;
    return JSON.stringify([address, kind, responseBytes >= largeResponse && directoryOf(keyOf(request))]);
  });
  return [...groups.values()]
    .map(sumUp)
    .sort((a, b) => Number(isLarge(b)) - Number(isLarge(a)) || b.totalSeconds - a.totalSeconds);
}

/** The pages of one list start at different keys of one directory. */
const directoryOf = (key: string) => key.slice(0, key.lastIndexOf("/") + 1);

export function describeKeys({ key, isRange }: SlowRequests): string | undefined {
  if (key === undefined) return undefined;
  // A range of all keys starts at a zero byte.
  return isRange && (key === "" || key === "AA==") ? "*" : shownKey(key) + (isRange ? "*" : "");
}

export function describeSender({ pod, address }: SlowRequests): string {
  if (!address) return "(not logged)";
  return pod ?? (/^(127\.|::1$)/.test(address) ? `${address} (gateway, sidecar or port-forward)` : address);
}
