/** Opens a backup's object store with a deadline, and reads its encryption keys. */
import { ExplainedError } from "../../../api/reasons.ts";
import { openDestination, readKeys, type StorageAccess } from "../../../resources/storage/access.ts";
import { type Pack, packer } from "../../../snapshots/formats/compress-encrypt.ts";
import type { Keys } from "../../../snapshots/formats/encryption-keys.ts";
import type { Store } from "../../../stores/store.ts";
import type { BackupConfig } from "../model/config.ts";
import type { EtcdAccess } from "./etcd-members.ts";

export interface BackupContext {
  config: BackupConfig;
  namespace: string;
  /** The EtcdBackup's name and UID. */
  name: string;
  uid: string;

  access: StorageAccess & EtcdAccess;
}

export interface Packaging {
  keys?: Keys;
  pack?: Pack;
}

export async function packagingOf({ config, namespace, access }: BackupContext): Promise<Packaging> {
  const keys = await readKeys(access.client, namespace, config.keySecret);
  return { keys, pack: await packer({ compression: config.compression, keys }) };
}

export async function withStore<T>(
  { access, namespace, config }: BackupContext,
  time: number,
  timeoutMessage: string,
  signal: AbortSignal,
  work: (store: Store, limited: AbortSignal, restartTimer: () => void) => Promise<T>,
): Promise<T> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(new ExplainedError("TimedOut", timeoutMessage)), time);
  const limited = AbortSignal.any([signal, deadline.signal]);
  let store: Store | undefined;
  try {
    store = await openDestination(access, namespace, config.destination, limited);
    return await work(store, limited, () => timer.refresh());
  } catch (error) {
    throw error instanceof ExplainedError || !limited.aborted ? error : limited.reason;
  } finally {
    clearTimeout(timer);
    store?.close();
  }
}
