/** Finds the member with the most data, and streams its snapshot. Neither needs quorum. */
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Etcd3 } from "etcd3";
import { poll } from "../runtime/time.ts";
import { connect, type Endpoint, hexID, withGrpcClient, within } from "./connection.ts";
import { stableMessage } from "./errors.ts";

export interface SnapshotOrigin {
  endpoint: Endpoint;
  /** In hex, as etcd prints it. */
  clusterID: string;
  version: string;
  /** A snapshot taken from now on holds at least this revision. */
  revision: number;
}

const statusTimeout = 5000;
/** How long the others are waited for once one member has answered. */
const graceTime = 1000;

/**
 * The endpoints that can serve a snapshot, highest revision first. If there is none, it throws every endpoint's error.
 */
export async function snapshotOrigins(
  endpoints: Endpoint[],
  signal: AbortSignal,
): Promise<[SnapshotOrigin, ...SnapshotOrigin[]]> {
  const origins: SnapshotOrigin[] = [];
  const failures: string[] = [];
  const answered = Promise.withResolvers<void>();
  const asked = endpoints.map(async (endpoint, index) => {
    try {
      origins.push(await ask(endpoint));
      answered.resolve();
    } catch (error) {
      failures[index] = `${endpoint.address}: ${stableMessage(error)}`;
    }
  });
  await Promise.race([Promise.all(asked), answered.promise.then(() => sleep(graceTime, undefined, { ref: false }))]);
  signal.throwIfAborted();
  const [best, ...others] = origins.toSorted((a, b) => b.revision - a.revision);
  if (!best) throw new Error(`no etcd endpoint answers (${failures.join("; ") || "there is none"})`);
  return [best, ...others];
}

async function ask(endpoint: Endpoint): Promise<SnapshotOrigin> {
  using etcd = connect(endpoint);
  const { header, version, isLearner } = await etcd.maintenance.status(within(statusTimeout));
  if (isLearner) throw new Error("a learner gives no snapshot");
  return { endpoint, clusterID: hexID(header.cluster_id), version, revision: Number(header.revision) };
}

type SnapshotCall = Readable & { cancel(): void };

/** etcd3's own call passes its arguments in the wrong order, and so sends no token. */
const openSnapshot = (etcd: Etcd3) =>
  withGrpcClient<SnapshotCall, { snapshot(request: object, metadata: unknown): SnapshotCall }>(
    etcd,
    "Maintenance",
    ({ client, metadata }) => client.snapshot({}, metadata).on("error", () => {}),
  );

export interface SnapshotOptions {
  /** The snapshot fails if nothing arrives for this many milliseconds. */
  idleTimeout?: number;
  /** What the member must have reached, because behind a Service it may not be the one that was asked earlier. */
  expected?: Pick<SnapshotOrigin, "clusterID" | "revision">;
  /** Gets the snapshot's connection, which it may use until `closed` aborts. */
  beforeOpening?: (etcd: Etcd3, closed: AbortSignal) => Promise<void>;
}

/** Streams the bytes that `etcdctl snapshot save` would write, at the reader's pace. */
export async function* streamSnapshot(
  endpoint: Endpoint,
  signal: AbortSignal,
  { idleTimeout = 60_000, expected, beforeOpening }: SnapshotOptions = {},
): AsyncGenerator<Buffer> {
  using etcd = connect(endpoint);
  let call: SnapshotCall | undefined;
  const closed = new AbortController();
  let awaitingEtcd = true;
  const cancel = () => call?.cancel();
  let idleTimer: NodeJS.Timeout | undefined;
  signal.addEventListener("abort", cancel);
  try {
    if (expected) await awaitRevision(etcd, expected);
    await beforeOpening?.(etcd, AbortSignal.any([signal, closed.signal]));
    call = await openSnapshot(etcd);
    signal.throwIfAborted();
    idleTimer = setTimeout(
      () => awaitingEtcd && call?.destroy(new Error(`nothing came for ${idleTimeout / 1000} s`)),
      idleTimeout,
    );
    for await (const { blob } of call as AsyncIterable<{ blob: Buffer }>) {
      awaitingEtcd = false;
      yield blob;
      awaitingEtcd = true;
      idleTimer.refresh();
    }
  } catch (error) {
    signal.throwIfAborted();
    throw new Error(`the snapshot from ${endpoint.address} failed: ${stableMessage(error)}`, { cause: error });
  } finally {
    closed.abort();
    clearTimeout(idleTimer);
    signal.removeEventListener("abort", cancel);
    cancel();
  }
}

async function awaitRevision(etcd: Etcd3, { clusterID, revision }: Pick<SnapshotOrigin, "clusterID" | "revision">) {
  async function hasReached(isLate: boolean) {
    if (isLate) throw new Error("the member is behind its cluster");
    const { header } = await etcd.maintenance.status(within(statusTimeout));
    return (hexID(header.cluster_id) === clusterID && Number(header.revision) >= revision) || undefined;
  }
  await poll(hasReached, { every: 100, timeout: statusTimeout });
}
