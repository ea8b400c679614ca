/**
 * Transfers snapshots between the operator and Pods: a seed receives one, and a surviving member serves its database.
 */
import { createHash } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { rename, rm, stat } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import { pipeline } from "node:stream/promises";
import type { Replay } from "../../api/storage.ts";
import { releaseOf } from "../../etcd/versions.ts";
import { StorageError } from "../../stores/error.ts";
import { verified } from "../formats/checksum.ts";
import { checkDatabase, summarizeDatabase } from "../formats/database.ts";
import { decodeSegment, type Segment } from "../formats/segment.ts";
import { frame, framePieces, framesOf } from "../replay/frames.ts";
import { applySegments } from "../replay/replay.ts";
import { call, type Channel, type Handler, silenceLimit } from "./channel.ts";

/** With this header, the body is in frames: the snapshot's pieces, an empty one, and then a segment in each. */
const replayHeader = "replay-until";
const orLaterHeader = "replay-or-later";

/** Says why etcd `version` cannot open a snapshot from etcd `writer`. etcd itself does not always detect this. */
function versionProblem(writer: string | undefined, version: string): string | undefined {
  const { minor } = releaseOf(writer ?? version);
  if (minor <= releaseOf(version).minor) return undefined;
  return `the snapshot is from etcd 3.${minor}, which is newer than the cluster's ${version}; raise spec.version`;
}

function problemWith(file: string, version: string): string | undefined {
  try {
    return versionProblem(summarizeDatabase(file).clusterVersion, version);
  } catch (error) {
    return `the snapshot cannot be read: ${(error as Error).message}`;
  }
}

async function saveSnapshot(bytes: AsyncIterable<Buffer>, file: string, version: string) {
  await pipeline(verified(bytes, "the snapshot"), createWriteStream(file, { flush: true }));
  const problem = problemWith(file, version);
  if (problem) throw new StorageError("CorruptSnapshot", problem);
}

async function saveChain(request: IncomingMessage, file: string, version: string, until: number) {
  const frames = framesOf(request);
  async function* part() {
    for (let next = await frames.next(); next.value?.length; next = await frames.next()) yield next.value as Buffer;
  }
  async function* segments() {
    for await (const bytes of part()) yield decodeSegment(bytes, "a segment");
  }
  const snapshot = `${file}.base`;
  try {
    await saveSnapshot(part(), snapshot, version);
    const held = request.headers[orLaterHeader] === "true" ? summarizeDatabase(snapshot).revision : 0;
    await applySegments(snapshot, segments(), Math.max(until, held), file);
  } finally {
    await rm(snapshot, { force: true });
    // The sender reads the answer only once it has sent everything.
    for await (const _ of frames);
  }
}

/** `file` appears only once it is whole, has the right checksum, and suits this release of etcd. */
export function receiver(file: string, version: string, onReceived: () => void): Handler {
  let attempts = 0;
  return async (request, response) => {
    // An operator that has lost its Lease may still be sending when its successor begins.
    const partial = `${file}.${attempts++}`;
    const until = Number(request.headers[replayHeader]);
    // Rewriting a large database can outlast the sender's idle timeout, so send it 102 Processing meanwhile.
    const keepAlive = setInterval(() => request.complete && response.writeProcessing(), silenceLimit / 4);
    try {
      await (until ? saveChain(request, partial, version, until) : saveSnapshot(request, partial, version));
      await rename(partial, file);
    } finally {
      clearInterval(keepAlive);
      await rm(partial, { force: true });
    }
    response.end(onReceived);
  };
}

function damageIn(database: string): StorageError | undefined {
  try {
    checkDatabase(database);
    return undefined;
  } catch (error) {
    return new StorageError("CorruptSnapshot", `the database cannot be read: ${(error as Error).message}`);
  }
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
    await pipeline(async function* () {
      const hash = createHash("sha256");
      for await (const chunk of createReadStream(database)) {
        hash.update(chunk as Buffer);
        yield chunk;
      }
      if ((await stat(database)).mtimeMs !== before.mtimeMs) throw new Error("the database changed while it was read");
      yield hash.digest();
    }, response);
  };
}

export async function sendSnapshot(to: Channel, snapshot: AsyncIterable<Buffer>, signal: AbortSignal) {
  (await call(to, "PUT", signal, snapshot)).resume();
}

/** The receiver brings the snapshot forward to the revision of `replay`. */
export async function sendChain(
  to: Channel,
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
  (await call(to, "PUT", signal, body(), headers)).resume();
}

export async function servedRevision(from: Channel, signal: AbortSignal): Promise<number> {
  return Number((await call(from, "HEAD", signal)).resume().headers["revision"]);
}

export async function* downloadDatabase(from: Channel, signal: AbortSignal): AsyncGenerator<Buffer> {
  yield* await call(from, "GET", signal);
}
