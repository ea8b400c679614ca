/**
 * Makes the gRPC Watch call directly, because etcd3's watcher cannot require a leader, has no backpressure, and decodes
 * each response all at once.
 */
import { type Duplex, getDefaultHighWaterMark, setDefaultHighWaterMark } from "node:stream";
import type { Etcd3, IWatchResponse } from "etcd3";

export interface WatchCall {
  write(request: object): void;
  cancel(): void;
  /** A large response comes as several, all but the last marked `fragment`. */
  responses: AsyncIterable<IWatchResponse>;
}

interface Connection {
  client: {
    watch: { path: string; requestSerialize: unknown; responseDeserialize(bytes: Buffer): IWatchResponse };
    makeBidiStreamRequest(...args: unknown[]): Duplex & { cancel(): void };
  };
  metadata: Map<string, string>;
}

/** Responses are decoded in pieces, because a decoded event takes about thirty times the bytes of a deleted key. */
const fieldsAtOnce = 500;

export const openWatch = (etcd: Etcd3) =>
  etcd.watchClient["client"].withConnection("Watch", start) as Promise<WatchCall>;

function start({ client, metadata }: Connection): WatchCall {
  const { watch } = client;
  metadata.set("hasleader", "true");
  // gRPC has no option for how many messages it reads ahead, which would be 16 of any size.
  const usual = getDefaultHighWaterMark(true);
  setDefaultHighWaterMark(true, 1);
  using restore = new DisposableStack();
  restore.defer(() => setDefaultHighWaterMark(true, usual));
  const call = client.makeBidiStreamRequest(watch.path, watch.requestSerialize, (bytes: Buffer) => bytes, metadata);
  call.on("error", () => {});

  async function* responses() {
    for await (const message of call as AsyncIterable<Buffer>) {
      let first: IWatchResponse | undefined;
      for (const { bytes, last } of splitMessage(message, fieldsAtOnce)) {
        const part = watch.responseDeserialize(bytes);
        first ??= part;
        yield { ...first, events: part.events, fragment: first.fragment || !last };
      }
    }
  }
  return { write: (request) => void call.write(request), cancel: () => call.cancel(), responses: responses() };
}

/**
 * Splits a protocol buffer message into pieces of `count` fields, each of which is a valid message too. A watch
 * response has only varint and length-delimited fields.
 */
function* splitMessage(message: Buffer, count: number) {
  let at = 0;
  function varint() {
    let value = 0;
    for (let scale = 1, byte = 128; byte >= 128; scale *= 128)
      value += ((byte = message.readUInt8(at++)) & 127) * scale;
    return value;
  }
  while (at < message.length) {
    const from = at;
    for (let fields = 0; fields < count && at < message.length; fields++) {
      const [sized, value] = [varint() % 8 === 2, varint()];
      if (sized) at += value;
    }
    yield { bytes: message.subarray(from, at), last: at >= message.length };
  }
}
