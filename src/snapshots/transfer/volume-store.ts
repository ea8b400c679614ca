/** The operator cannot mount a namespace's volumes. So a Pod serves a volume's directory as a store, over a channel. */
import { Agent } from "node:https";
import { pipeline } from "node:stream/promises";
import { poll } from "../../runtime/time.ts";
import { StorageError } from "../../stores/error.ts";
import type { Listed, PutOptions, Store, Stored } from "../../stores/store.ts";
import { frame, framesOf } from "../formats/frames.ts";
import { type Bytes, observed } from "../formats/streams.ts";
import { streamCollector } from "../memory/heap.ts";
import {
  call,
  type Channel,
  channelPort,
  type Handler,
  isNotListening,
  keepCallerWaiting,
  listensWithin,
  silenceLimit,
} from "./channel.ts";

/** A running Pod, and the Secret that holds the key of its channel. */
export interface VolumeServer {
  host: string;
  secret: string;
}

/** A method of `Store`. The response to `get` is the file. Any other response is one frame of JSON for each result. */
type Operation =
  | { method: "put"; key: string; options: PutOptions }
  | { method: "get" | "stat" | "list" | "folders" | "remove" | "discardUnfinished" | "ping"; key: string };

const operationHeader = "store-operation";
const largestResult = 64 * 1024;

function collected(bytes: Bytes): Bytes {
  const collectAfter = streamCollector();
  return observed(bytes, ({ length }) => collectAfter(length));
}

async function* answer(store: Store, operation: Operation, body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const { method, key } = operation;
  const encoded = (result: unknown) => frame(Buffer.from(JSON.stringify(result)));
  if (method === "put") await store.put(key, collected(body), operation.options);
  else if (method === "get") yield* collected(store.get(key));
  else if (method === "list" || method === "folders") for await (const each of store[method](key)) yield encoded(each);
  else if (method !== "ping") {
    const result = await store[method](key);
    if (result) yield encoded(result);
  }
}

export const serveStore =
  (store: Store): Handler =>
  async (request, response) => {
    const operation = JSON.parse(decodeURIComponent(String(request.headers[operationHeader]))) as Operation;
    const chunks = request[Symbol.asyncIterator]() as AsyncIterator<Buffer>;
    // It has no `return`, so a write that fails does not close the connection.
    const body = { [Symbol.asyncIterator]: () => ({ next: () => chunks.next() }) };
    const results = answer(store, operation, body);
    // The first result is awaited before the response begins, so that an error can still be sent as one.
    const waiting = keepCallerWaiting(request, response);
    const first = await results.next().finally(async () => {
      waiting[Symbol.dispose]();
      // The caller can read an answer only once it has sent everything.
      for await (const _ of collected(body));
    });
    if (!first.done) response.write(first.value);
    await pipeline(results, response);
  };

/** `find` is called again while its server refuses to connect, as it does just after it has started or stopped. */
export async function openVolume(
  claim: string,
  find: () => Promise<{ host: string; port?: number; key?: Buffer }>,
  signal: AbortSignal,
): Promise<Store> {
  const agent = new Agent({ keepAlive: true, timeout: silenceLimit, maxCachedSessions: 0 });
  const send = (to: Channel, operation: Operation, body?: AsyncIterable<Buffer> | Buffer[]) =>
    call(to, "PUT", signal, body, { [operationHeader]: encodeURIComponent(JSON.stringify(operation)) });

  function explained(error: unknown): unknown {
    if (signal.aborted) return signal.reason;
    if (error instanceof StorageError) return error;
    const cause = (error as NodeJS.ErrnoException).code ?? (error as Error).message;
    return new StorageError("StoreUnreachable", `cannot reach the Pod that serves PVC "${claim}" (${cause})`);
  }

  // The time does not count from the start, because `find` may first wait for a Pod.
  let refusedSince: number | undefined;
  async function connect(): Promise<Channel | undefined> {
    const { host, port = channelPort, key = Buffer.alloc(0) } = await find();
    const found = { host, port, key, agent };
    try {
      (await send(found, { method: "ping", key: "" })).resume();
      return found;
    } catch (error) {
      if (!isNotListening(error) || Date.now() - (refusedSince ??= Date.now()) > listensWithin) throw error;
      return undefined;
    }
  }
  const channel = await poll(connect, { every: 200, signal }).catch((error: unknown) =>
    Promise.reject(explained(error)),
  );

  async function* bytesOf(operation: Operation): AsyncGenerator<Buffer> {
    try {
      yield* await send(channel, operation);
    } catch (error) {
      throw explained(error);
    }
  }

  async function* results<T>(operation: Operation): AsyncGenerator<T> {
    for await (const bytes of framesOf(bytesOf(operation), largestResult)) yield JSON.parse(String(bytes)) as T;
  }

  async function result<T = void>(operation: Operation): Promise<T | undefined> {
    let last;
    for await (last of results<T>(operation));
    return last;
  }

  return {
    async put(key, body, options) {
      let bodyFault: unknown;
      async function* chunks(source: AsyncIterable<Buffer>) {
        try {
          for await (const chunk of source) yield chunk;
        } catch (error) {
          throw (bodyFault = error);
        }
      }
      try {
        (await send(channel, { method: "put", key, options }, Buffer.isBuffer(body) ? [body] : chunks(body))).resume();
      } catch (error) {
        throw bodyFault ?? explained(error);
      }
    },
    get: (key) => bytesOf({ method: "get", key }),
    stat: (key) => result<Stored>({ method: "stat", key }),
    list: (key) => results<Listed>({ method: "list", key }),
    folders: (key) => results<string>({ method: "folders", key }),
    remove: (key) => result({ method: "remove", key }),
    discardUnfinished: (key) => result({ method: "discardUnfinished", key }),
    close: () => agent.destroy(),
  };
}
