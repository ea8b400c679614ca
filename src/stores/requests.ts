/** Gives every request to a store a deadline, an abort signal and a clear error, whichever SDK sends it. */
import type { Readable } from "node:stream";
import { StorageError } from "./error.ts";
import { type Action, explain, type Failure } from "./sdk-errors.ts";
import type { StoreConfig } from "./store.ts";

/** The timeout for one request, which carries at most one part, and for a pause in a download. */
const timeout = 120_000;
const timeoutError = () => Object.assign(new Error(`no answer within ${timeout / 1000} s`), { code: "ETIMEDOUT" });

export function requestsTo(config: StoreConfig, describe: (error: unknown) => Failure, signal: AbortSignal) {
  const explained = (action: Action, error: unknown): unknown =>
    signal.aborted ? signal.reason : error instanceof StorageError ? error : explain(config, action, describe(error));

  async function request<T>(action: Action, send: (abortSignal: AbortSignal) => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), timeout);
    try {
      return await send(AbortSignal.any([signal, deadline.signal]));
    } catch (error) {
      throw explained(action, deadline.signal.aborted ? timeoutError() : error);
    } finally {
      clearTimeout(timer);
    }
  }

  /** A download that breaks off is a fault of the network, and must not be taken for a short object. */
  async function* download(
    key: string,
    open: (abortSignal: AbortSignal) => Promise<{ body: Readable; size?: number }>,
  ): AsyncGenerator<Buffer> {
    const action = { verb: "read", key } as const;
    const done = new AbortController();
    const { body, size } = await request(action, (abortSignal) => open(AbortSignal.any([abortSignal, done.signal])));
    const stop = () => body.destroy(timeoutError());
    const timer = setTimeout(stop, timeout);
    signal.addEventListener("abort", stop);
    try {
      let received = 0;
      for await (const chunk of body as AsyncIterable<Buffer>) {
        received += chunk.length;
        yield chunk;
        timer.refresh();
      }
      if (size !== undefined && received < size) throw new Error(`the download ended at byte ${received} of ${size}`);
    } catch (error) {
      throw explained(action, error);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", stop);
      done.abort();
    }
  }

  return { request, download };
}
