/**
 * A store in a directory, in which each object is an ordinary file. A file is written under another name, flushed and
 * then renamed, so it is whole or absent after a power cut. docs/formats.md describes the layout.
 */
import { createHash, hash, randomUUID } from "node:crypto";
import { createReadStream, createWriteStream, type Dirent } from "node:fs";
import * as fs from "node:fs/promises";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import { StorageError } from "./error.ts";
import type { Listed, Metadata, PutOptions, Store } from "./store.ts";

/** The store's own files start with this, and are never listed. */
const hidden = ".etcd-";
const fileMode = 0o660;
/** Another process may share the directory. An upload that has been silent for this long has been given up. */
const abandonedAfter = 300_000;
const tailSize = 4096;

const codeOf = (error: unknown) => (error as NodeJS.ErrnoException).code ?? "";
const isAbsent = (error: unknown) => ["ENOENT", "ENOTDIR"].includes(codeOf(error));
const unlessAbsent = <T>(work: Promise<T>) =>
  work.catch((error: unknown) => (isAbsent(error) ? undefined : Promise.reject(error)));

async function flushDirectory(directory: string) {
  await using handle = await fs.open(directory);
  await handle.sync();
}

/**
 * Describes the file at `content`, as it would be under the name `file`. The name of its metadata file depends on its
 * last bytes, which are a checksum, so a crash while it is replaced cannot pair it with another version's metadata.
 */
async function inspect(file: string, content = file) {
  await using handle = await unlessAbsent(fs.open(content));
  const stats = await handle?.stat();
  if (!handle || !stats?.isFile()) return undefined;
  const { size, mtimeMs } = stats;
  const { buffer: tail } = await handle.read(Buffer.alloc(tailSize), 0, tailSize, Math.max(0, size - tailSize));
  const digest = createHash("sha256")
    .update(`${path.basename(file)}/${size}/`)
    .update(tail)
    .digest("hex");
  return {
    size,
    modified: Math.floor(mtimeMs),
    metadataFile: path.join(path.dirname(file), `${hidden}${digest}.json`),
  };
}

/** Unlike a rename, a link fails if the name is taken. Some file systems have no links. */
const renameUnlessTaken = (from: string, to: string) =>
  fs
    .link(from, to)
    .catch((error: unknown) => (codeOf(error) === "EEXIST" ? Promise.reject(error) : fs.rename(from, to)));

