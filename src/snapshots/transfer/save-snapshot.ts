/** Moves a snapshot from etcd into a store, in constant memory. */
import { createHash } from "node:crypto";
import type { Endpoint } from "../../etcd/connection.ts";
import { partSize } from "../../stores/parts.ts";
import type { Store } from "../../stores/store.ts";
import { type Digest, digestOf } from "../formats/checksum.ts";
import { type Pack, unpacked } from "../formats/compress-encrypt.ts";
import type { Keys } from "../formats/encryption-keys.ts";
import { type SnapshotRecord, toMetadata } from "../formats/record.ts";
import { type Bytes, observed } from "../formats/streams.ts";
import { collectGarbage, makeRoomForStream } from "../memory/heap.ts";
import { snapshotLimitingGrowth } from "./database-growth.ts";

export interface Transfer {
  from: Endpoint;
  to: Store;
  key: string;
  record: SnapshotRecord;
  overwrite: boolean;
  storageClass?: string;
  pack?: Pack;
  /** Called for each piece that has been read from etcd. */
  onProgress?: () => void;
}

/** The object is committed only if the checksum matches. The digest is of the object as it is stored. */
export async function saveSnapshot(
  { from, to, key, record, overwrite, storageClass, pack, onProgress = () => {} }: Transfer,
  signal: AbortSignal,
): Promise<Digest> {
  using _ = pack && makeRoomForStream();
  const stored = meter();
  const snapshot = observed(snapshotLimitingGrowth(from, signal, record.window ? record : undefined), onProgress);
  const plain = await digestOf(snapshot, `the snapshot from ${from.address}`, (bytes) =>
    to.put(key, pack ? stored.pass(pack(bytes)) : bytes, { metadata: toMetadata(record), overwrite, storageClass }),
  );
  if (plain.size > partSize) collectGarbage();
  return pack ? stored.digest() : plain;
}

/** Reads a whole stored snapshot, and throws if it is damaged. */
export async function checkStored(
  store: Store,
  key: string,
  name: string,
  keys?: Keys,
  onProgress = () => {},
): Promise<Digest> {
  const stored = meter();
  await digestOf(unpacked(stored.pass(observed(store.get(key), onProgress)), name, keys), name);
  return stored.digest();
}

function meter() {
  const hash = createHash("sha256");
  let size = 0;
  return {
    pass: (bytes: Bytes) =>
      observed(bytes, (chunk) => {
        hash.update(chunk);
        size += chunk.length;
      }),
    digest: (): Digest => ({ size, sha256: hash.digest("hex") }),
  };
}
