/** Lets a stream's source finish early, by moving the rest of it to a temporary file that the reader then follows. */
import { createCipheriv, createDecipheriv, randomBytes, randomUUID } from "node:crypto";
import fs, { type FileHandle } from "node:fs/promises";
import os from "node:os";
import path from "node:path";
import { InterruptibleSleep } from "../../runtime/time.ts";
import { gathered } from "../formats/streams.ts";
import { MiB } from "../memory/budget.ts";
import { streamCollector } from "../memory/heap.ts";

/** The share of the disk that stays free. Below it, the kubelet by default starts to evict the node's Pods. */
const keptFree = 0.15;
/** Pages that have not been flushed count towards the container's memory limit. */
const flushEvery = 16 * MiB;

async function requireRoom(bytes: number): Promise<void> {
  const { bavail, blocks, bsize } = await fs.statfs(os.tmpdir());
  if (bavail - bytes / bsize < blocks * keptFree) throw new Error(`${os.tmpdir()} has too little free space`);
}

export class Spool {
  readonly #chunks: AsyncGenerator<Buffer>;
  readonly #signal: AbortSignal;
  /** The backup may be encrypted, so the file is too, with a key that exists only in memory. */
  readonly #cipher = ["aes-256-ctr", randomBytes(32), randomBytes(16)] as const;
  readonly #grown = new InterruptibleSleep();
  #file?: FileHandle;
  #written = 0;
  #ended?: { error?: unknown };
  #isClosed = false;

  /** `signal` must end the source too. */
  constructor(source: AsyncGenerator<Buffer>, signal: AbortSignal) {
    this.#chunks = source;
    this.#signal = signal;
  }

  /** Reads the source from now on as fast as it comes. If the disk has no room for `size`, it throws and does nothing. */
  async start(size: number): Promise<void> {
    await requireRoom(size);
    const name = path.join(os.tmpdir(), `etcd-snapshot-${randomUUID()}`);
    const file = await fs.open(name, "wx+", 0o600);
    // Without a name, the file is freed however the process ends.
    await fs.rm(name);
    if (this.#isClosed) return file.close();
    this.#file = file;
    void this.#fill(file)
      .then(
        () => (this.#ended = {}),
        (error: unknown) => (this.#ended = { error }),
      )
      .then(this.#grown.wake);
  }

  async #fill(file: FileHandle) {
    const [cipher, collectAfter] = [createCipheriv(...this.#cipher), streamCollector()];
    let flushed = 0;
    for await (const chunk of gathered(this.#chunks)) {
      await file.appendFile(cipher.update(chunk));
      collectAfter(chunk.length);
      this.#written += chunk.length;
      this.#grown.wake();
      if (this.#written - flushed < flushEvery) continue;
      flushed = this.#written;
      await Promise.all([file.datasync(), requireRoom(flushEvery)]);
    }
  }

  async *read(): AsyncGenerator<Buffer> {
    try {
      while (!this.#file) {
        const next = await this.#chunks.next();
        if (next.done) return;
        yield next.value;
      }
      const decipher = createDecipheriv(...this.#cipher);
      for (let at = 0; at < this.#written || !this.#ended || this.#ended.error;) {
        this.#signal.throwIfAborted();
        if (this.#ended?.error) throw this.#ended.error;
        const length = Math.min(this.#written - at, MiB);
        if (length === 0) await this.#grown.sleep(Infinity, this.#signal);
        else {
          const { buffer, bytesRead } = await this.#file.read(Buffer.allocUnsafe(length), 0, length, at);
          at += bytesRead;
          yield decipher.update(buffer.subarray(0, bytesRead));
        }
      }
    } finally {
      this.#isClosed = true;
      // This is not awaited, because it would block behind a read that is still pending.
      this.#chunks.return(undefined).catch(() => {});
      await this.#file?.close();
    }
  }
}
