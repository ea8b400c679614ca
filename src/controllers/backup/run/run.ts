/**
 * One run of a backup. The object's name is written to status before the upload begins, so the next run can tell
 * whether the upload was committed. A crash at any point therefore neither loses nor repeats a backup.
 */
import type { BackupStatus } from "../../../api/backup.ts";
import { pastTime, timestamp } from "../../../api/kind.ts";
import { ExplainedError, explained, type Explanation } from "../../../api/reasons.ts";
import { storageClassOf } from "../../../resources/storage/destination.ts";
import { type Entry, oneShotAt } from "../../../snapshots/catalog/catalog.ts";
import { highestTerm, nextSequence, ownershipOf, type Writer } from "../../../snapshots/catalog/ownership.ts";
import type { ResumePoint } from "../../../snapshots/continuous/continuity.ts";
import type { Digest } from "../../../snapshots/formats/checksum.ts";
import { isEncrypted } from "../../../snapshots/formats/compress-encrypt.ts";
import { belongsTo, clusterCopyName, periodicName } from "../../../snapshots/formats/names.ts";
import { fromMetadata, type SnapshotRecord } from "../../../snapshots/formats/record.ts";
import { tie } from "../../../snapshots/formats/tie.ts";
import { memoryFor } from "../../../snapshots/memory/budget.ts";
import { isExtra, prune } from "../../../snapshots/retention/retention.ts";
import { checkStored, saveSnapshot } from "../../../snapshots/transfer/save-snapshot.ts";
import { failedWith, ignoring, StorageError } from "../../../stores/error.ts";
import { formatPath, parsePath } from "../../../stores/path.ts";
import { putOrKeep, type Store } from "../../../stores/store.ts";
import { findOrigins, type Origin, withQuorum } from "../access/etcd-members.ts";
import { readSnapshots, requireOwnership, writerOf } from "../access/path-owner.ts";
import { type BackupContext, type Packaging, packagingOf, withStore } from "../access/store.ts";
import { type Attempt, faultOf, type Inventory, type Success } from "../model/reports.ts";
import type { SiteRole } from "../model/site-role.ts";
import { chooseWindow } from "./choose-window.ts";
import { type PreparedCopy, prepareClusterCopy } from "./cluster-copy.ts";
import { inventoryOf, takeInventory } from "./inventory.ts";

export interface Run extends BackupContext {
  history: BackupStatus;
  /** Whether a person has allowed it to take the path over from another backup. */
  takeOver: boolean;
  site?: SiteRole;
  /** A window that the snapshot must not join. */
  broken?: string;
  /** Stores the attempt in status, or throws if the backup has changed since the run was planned. */
  recordAttempt(attempt: Attempt): Promise<void>;
  /** Called when the run begins and ends waiting for memory. */
  setQueued(queued: boolean): void;
  /** Called before the upload of a snapshot that starts a window. */
  onNewWindow(start: ResumePoint): void;
}

interface Saved extends Digest {
  key: string;
  record: SnapshotRecord;
  took: number;
}

type PreparedRun = Run & Packaging & { copy?: PreparedCopy; onProgress?: () => void };

const pruneTime = 300_000;
const smallUploadTime = 120_000;

export async function runBackup(run: Run, signal: AbortSignal): Promise<Success> {
  const { config } = run;
  const timeoutMessage = config.onlyStalls
    ? `no data moved for ${config.timeout / 1000} s; check etcd and the store, or set backupPolicy.timeoutInSecond`
    : `the backup took longer than ${config.timeout / 1000} s; raise backupPolicy.timeoutInSecond`;
  // A store that does not answer must fail before the run takes memory that other backups wait for.
  await withStore(run, config.timeout, timeoutMessage, signal, (store) =>
    store
      .stat(config.destination.key)
      .catch((error: unknown) =>
        failedWith(error, "BucketNotFound") && store.createBucket
          ? store.createBucket()
          : ignoring("AccessDenied")(error),
      ),
  );

  const { saved, copy } = await whenMemoryIsFree(run, signal, () =>
    withStore(run, config.timeout, timeoutMessage, signal, async (store, limited, restartTimer) => {
      const packed = { ...run, ...(await packagingOf(run)), onProgress: config.onlyStalls ? restartTimer : undefined };
      const prepared = { ...packed, copy: await prepareClusterCopy(packed) };
      const stored = (await recoverAttempt(prepared, store)) ?? (await save(prepared, store, limited));
      return { saved: stored, copy: prepared.copy };
    }),
  );
  const tieFault = saved.record.window
    ? await tryToStore(run, "its tie", signal, (store) => tie(store, config.destination.key, saved))
    : undefined;
  const copyFault = await tryToStoreCopy(run, saved, copy, signal);
  const { key, record, size, sha256, took } = saved;
  const { lineage, window, site, term, handover } = record;
  const path = formatPath({ ...config.destination, key });
  const writer = await writerOf(run, { clusterID: record.clusterID, cluster: record.owner?.cluster, site, lineage });
  const { expired, fault } = await applyRetention(run, writer, saved, signal);
  return {
    etcdVersion: record.etcdVersion,
    etcdRevision: record.revision,
    lastSuccessDate: record.startDate,
    lastBackup: {
      path,
      size,
      sha256,
      duration: `${took / 1000}s`,
      lineage,
      window,
      term,
      handover,
      secretsDigest: copy?.digest,
    },
    tieFault,
    copyFault,
    pruneFault: fault,
    inventory: await listStored(run, writer, saved, expired, signal),
  };
}

