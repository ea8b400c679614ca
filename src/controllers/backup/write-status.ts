/** Writes a backup's status by compare-and-swap, so that a stale cache never starts a run. */
import { isDeepStrictEqual } from "node:util";
import type { BackupStatus } from "../../api/backup.ts";
import { type Cache, isConflict, type KubeClient } from "../../framework/index.ts";
import { backups, type EtcdBackup } from "../../resources/kinds.ts";
import type { Attempt } from "./model/progress.ts";

/** The backup is no longer the one that a run was planned for. */
export class Superseded extends Error {}

/** Returns the backup with the new status, or undefined if it has changed since it was read. */
export async function writeStatus(
  client: KubeClient,
  cache: Cache<EtcdBackup>,
  backup: EtcdBackup,
  status: BackupStatus,
): Promise<EtcdBackup | undefined> {
  if (isDeepStrictEqual(JSON.parse(JSON.stringify(status)), backup.status)) return backup;
  try {
    const written = await client.replace(backups, { ...backup, status }, { subresource: "status" });
    cache.remember(written);
    return written;
  } catch (error) {
    if (isConflict(error)) return undefined;
    throw error;
  }
}

export async function writeAttempt(
  client: KubeClient,
  cache: Cache<EtcdBackup>,
  planned: EtcdBackup,
  attempt: Attempt,
): Promise<void> {
  const identity = ({ metadata, status }: EtcdBackup) => [
    metadata.uid,
    metadata.generation,
    status?.lastSuccessDate,
    status?.attempt,
  ];
  for (;;) {
    const { namespace, name } = planned.metadata;
    const current = await client.get(backups, { namespace, name });
    if (current) cache.remember(current);
    if (!current || !isDeepStrictEqual(identity(current), identity(planned))) throw new Superseded();
    if (await writeStatus(client, cache, current, { ...current.status, attempt })) return;
  }
}
