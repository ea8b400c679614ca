/** Turns the downloaded objects of any backup into a plain snapshot, with no cluster and no store. */
import { createHash } from "node:crypto";
import { createReadStream, createWriteStream, existsSync } from "node:fs";
import { mkdtempDisposable, readdir, readFile, rename } from "node:fs/promises";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import type { StoredSegment } from "../catalog/list-segments.ts";
import { chainKeys, readSegment } from "../catalog/read-segment.ts";
import type { Point } from "../catalog/windows.ts";
import { summarizeDatabase } from "../formats/database.ts";
import type { Keys } from "../formats/keys.ts";
import { parseSegmentName } from "../formats/names.ts";
import { plainSnapshot, requireSoundDatabase } from "../formats/snapshot.ts";
import { parseTie, parseTieName } from "../formats/tie.ts";
import { describe, Unrestorable } from "./chain.ts";
import { applySegments } from "./replay.ts";

export interface Unpacking {
  keys?: Keys;
  skipHashCheck?: boolean;
  /** A copy of a backup's `_changes` folder, or of one window in it. */
  changes?: string;
  revision?: number;
  time?: number;
}

interface Chain {
  from: Point;
  /** In order, up to the first that is missing. */
  segments: StoredSegment[];
  to: Point;
  /** Whether more segments lie beyond a missing one. */
  broken: boolean;
}

const files = { get: (file: string) => createReadStream(file) };

/** Creates `output` only once it is complete, and resolves to its revision. */
export async function unpack(input: string, output: string, options: Unpacking): Promise<number> {
  if (existsSync(output)) throw new Error(`${output} already exists and was kept; choose another name`);
  const { changes } = options;
  const keys = await chainKeys(files, input, options.keys);
  await using scratch = await mkdtempDisposable(path.join(path.dirname(output), ".unpack-"));
  let result = path.join(scratch.path, "plain");
  const plain = plainSnapshot(files.get(input), input, { ...options, keys });
  await pipeline(plain, createWriteStream(result, { mode: 0o600, flush: true }));
  if (options.skipHashCheck) requireSoundDatabase(result);

  if (changes) {
    const chain = await chainOf(input, changes);
    const until = await targetIn(chain, { ...options, keys });
    const read = async function* () {
      for (const stored of chain.segments) if (stored.first <= until) yield await readSegment(files, stored, keys);
    };
    // With no target, a snapshot that is already past its last segment is the latest there is.
    if (until > summarizeDatabase(result).revision || options.revision || options.time) {
      const replayed = path.join(scratch.path, "replayed");
      await applySegments(result, read(), until, replayed);
      result = replayed;
    }
  }
  await rename(result, output);
  return summarizeDatabase(output).revision;
}

async function chainOf(snapshot: string, folder: string): Promise<Chain> {
  const hash = createHash("sha256");
  await pipeline(files.get(snapshot), hash);
  const sha256 = hash.digest("hex");
  const all = (await readdir(folder, { recursive: true })).map((name) => path.resolve(folder, name));
  const tie = all.find((file) => parseTieName(path.basename(file))?.sha256 === sha256);
  if (!tie) {
    const cure = "give the object as it was downloaded, and the _changes folder of the same backup";
    throw new Error(`no window in ${folder} belongs to ${snapshot}; ${cure}`);
  }
  const { window, revision, asOf } = parseTie(await readFile(tie, "utf8"), tie);
  const from = { revision, time: asOf };
  const stored = all.flatMap((key) => {
    const name = path.dirname(key) === path.dirname(tie) && parseSegmentName(path.basename(key));
    return name ? [{ ...name, key, window }] : [];
  });

  const chain: Chain = { from, segments: [], to: from, broken: false };
  for (const segment of stored.sort((a, b) => a.first - b.first)) {
    if (segment.first > chain.to.revision + 1) return { ...chain, broken: true };
    if (segment.last <= chain.to.revision) continue;
    chain.segments.push(segment);
    chain.to = { revision: segment.last, time: segment.lastTime };
  }
  return chain;
}

async function targetIn({ from, to, segments, broken }: Chain, { revision, time, keys }: Unpacking): Promise<number> {
  const [asked, first, last] = time ? [time, from.time, to.time] : [revision, from.revision, to.revision];
  if (broken && (asked === undefined || asked > last)) {
    throw new Unrestorable("MissingSegment", `the segment with revision ${to.revision + 1} is missing`, to);
  }
  if (asked === undefined) return last;
  if (asked < first || asked > last) {
    const problem = `this snapshot and its changes reach only from ${describe(from)} to ${describe(to)}`;
    throw new Unrestorable("OutsideWindow", problem, asked < first ? from : to);
  }
  if (!time) return asked;
  const stored = segments.find(({ lastTime }) => lastTime > time);
  if (!stored) return to.revision;
  const { revisions, unseenSince = Infinity } = await readSegment(files, stored, keys);
  let reached = Math.max(from.revision, stored.first - 1);
  for (const written of revisions) if (written.time <= time) reached = Math.max(reached, written.revision);
  if (time <= unseenSince) return reached;
  throw new Error(`the backup was interrupted at that time, after revision ${reached}; use --revision`);
}