/** Stores an object that accompanies a snapshot. Failing the run for it would hold up all later snapshots. */
function tryToStore(run: Run, what: string, signal: AbortSignal, work: (store: Store) => Promise<void>) {
  return withStore(run, smallUploadTime, "the store does not answer", signal, work).then(
    () => undefined,
    (error: unknown): Explanation => {
      signal.throwIfAborted();
      const { reason, message } = faultOf(error);
      return { reason, message: `the snapshot was stored, but not ${what}: ${message}` };
    },
  );
}

async function tryToStoreCopy(run: Run, { key, record }: Saved, copy: PreparedCopy | undefined, signal: AbortSignal) {
  const { bytes, fault } = copy ?? {};
  if (!bytes) return fault;
  // An adopted snapshot may say that it has no copy, and then nothing would read or delete one.
  if (!record.hasClusterCopy) return { reason: "Pending" as const, message: "the next snapshot includes the cluster" };
  const put = (store: Store) => putOrKeep(store, clusterCopyName(key), bytes);
  return (await tryToStore(run, "the copy of the cluster", signal, put)) ?? fault;
}

/** Runs with the same path also go one at a time, so that the second sees that the first owns the path. */
async function whenMemoryIsFree<T>(run: Run, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  const { access, namespace, config } = run;
  const path = `write to ${config.destination.endpoint} ${formatPath(config.destination)}`;
  run.setQueued(true);
  using _ = await access.memory.shareOf(namespace, signal).reserve(memoryFor.snapshot, path);
  run.setQueued(false);
  return await work();
}

/** Adopts the object of an earlier run that committed it but never recorded that, or else aborts that run's upload. */
async function recoverAttempt(
  { config, uid, history, keys, onProgress }: PreparedRun,
  store: Store,
): Promise<Saved | undefined> {
  const { attempt, lastSuccessDate } = history;
  if (!attempt || !belongsTo(formatPath(config.destination), attempt.path)) return undefined;
  const { key } = parsePath(attempt.path);
  const stored = await store.stat(key).catch(ignoring("AccessDenied"));
  const record = stored && fromMetadata(stored.metadata);
  if (record?.backupUID === uid && Date.parse(record.startDate) >= pastTime(lastSuccessDate, Date.now())) {
    const took = Math.max(0, (stored?.modified ?? 0) - Date.parse(record.startDate));
    const digest = await checkStored(store, key, attempt.path, keys, onProgress).catch(
      ignoring("CorruptSnapshot", "WrongKey", "KeyNeeded", "ObjectArchived"),
    );
    return digest && { ...digest, key, record, took };
  }
  // The credentials may not be allowed to list uploads, and that must not fail the backup.
  await store.discardUnfinished(key).catch(() => {});
  return undefined;
}

