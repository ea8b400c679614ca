/**
 * The TLS connection that carries a snapshot between the operator and a Pod. Both ends authenticate with a pre-shared
 * key, so nobody else can read a snapshot or supply a false one.
 */
import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { type Agent, createServer, request, type RequestOptions, type Server } from "node:https";
import { connect } from "node:net";
import { PassThrough, Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { readBody } from "../../etcd/metrics.ts";
import { poll } from "../../runtime/time.ts";
import { isStorageReason, StorageError } from "../../stores/error.ts";

export const channelPort = 2382;

export interface Channel {
  host: string;
  port: number;
  key: Buffer;
  /** By default, each call has a connection of its own. */
  agent?: Agent;
}

// TLS 1.3 would let a server fall back from the shared key to any publicly signed certificate.
const sharedKeyOnly = { ciphers: "ECDHE-PSK-CHACHA20-POLY1305", maxVersion: "TLSv1.2" } as const;
export const silenceLimit = 60_000;
const storageFault = 422;

export type Handler = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

export async function listenOn(
  { host, port, key }: Omit<Channel, "host"> & { host?: string },
  handle: Handler,
): Promise<Server> {
  const server = createServer({ ...sharedKeyOnly, pskCallback: () => key, requestTimeout: 0 }, (incoming, response) => {
    handle(incoming, response).catch((error: unknown) => {
      if (response.headersSent) return response.destroy();
      if (error instanceof StorageError) response.setHeader("reason", error.reason);
      return response.writeHead(error instanceof StorageError ? storageFault : 500).end((error as Error).message);
    });
  });
  await once(server.setTimeout(silenceLimit).listen(port, host), "listening");
  return server;
}

/** Work on a large file can outlast the caller's idle timeout, so this sends it 102 Processing until it is disposed of. */
export function keepCallerWaiting(request: IncomingMessage, response: ServerResponse): Disposable {
  return setInterval(() => request.complete && response.writeProcessing(), silenceLimit / 4);
}

export async function call(
  { host, port, key, agent }: Channel,
  method: "GET" | "HEAD" | "PUT",
  signal: AbortSignal,
  body: AsyncIterable<Buffer> | Buffer[] = [],
  headers: Record<string, string> = {},
): Promise<IncomingMessage> {
  const identity = {
    pskCallback: () => ({ psk: key, identity: "etcd-operator" }),
    checkServerIdentity: () => undefined,
  };
  const options: RequestOptions = { host, port, method, headers, signal, agent: agent ?? false, timeout: silenceLimit };
  const outgoing = request({ ...options, ...sharedKeyOnly, ...identity });
  outgoing.on("timeout", () => outgoing.destroy(new Error(`${host} went silent`)));
  const answered = once(outgoing, "response") as Promise<[IncomingMessage]>;
  const [[response]] = await Promise.all([answered, pipeline(body, outgoing)]);
  if (response.statusCode === 200) return response;
  const problem = (await readBody(response)) || `${host} answered ${response.statusCode}`;
  const { reason } = response.headers;
  throw isStorageReason(reason) ? new StorageError(reason, problem) : new Error(problem);
}

/** Reads `body` once, at the pace of the slowest Pod. If one request fails, so do the others. */
export async function putToAll(
  channels: Channel[],
  signal: AbortSignal,
  body: AsyncIterable<Buffer>,
  headers: Record<string, string>,
): Promise<void> {
  const source = Readable.from(body, { objectMode: false });
  const failure = new AbortController();
  const calls = channels.map(async (channel) => {
    const copy = source.pipe(new PassThrough());
    source.once("error", (error) => copy.destroy(error));
    (await call(channel, "PUT", AbortSignal.any([signal, failure.signal]), copy, headers)).resume();
  });
  try {
    await Promise.all(calls);
  } catch (error) {
    failure.abort();
    source.on("error", () => undefined).destroy();
    throw error;
  }
}

/** The containers that serve or receive a database are reported as running a moment before they listen. */
export const isNotListening = (error: unknown) => (error as { code?: unknown }).code === "ECONNREFUSED";

export const listensWithin = 15_000;

export async function untilListening({ host, port }: Channel, signal: AbortSignal): Promise<void> {
  async function connects(isLate: boolean) {
    const socket = connect({ host, port });
    socket.setTimeout(listensWithin, () => socket.destroy(new Error(`${host} went silent`)));
    try {
      await once(socket, "connect", { signal });
      return true;
    } catch (error) {
      if (!isNotListening(error) || isLate) throw error;
      return undefined;
    } finally {
      socket.destroy();
    }
  }
  await poll(connects, { every: 50, timeout: listensWithin, signal });
}