/** `label` names the directory in messages. */
export function openDirectory(root: string, label: string): Store & { discardAbandoned(): Promise<void> } {
  const uploads = path.join(root, `${hidden}uploads`);
  let lastChange: Promise<unknown> = Promise.resolve();

  /** Names are changed one at a time, so that a folder is not removed as empty just before a file is put in it. */
  function inTurn(change: () => Promise<void>): Promise<void> {
    const done = lastChange.then(change);
    lastChange = done.catch(() => {});
    return done;
  }

  function fileOf(key: string): string {
    if (key.split("/").every((part) => !["", ".", ".."].includes(part) && !part.startsWith(hidden)))
      return path.join(root, key);
    throw new StorageError(
      "InvalidSpec",
      `"${key}" cannot be a file's name: no part may be empty or start with ${hidden}`,
    );
  }

  const failure =
    (verb: string, key: string) =>
    (error: unknown): never => {
      const [code, name] = [codeOf(error), `"${key}" in ${label}`];
      if (!(error as NodeJS.ErrnoException).syscall) throw error;
      if (["ENOSPC", "EDQUOT"].includes(code)) {
        const cure = "expand it or delete old backups, and set backupPolicy.maxBackups";
        throw new StorageError("BackupVolumeFull", `${label} has no room for "${key}"; ${cure}`);
      }
      if (["EACCES", "EPERM", "EROFS"].includes(code)) {
        const cure = `give user ${process.getuid?.()} or group ${process.getgid?.()} access to its files`;
        throw new StorageError("AccessDenied", `cannot ${verb} ${name} (${code}); ${cure}`);
      }
      if (verb === "read" && (isAbsent(error) || code === "EISDIR"))
        throw new StorageError("ObjectNotFound", `${name} does not exist`);
      if (code === "EEXIST") throw new StorageError("ObjectExists", `${name} already exists`);
      const isBadName = ["ENAMETOOLONG", "ENOTDIR", "EISDIR", "EINVAL"].includes(code);
      throw new StorageError(
        isBadName ? "RequestRefused" : "StoreFailed",
        `cannot ${verb} ${name} (${code})${isBadName ? "; choose another path" : ""}`,
      );
    };

  async function commit(key: string, upload: string, { metadata, overwrite }: PutOptions) {
    const file = fileOf(key);
    const [old, fresh] = [await inspect(file), await inspect(file, upload)];
    if (old && !overwrite) throw new StorageError("ObjectExists", `"${key}" in ${label} already exists`);
    const directory = path.dirname(file);
    const firstCreated = await fs.mkdir(directory, { recursive: true });
    for (let made = directory; firstCreated && made.length >= firstCreated.length; made = path.dirname(made)) {
      await flushDirectory(path.dirname(made));
    }
    const hasMetadata = fresh && Object.keys(metadata).length > 0;
    if (hasMetadata) {
      await fs.writeFile(`${upload}.json`, JSON.stringify(metadata), { mode: fileMode, flush: true });
      await fs.rename(`${upload}.json`, fresh.metadataFile);
      await flushDirectory(directory);
    }
    await (overwrite ? fs.rename : renameUnlessTaken)(upload, file);
    await flushDirectory(directory);
    if (old && !(hasMetadata && old.metadataFile === fresh.metadataFile))
      await fs.rm(old.metadataFile, { force: true });
  }

  async function put(key: string, body: AsyncIterable<Buffer> | Buffer, options: PutOptions) {
    const upload = path.join(uploads, `${hash("sha256", fileOf(key))}-${randomUUID()}`);
    await fs.mkdir(uploads, { recursive: true });
    try {
      const writer = createWriteStream(upload, { mode: fileMode, flush: true, highWaterMark: 1024 * 1024 });
      await pipeline(Buffer.isBuffer(body) ? [body] : body, writer);
      await inTurn(() => commit(key, upload, options));
    } finally {
      await Promise.all([upload, `${upload}.json`].map((file) => fs.rm(file, { force: true })));
    }
  }

  async function stat(key: string) {
    const found = await inspect(fileOf(key));
    if (!found) return undefined;
    const metadata = JSON.parse((await unlessAbsent(fs.readFile(found.metadataFile, "utf8"))) ?? "{}") as Metadata;
    return { key, size: found.size, modified: found.modified, metadata };
  }

  async function remove(key: string) {
    const file = fileOf(key);
    const found = await inspect(file);
    if (!found) return;
    for (const each of [file, found.metadataFile]) await fs.rm(each, { force: true });
    // As in an object store, a folder exists only while it holds something. Removing any other fails.
    for (let folder = path.dirname(key); folder !== "."; folder = path.dirname(folder)) {
      if (
        await fs.rmdir(fileOf(folder)).then(
          () => false,
          () => true,
        )
      )
        return;
    }
  }

  /** The entries of one folder whose keys start with `prefix`, in order. */
  async function entriesAt(prefix: string): Promise<{ key: string; entry: Dirent }[]> {
    const folder = prefix.slice(0, prefix.lastIndexOf("/") + 1);
    const reading = fs.readdir(folder ? fileOf(folder.slice(0, -1)) : root, { withFileTypes: true });
    const entries = (await unlessAbsent(reading).catch(failure("list", prefix))) ?? [];
    return entries
      .map((entry) => ({ key: folder + entry.name, entry }))
      .filter(({ key, entry }) => key.startsWith(prefix) && !entry.name.startsWith(hidden) && key !== "lost+found")
      .sort((a, b) => (a.key < b.key ? -1 : 1));
  }

  async function* list(prefix: string): AsyncGenerator<Listed> {
    for (const { key, entry } of await entriesAt(prefix)) {
      if (entry.isDirectory()) yield* list(`${key}/`);
      const stats = await unlessAbsent(fs.stat(fileOf(key))).catch(failure("list", prefix));
      if (stats?.isFile()) yield { key, size: stats.size, modified: Math.floor(stats.mtimeMs) };
    }
  }

  async function discardUploads(isDone: (name: string, modified: number) => boolean) {
    for (const name of (await unlessAbsent(fs.readdir(uploads))) ?? []) {
      const stats = await unlessAbsent(fs.stat(path.join(uploads, name)));
      if (stats && isDone(name, stats.mtimeMs)) await fs.rm(path.join(uploads, name), { force: true });
    }
  }

  return {
    put: (key, ...rest) => put(key, ...rest).catch(failure("write", key)),
    async *get(key) {
      try {
        yield* createReadStream(fileOf(key), { highWaterMark: 256 * 1024 });
      } catch (error) {
        failure("read", key)(error);
      }
    },
    stat: (key) => stat(key).catch(failure("read", key)),
    list,
    async *folders(prefix) {
      for (const { key, entry } of await entriesAt(prefix)) if (entry.isDirectory()) yield key.slice(prefix.length);
    },
    remove: (key) => inTurn(() => remove(key)).catch(failure("delete", key)),
    discardUnfinished: (key) => discardUploads((name) => name.startsWith(hash("sha256", fileOf(key)))),
    discardAbandoned: () => discardUploads((_, modified) => Date.now() - modified > abandonedAfter),
    close() {},
  };
}