async function save(run: PreparedRun, store: Store, signal: AbortSignal): Promise<Saved> {
  const { config, namespace, access, pack } = run;
  const started = Date.now();
  const origins = await findOrigins(access, namespace, config.source, signal);
  const [writer, readable] = await Promise.all([writerOf(run, origins[0]), readSnapshots(store, config)]);
  const entries = readable ?? [];
  const replaced = config.overwrite
    ? await oneShotAt(store, config.destination.key).catch(ignoring("AccessDenied"))
    : undefined;
  if (!run.takeOver) requireOwnership(run, writer, entries, replaced);
  if (config.omitsEncryption) await requireNotEncrypted(store, replaced ?? entries[0]);

  const isOwn = ownershipOf(writer, entries);
  const snapshots = { own: entries.filter(isOwn), others: entries.filter((entry) => !isOwn(entry)) };
  const memory = access.memory.shareOf(namespace, signal);
  const placed = config.continuous && (await chooseWindow({ ...run, memory }, store, origins, snapshots, signal));
  const { endpoint, revision, lineage, clusterID, version, hasAuth, site } = placed?.origin ?? origins[0];
  if (!placed) await requireNotBehind(origins[0], snapshots.own);
  const record: SnapshotRecord = {
    ...placed?.placement,
    lineage,
    clusterID,
    revision,
    etcdVersion: version,
    backupUID: run.uid,
    owner: writer.owner,
    sequence: config.schedule && readable && nextSequence(readable),
    site: site?.name,
    term: site?.term ?? highestTerm(entries),
    // A snapshot that is in a window was taken after a linearizable read, so it has every write.
    handover: placed && run.site?.handover,
    startDate: timestamp(started),
    hasAuth,
    isEncrypted: Boolean(run.keys),
    hasClusterCopy: Boolean(run.copy?.bytes),
  };
  record.isExtra = config.schedule && isExtra(snapshots.own, record, config.schedule, started);
  const key = config.schedule
    ? periodicName(config.destination.key, { revision, time: started })
    : config.destination.key;
  const path = formatPath({ ...config.destination, key });
  const cure = config.schedule
    ? "give each EtcdBackup a path of its own"
    : "choose another path, or set backupPolicy.overwrite";
  const exists = new StorageError("ObjectExists", `"${path}" already exists and was kept; ${cure}`);

  // This finds wrong credentials or a wrong bucket before etcd does any work. Write-only credentials cannot check here,
  // but the commit refuses to overwrite an object too.
  const existing = await store.stat(key).catch(ignoring("AccessDenied"));
  if (existing && !config.overwrite) throw exists;
  if (placed?.newWindow) run.onNewWindow(placed.newWindow);
  await run.recordAttempt({ path, startDate: record.startDate });
  const storageClass = storageClassOf(config.destination);
  const transfer = {
    from: endpoint,
    to: store,
    key,
    record,
    overwrite: config.overwrite,
    storageClass,
    pack,
    onProgress: run.onProgress,
  };
  const digest = await saveSnapshot(transfer, signal).catch(async (error: unknown) => {
    if (!failedWith(error, "ObjectExists")) throw error;
    // If the response to a commit is lost, the SDK retries it and finds the object that it has just written.
    const own = await recoverAttempt(
      { ...run, history: { ...run.history, attempt: { path, startDate: record.startDate } } },
      store,
    );
    if (!own) throw exists;
    return own;
  });
  return { key, record, ...digest, took: Date.now() - started };
}

/** The API server refuses an edit that drops `encryption`, but has nothing to compare a new object with. */
async function requireNotEncrypted(store: Store, last: Entry | undefined): Promise<void> {
  const unreadable = ignoring("AccessDenied", "ObjectNotFound", "ObjectArchived");
  if (!last || !(last.record?.isEncrypted ?? (await isEncrypted(store.get(last.key)).catch(unreadable)))) return;
  const problem = `the last snapshot, "${last.key}", is encrypted, and the spec has no encryption`;
  throw new ExplainedError("EncryptionRemoved", explained("EncryptionRemoved", problem).message);
}

/** A snapshot of a member that was cut off would count as the newest backup, and could push out a later one. */
async function requireNotBehind(origin: Origin, own: Entry[]): Promise<void> {
  const stored = own.find(({ record }) => record?.clusterID === origin.clusterID);
  if (!stored || stored.revision <= origin.revision) return;
  await withQuorum([origin]).catch(() => {
    const problem = `the members that answer have no quorum, and are behind the last snapshot's revision ${stored.revision}`;
    throw new ExplainedError("NoQuorum", `${problem}; bring the other members back, or restore that snapshot`);
  });
}

async function applyRetention(
  run: Run,
  writer: Writer,
  latest: Saved,
  signal: AbortSignal,
): Promise<{ expired: string[]; fault?: Explanation }> {
  const { retention, destination } = run.config;
  if (!retention || run.site?.keepsAll) return { expired: [] };
  // Without quorum, the member may be behind the stored segments, which would be deleted with the older snapshots.
  if (run.config.continuous && !latest.record.window) {
    const message = "nothing is deleted until a snapshot has been taken with quorum";
    return { expired: [], fault: { reason: "NoQuorum", message } };
  }

  const timeoutMessage = `deleting old backups took longer than ${pruneTime / 1000} s; it goes on after the next backup`;
  const work = (store: Store) => prune(store, destination.key, writer, latest, retention, Date.now());
  return withStore(run, pruneTime, timeoutMessage, signal, work).then(
    ({ expired, failure }) => ({ expired, fault: failure && faultOf(failure) }),
    (error: unknown) => ({ expired: [], fault: faultOf(error) }),
  );
}

/** Returns undefined if the listing fails. Write-only credentials cannot list, and the backup has still succeeded. */
async function listStored(
  run: Run,
  writer: Writer,
  { key, size, record }: Saved,
  expired: string[],
  signal: AbortSignal,
): Promise<Inventory | undefined> {
  const { config } = run;
  const { revision, startDate, lineage } = record;
  if (!config.schedule) return inventoryOf(config, [{ key, size, revision, time: Date.parse(startDate) }]);
  const listing = withStore(run, pruneTime, "", signal, (store) =>
    takeInventory(store, config, writer, { lineage, expired, lost: run.history.continuous?.lost }),
  );
  return listing.catch(() => undefined);
}
