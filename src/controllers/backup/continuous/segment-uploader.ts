/** Uploads a continuous backup's segments over one open store, and retries each until it is stored. */
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { openDestination } from "../../../resources/storage/access.ts";
import { backoff, sleep } from "../../../runtime/time.ts";
import type { Keys } from "../../../snapshots/formats/encryption-keys.ts";
import { StorageError } from "../../../stores/error.ts";
import { putOrKeep, type Store } from "../../../stores/store.ts";
import { type BackupContext, type Packaging, packagingOf } from "../access/store.ts";

interface Opened extends Packaging {
  store: Store;
  since: number;
  abortController: AbortController;
}

export interface UploadListener {
  failed(error: unknown, failures: number): void;
  keysRead(keys: Keys): void;
}

/** After this long, the next upload reads the Secrets again. */
const lifetime = 30_000;
/** The timeout of the first attempt. Each retry gets longer, in case the link is slow. */
const uploadTime = 15_000;

export class SegmentUploader {
  readonly #context: BackupContext;
  readonly #listener: UploadListener;
  readonly #signal: AbortSignal;
  #opened?: Opened;

  constructor(context: BackupContext, listener: UploadListener, signal: AbortSignal) {
    this.#context = context;
    this.#listener = listener;
    this.#signal = signal;
  }

  async send(key: string, plain: Buffer, mayRetry: () => boolean): Promise<void> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.#try(key, plain, uploadTime * tries);
      } catch (error) {
        this.close();
        this.#signal.throwIfAborted();
        if (!mayRetry()) throw error;
        this.#listener.failed(error, tries);
        await sleep(backoff(tries, 250, 10_000), this.#signal);
      }
    }
  }

  close(): void {
    this.#opened?.store.close();
    this.#opened = undefined;
  }

  async #try(key: string, plain: Buffer, time: number) {
    if (this.#opened && performance.now() - this.#opened.since > lifetime) this.close();
    const { store, pack, abortController } = (this.#opened ??= await this.#open());
    const bytes = pack ? await buffer(pack(Readable.from([plain]))) : plain;
    const onTimeout = () =>
      abortController.abort(new StorageError("StoreUnreachable", "the store does not answer an upload"));
    const timer = setTimeout(onTimeout, time);
    // A segment's name identifies its revisions, so a retry can only overwrite it with the same changes.
    await putOrKeep(store, key, bytes).finally(() => clearTimeout(timer));
  }

  async #open(): Promise<Opened> {
    const { access, namespace, config } = this.#context;
    const packaging = await packagingOf(this.#context);
    if (packaging.keys) this.#listener.keysRead(packaging.keys);
    const abortController = new AbortController();
    const signal = AbortSignal.any([this.#signal, abortController.signal]);
    const store = await openDestination(access, namespace, config.destination, signal);
    return { ...packaging, store, abortController, since: performance.now() };
  }
}
