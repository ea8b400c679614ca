/** Turns the downloaded objects of any backup into a plain snapshot, with no cluster and no store. */
import { createHash } from "node:crypto";
import { createReadStream, createWriteStream, existsSync } from "node:fs";
import { mkdtempDisposable, readdir, readFile, rename } from "node:fs/promises";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import { chainKeys } from "../catalog/read-segment.ts";
import { requireSoundDatabase, summarizeDatabase } from "../formats/database.ts";
import type { Keys } from "../formats/encryption-keys.ts";
import { windowFolder } from "../formats/names.ts";
import { plainSnapshot } from "../formats/snapshot.ts";
import { parseTie, parseTieName, recordIn } from "../formats/tie.ts";
import { readChain } from "./chain.ts";
import { applySegments } from "./replay.ts";
import { type Archive, resolveChain } from "./restore-point.ts";

export interface Unpacking {
  keys?: Keys;
  skipHashCheck?: boolean;
  /** A copy of a backup's `_changes` folder, or of one window in it. */
  changes?: string;
  revision?: number;
  time?: number;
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
    const archive = { ...(await archiveOf(input, changes)), keys };
    const { replay } = await resolveChain(archive, { revision: options.revision, time: options.time });
    // With no target, a snapshot that is already past its last segment is the latest there is.
    if (replay && !(replay.orLater && replay.to.revision <= summarizeDatabase(result).revision)) {
      const replayed = path.join(scratch.path, "replayed");
      await applySegments(result, readChain(archive.store, replay, keys), replay.to.revision, replayed);
      result = replayed;
    }
  }
  await rename(result, output);
  return summarizeDatabase(output).revision;
}

/** Presents the snapshot, and the window that its tie is in, as a backup that holds nothing else. */
async function archiveOf(snapshot: string, folder: string): Promise<Archive> {
  const hash = createHash("sha256");
  await pipeline(files.get(snapshot), hash);
  const sha256 = hash.digest("hex");
  const all = (await readdir(folder, { recursive: true })).map((name) => path.resolve(folder, name));
  const tie = all.find((file) => parseTieName(path.basename(file))?.sha256 === sha256);
  if (!tie) {
    const cure = "give the object as it was downloaded, and the _changes folder of the same backup";
    throw new Error(`no window in ${folder} belongs to ${snapshot}; ${cure}`);
  }
  const record = recordIn(parseTie(await readFile(tie, "utf8"), tie));
  const [base, directory] = ["backup", path.dirname(tie)];
  const keys = (await readdir(directory)).map((name) => windowFolder(base, record.window ?? "") + name);
  const unread = { size: 0, modified: 0 };
  const store: Archive["store"] = {
    get: (key) => files.get(path.join(directory, path.basename(key))),
    async *list(prefix) {
      for (const key of keys) if (key.startsWith(prefix)) yield { key, ...unread };
    },
    async *folders() {},
  };
  const entry = { key: snapshot, ...unread, revision: record.revision, time: record.asOf ?? 0, record };
  return { store, base, entries: [entry] };
}
