/**
 * Transfers snapshots between the operator and Pods: a seed receives one, and a surviving member serves its database.
 */
import { createReadStream, createWriteStream } from "node:fs";
import { appendFile, rename, rm, stat } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import { pipeline } from "node:stream/promises";
import type { Replay } from "../../api/storage.ts";
import { releaseOf } from "../../etcd/versions.ts";
import { StorageError } from "../../stores/error.ts";
import { verified, withChecksum } from "../formats/checksum.ts";
import { damageIn, requireSoundDatabase, summarizeDatabase } from "../formats/database.ts";
import { frame, framePieces, framesOf } from "../formats/frames.ts";
import { decodeSegment, type Segment } from "../formats/segment.ts";
import { upTo } from "../formats/streams.ts";
import { MiB } from "../memory/budget.ts";
import type { Changes } from "../replay/chain.ts";
import { applySegments } from "../replay/replay.ts";
import { call, type Channel, type Handler, keepCallerWaiting, putToAll } from "./channel.ts";

/** With this header, the body is in frames: the snapshot's pieces, an empty one, and then a segment in each. */
const replayHeader = "replay-until";
const orLaterHeader = "replay-or-later";
/** The sender may have added the checksum itself, so it proves nothing about the database. */
const checkHeader = "check-pages";

/** Entries for the receiver's hosts file, separated by commas. */
const hostsHeader = "hosts-entries";

/**
 * Larger data is restored to one member. The old members still run, and a further copy on each of their nodes could
 * use up the memory or the disk of all those nodes at once.
 */
export const mostBytesForSeveralSeeds = 256 * MiB;
export const tooLargeForSeveralSeeds = `the data is larger than ${mostBytesForSeveralSeeds / MiB} MiB`;

/** One Pod, or several that are to find each other by their aliases. */
export type Recipients = Channel | (Channel & { alias?: string })[];

/** Throws unless the file is a database that etcd `version` can open. etcd itself does not always detect this. */
function requireSuitable(file: string, version: string | undefined): void {
  let writer;
  try {
    writer = summarizeDatabase(file).clusterVersion;
  } catch (error) {
    throw new StorageError("CorruptSnapshot", `the snapshot cannot be read: ${(error as Error).message}`);
  }
  const { minor } = releaseOf(writer ?? "");
  if (!version || minor <= releaseOf(version).minor) return;
  // The snapshot is sound, so a recovery must not skip it for an older one.
  const problem = `the snapshot is from etcd 3.${minor}, which is newer than the cluster's ${version}`;
  throw new StorageError("InvalidSpec", `${problem}; raise spec.version, and spec.image if that is set`);
}

/**
 * Saves the request's snapshot as `file`, calls `use` with the changes that follow it, if any, and deletes the file.
 * With a `version`, the snapshot must suit that release of etcd.
 */
export async function withReceived<T>(
  request: IncomingMessage,
  { file, version }: { file: string; version?: string },
  use: (changes?: Changes) => Promise<T>,
): Promise<T> {
  const until = Number(request.headers[replayHeader]);
  const frames = until ? framesOf(request) : undefined;
  async function* part() {
    for (let next = await frames?.next(); next?.value?.length; next = await frames?.next()) yield next.value as Buffer;
  }
  async function* segments() {
    for await (const bytes of part()) yield decodeSegment(bytes, "a segment");
  }
  try {
    await pipeline(verified(frames ? part() : request, "the snapshot"), createWriteStream(file, { flush: true }));
    requireSuitable(file, version);
    if (request.headers[checkHeader] === "true") requireSoundDatabase(file);
    const held = request.headers[orLaterHeader] === "true" ? summarizeDatabase(file).revision : 0;
    return await use(frames && { segments: segments(), until: Math.max(until, held) });
  } finally {
    await rm(file, { force: true });
    // The sender reads the answer only once it has sent everything.
    for await (const _ of frames ?? []);
  }
}

/** `file` appears only once it is whole, has the right checksum, and suits this release of etcd. */
export function receiver(file: string, version: string, onReceived: () => void, hostsFile?: string): Handler {
  let attempts = 0;
  return async (request, response) => {
    // An operator that has lost its Lease may still be sending when its successor begins.
    const replayed = `${file}.${attempts++}`;
    const snapshot = `${replayed}.base`;
    using _ = keepCallerWaiting(request, response);
    await withReceived(request, { file: snapshot, version }, async (changes) => {
      if (changes) await applySegments(snapshot, changes.segments, changes.until, replayed);
      if (hostsFile) await appendFile(hostsFile, `${String(request.headers[hostsHeader]).replaceAll(",", "\n")}\n`);
      await rename(changes ? replayed : snapshot, file);
    });
    response.end(onReceived);
  };
}

/** An etcd that starts without quorum, or fails to start, writes nothing, so its file can be read as it is. */
export function serveDatabase(database: string): Handler {
  const damage = damageIn(database);
  if (damage) console.error(damage.message);
  return async (request, response) => {
    if (damage) throw damage;
    const before = await stat(database);
    response.setHeader("revision", summarizeDatabase(database).revision);
    if (request.method === "HEAD") return void response.end();
    async function* unchanged() {
      yield* createReadStream(database);
      if ((await stat(database)).mtimeMs !== before.mtimeMs) throw new Error("the database changed while it was read");
    }
    await pipeline(withChecksum(unchanged()), response);
  };
}

async function deliver(
  to: Recipients,
  body: AsyncIterable<Buffer>,
  headers: Record<string, string>,
  signal: AbortSignal,
) {
  const all: (Channel & { alias?: string })[] = [to].flat();
  const [only, ...others] = all;
  if (only && others.length === 0) return void (await call(only, "PUT", signal, body, headers)).resume();

  const entries = all.map(({ host, alias }) => `${host} ${alias}`).join(",");
  const tooLarge = () => new Error(tooLargeForSeveralSeeds);
  const limited = upTo(body, { bytes: mostBytesForSeveralSeeds }, tooLarge);
  return putToAll(all, signal, limited, { ...headers, [hostsHeader]: entries });
}

export const sendSnapshot = (
  to: Recipients,
  snapshot: AsyncIterable<Buffer>,
  signal: AbortSignal,
  checkPages = false,
) => deliver(to, snapshot, { [checkHeader]: String(checkPages) }, signal);

/** The receiver brings the snapshot forward to the revision of `replay`. */
export async function sendChain(
  to: Recipients,
  snapshot: AsyncIterable<Buffer>,
  segments: AsyncIterable<Segment>,
  replay: Pick<Replay, "to" | "orLater">,
  signal: AbortSignal,
) {
  async function* body() {
    for await (const chunk of snapshot) if (chunk.length > 0) yield frame(chunk);
    yield frame();
    for await (const { bytes } of segments) yield* framePieces(bytes);
  }
  const headers = { [replayHeader]: String(replay.to.revision), [orLaterHeader]: String(replay.orLater) };
  await deliver(to, body(), headers, signal);
}

export async function servedRevision(from: Channel, signal: AbortSignal): Promise<number> {
  return Number((await call(from, "HEAD", signal)).resume().headers["revision"]);
}

export async function* downloadDatabase(from: Channel, signal: AbortSignal): AsyncGenerator<Buffer> {
  yield* await call(from, "GET", signal);
}
