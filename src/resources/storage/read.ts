/** Reads a snapshot and its changes from their store, however they are compressed or encrypted. */
import { buffer } from "node:stream/consumers";
import type { Replay, SnapshotLocation } from "../../api/storage.ts";
import { chainKeys } from "../../snapshots/catalog/read-segment.ts";
import { unpacked } from "../../snapshots/formats/compress-encrypt.ts";
import type { Keys } from "../../snapshots/formats/encryption-keys.ts";
import { plainSnapshot } from "../../snapshots/formats/snapshot.ts";
import { memoryFor } from "../../snapshots/memory/budget.ts";
import { readChain } from "../../snapshots/replay/chain.ts";
import { sendCatchUp } from "../../snapshots/transfer/catch-up-transfer.ts";
import type { Channel } from "../../snapshots/transfer/channel.ts";
import { type Recipients, sendChain, sendSnapshot } from "../../snapshots/transfer/pod-transfer.ts";
import { formatPath } from "../../stores/path.ts";
import type { Store } from "../../stores/store.ts";
import { openDestination, readKeys, restoreShare, type StorageAccess } from "./access.ts";
import { type Destination, destinationOf } from "./destination.ts";
import type { FoundSnapshot } from "./locate.ts";

async function* reading<T>(
  access: StorageAccess,
  namespace: string,
  location: SnapshotLocation,
  signal: AbortSignal,
  read: (store: Store, destination: Destination, keys?: Keys) => AsyncIterable<T>,
): AsyncGenerator<T> {
  const destination = destinationOf(location.backupStorageType, location);
  const keys = await readKeys(access.client, namespace, location.encryption?.secret);
  const store = await openDestination(access, namespace, destination, signal);
  try {
    yield* read(store, destination, keys);
  } finally {
    store.close();
  }
}

/**
 * Streams the decrypted and decompressed snapshot. If it is truncated or corrupt, this throws before the last bytes.
 */
export const readSnapshot = (
  access: StorageAccess,
  namespace: string,
  location: SnapshotLocation,
  signal: AbortSignal,
) =>
  reading(access, namespace, location, signal, (store, destination, keys) => {
    const name = `"${formatPath(destination)}"`;
    return plainSnapshot(store.get(destination.key), name, { keys, skipHashCheck: location.skipHashCheck });
  });

export const readSegments = (
  access: StorageAccess,
  namespace: string,
  location: SnapshotLocation,
  replay: Replay,
  signal: AbortSignal,
) =>
  reading(access, namespace, location, signal, async function* (store, { key }, keys) {
    yield* readChain(store, replay, await chainKeys(store, key, keys), restoreShare(access, namespace, signal));
  });

/** Sends a stored snapshot, and the changes that follow it, to Pods. */
export async function sendStored(
  access: StorageAccess,
  namespace: string,
  { location, replay }: Pick<FoundSnapshot, "location" | "replay">,
  to: Recipients,
  signal: AbortSignal,
): Promise<void> {
  using _ = await restoreShare(access, namespace, signal).reserve(memoryFor.snapshot);
  const snapshot = readSnapshot(access, namespace, location, signal);
  if (!replay) return await sendSnapshot(to, snapshot, signal, location.skipHashCheck);
  return await sendChain(to, snapshot, readSegments(access, namespace, location, replay, signal), replay, signal);
}

/** Sends a seed that has restored the snapshot at `location` the changes since, and the leases that the named object lists. */
export async function sendRest(
  access: StorageAccess,
  namespace: string,
  { location, replay, leases }: { location: SnapshotLocation; replay: Replay; leases: string },
  to: Channel,
  signal: AbortSignal,
): Promise<void> {
  using _ = await restoreShare(access, namespace, signal).reserve(memoryFor.segment);
  const list = await buffer(
    reading(access, namespace, location, signal, (store, _destination, keys) =>
      unpacked(store.get(leases), `"${leases}"`, keys && { ...keys, required: true }),
    ),
  );
  const segments = readSegments(access, namespace, location, replay, signal);
  await sendCatchUp(to, { segments, until: replay.to.revision }, list, signal);
}
