/** Finds the EtcdBackups of a cluster. */
import { type BackupSpec, backupSpec, type BackupStatus } from "../../../api/backup.ts";
import { conditionOf, parseSpec } from "../../../api/kind.ts";
import { blockOf, type StorageBlocks } from "../../../api/storage.ts";
import { backups, type EtcdBackup } from "../../../resources/kinds.ts";
import { clusterNamedIn } from "../../../resources/managed-by.ts";
import { withoutDefinitions } from "./clusters.ts";
import { findOperators, howToManage, type Operators } from "./operators.ts";
import type { Session } from "./session.ts";

export interface Backup {
  name: string;
  namespace: string;
  uid?: string;
  /** The cluster that it backs up, as far as its spec tells. */
  cluster?: string;
  spec: BackupSpec;
  status: BackupStatus;
  /** What to do about it, if no operator manages it. */
  unmanaged?: string;
}

/** Returns nothing if the spec is invalid. */
export function readBackup(object: EtcdBackup, operators: Operators): Backup[] {
  const { name, namespace = "", uid } = object.metadata;
  const parsed = parseSpec(backupSpec, object.spec);
  if (!parsed.ok) return [];
  const cluster = clusterNamedIn(parsed.value, { namespace });
  const unmanaged = howToManage({ namespace, object }, operators);
  return [{ name, namespace, uid, cluster, spec: parsed.value, status: object.status ?? {}, unmanaged }];
}

/** Returns the valid EtcdBackups, starting with the one that has the newest data. */
export async function findBackups(session: Session): Promise<Backup[]> {
  const { client, namespace, allNamespaces } = session;
  const all = await client.list(backups, allNamespaces ? {} : { namespace }).catch(withoutDefinitions);
  const operators = await findOperators(session, backups);
  const now = Date.now();
  return all
    .flatMap((object) => readBackup(object, operators))
    .sort((a, b) => (newestDataTime(b, now) ?? 0) - (newestDataTime(a, now) ?? 0));
}

export const backsUp = (cluster: { name: string; namespace: string }) => (backup: Backup) =>
  backup.cluster === cluster.name && backup.namespace === cluster.namespace;

export function backupNamed(all: Backup[], name: string, namespace: string): Backup {
  const found = all.find((backup) => backup.name === name);
  if (found) return found;
  throw new Error(`namespace ${namespace} has no valid EtcdBackup "${name}"; see kubectl get etcdbackups`);
}

const overdueAfter = 600_000;

/**
 * Says why a scheduled or continuous backup has stopped. Its status may still look healthy if no operator updates it.
 */
export function whyStopped({ spec, status, unmanaged }: Backup, now = Date.now()): string | undefined {
  const due = Date.parse(status.nextRunDate ?? "");
  if (spec.backupPolicy?.suspend || !(due || spec.continuous)) return undefined;
  if (unmanaged) return `no backup controller manages it: ${unmanaged}`;
  return now - due > overdueAfter
    ? `its run of ${status.nextRunDate} has not started; check that the operator is running`
    : undefined;
}

/** Whether a continuous backup has every write. Its last segment may be old, because an idle cluster adds none. */
export const isCurrent = (backup: Backup, now = Date.now()) =>
  conditionOf(backup.status, "Streaming")?.status === "True" &&
  backup.status.continuous?.lagSeconds === 0 &&
  !whyStopped(backup, now);

/** Returns the time of the newest data that the backup holds. */
export function newestDataTime(backup: Backup, now: number): number | undefined {
  const { continuous, lastSuccessDate } = backup.status;
  const window = continuous?.windows?.[0];
  if (window && isCurrent(backup, now)) return now;
  const times = [window?.to.date, lastSuccessDate].flatMap((date) => Date.parse(date ?? "") || []);
  return times.length > 0 ? Math.max(...times) : undefined;
}

export const pathOf = ({ spec }: Backup) => spec[blockOf[spec.storageType]]?.path ?? "";

/** The backup's storage block, for another object in the same store. */
export const storageAt = ({ spec }: Backup, path: string): StorageBlocks => ({
  [blockOf[spec.storageType]]: { ...spec[blockOf[spec.storageType]], path },
});

export function snapshotsOf(backup: Backup) {
  const { snapshots, lastBackup, lastSuccessDate: date, etcdRevision: revision } = backup.status;
  // Status from an earlier release has no list, and status from the CoreOS operator has no path either.
  const last = date ? [{ path: lastBackup?.path ?? pathOf(backup), date, revision, size: lastBackup?.size }] : [];
  return snapshots ?? last;
}
