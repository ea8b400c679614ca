/**
 * Makes the gRPC Watch call directly, because etcd3's watcher cannot require a leader, has no backpressure, and decodes
 * each response all at once. A large response comes as several, all but the last marked `fragment`.
 */
import { connect as connectHttp2, type IncomingHttpHeaders } from "node:http2";
import { Readable } from "node:stream";
import type { Etcd3, IWatchResponse } from "etcd3";
import { type Endpoint, type GrpcClient, withGrpcClient } from "./connection.ts";

interface WatchMethod {
  watch: { path: string; requestSerialize: (request: object) => Buffer; responseDeserialize: Decode };
}
type Decode = (this: void, bytes: Buffer) => IWatchResponse;

/** Is told the size of each response before it is read, and may hold it back. */
export type Admit = (size: number) => Promise<void>;

const flowWindow = 1024 * 1024;
/** Responses are decoded in pieces, because a decoded event takes about thirty times the bytes of a deleted key. */
const pieceSize = 16 * 1024;
const largestEvent = 64 * 1024 * 1024;
/** A gRPC message starts with a flag for compression, and its length. */
const prefixSize = 5;

async function connectionOf(etcd: Etcd3) {
  const grpc = await withGrpcClient(etcd, "Watch", (given: GrpcClient<WatchMethod>) => given);
  grpc.metadata.set("hasleader", "true");
  return grpc;
}

/** A watch on the client's own connection, for a reader that keeps up and asks etcd for fragments. */
export async function openWatch(etcd: Etcd3) {
  const { client, metadata } = await connectionOf(etcd);
  const { path, requestSerialize, responseDeserialize } = client.watch;
  const call = client.makeBidiStreamRequest(path, requestSerialize, (bytes: Buffer) => bytes, metadata);
  call.on("error", () => {});
  async function* responses() {
    for await (const message of call as AsyncIterable<Buffer>)
      yield* inPieces(readerOf(Readable.from([message])), message.length, responseDeserialize);
  }
  return { write: (request: object) => void call.write(request), cancel: () => call.cancel(), responses: responses() };
}

/**
 * A watch over plain HTTP/2, which reads a response of any size in pieces. A gRPC client either loads a whole response
 * or ends the call, and a second watch would make the member load that revision again, if it has not been compacted by
 * then. `etcd` only supplies the token and the message formats. It never ends without an error.
 */
export async function* watchResponses(
  etcd: Etcd3,
  { address, tls }: Endpoint,
  request: object,
  signal: AbortSignal,
  admit?: Admit,
): AsyncGenerator<IWatchResponse> {
  const { client, metadata } = await connectionOf(etcd);
  const options = { ...tls, servername: tls?.serverName, settings: { initialWindowSize: flowWindow } };
  const session = connectHttp2(`${tls ? "https" : "http"}://${address}`, options);
  session.on("error", () => {}).on("connect", () => session.destroyed || session.setLocalWindowSize(flowWindow));
  try {
    const headers = { ":method": "POST", ":path": client.watch.path, "content-type": "application/grpc" };
    const call = session.request(
      { ...headers, ...(metadata.getMap() as Record<string, string>), te: "trailers" },
      { signal },
    );
    let problem = "etcd closed the watch";
    const noteStatus = ({ "grpc-message": message }: IncomingHttpHeaders) => {
      if (message) problem = String(message);
    };
    call.on("response", noteStatus).on("trailers", noteStatus);
    call.on("error", () => {});
    const body = client.watch.requestSerialize(request);
    const prefix = Buffer.alloc(prefixSize);
    prefix.writeUInt32BE(body.length, 1);
    call.write(Buffer.concat([prefix, body]));

    const input = readerOf(call, () => new Error(problem));
    for (;;) {
      const size = (await input.take(prefixSize)).readUInt32BE(1);
      await admit?.(size);
      yield* inPieces(input, size, client.watch.responseDeserialize);
    }
  } finally {
    session.destroy();
  }
}

function readerOf(source: AsyncIterable<Buffer>, ended = () => new Error("the response is cut short")) {
  const chunks = source[Symbol.asyncIterator]();
  let held: Buffer = Buffer.alloc(0);
  async function peek(length: number): Promise<Buffer> {
    const parts = [held];
    for (let size = held.length; size < length;) {
      const { done, value } = await chunks.next();
      if (done) throw ended();
      parts.push(value);
      size += value.length;
    }
    if (parts.length > 1) held = Buffer.concat(parts);
    return held.subarray(0, length);
  }
  async function take(length: number): Promise<Buffer> {
    const bytes = await peek(length);
    held = held.subarray(length);
    return bytes;
  }
  return { peek, take };
}

/** Any run of whole fields of a protocol buffer message is a valid message too. */
async function* inPieces(input: ReturnType<typeof readerOf>, size: number, decode: Decode) {
  const longestFieldStart = 20;
  let first: IWatchResponse | undefined;
  for (let left = size; left > 0;) {
    const length = endOfFields(await input.peek(Math.min(left, pieceSize + longestFieldStart)));
    if (length > Math.min(left, largestEvent)) throw new Error("the watch has sent an event that is too large");
    const part = decode(await input.take(length));
    left -= length;
    first ??= part;
    yield { ...first, events: part.events, fragment: first.fragment || left > 0 };
  }
}

/** Where the fields that start within the first piece end. A watch response has only varints and sized fields. */
function endOfFields(bytes: Buffer): number {
  let at = 0;
  function varint() {
    let value = 0;
    for (let scale = 1, byte = 128; byte >= 128; scale *= 128) value += ((byte = bytes.readUInt8(at++)) & 127) * scale;
    return value;
  }
  while (at < Math.min(bytes.length, pieceSize)) {
    const [sized, value] = [varint() % 8 === 2, varint()];
    if (sized) at += value;
  }
  return at;
}
