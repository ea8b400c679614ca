/** Checks each periodic backup about once a minute between its runs, and holds what was found until it is in status. */
import type { BackupStatus } from "../../../api/backup.ts";
import type { ObjectRef } from "../../../framework/index.ts";
import { readIncluded } from "../../../resources/cluster/included.ts";
import { BackgroundJobs } from "../../../runtime/background-jobs.ts";
import { sleep } from "../../../runtime/time.ts";
import { failedWith } from "../../../stores/error.ts";
import { writerOf } from "../access/path-owner.ts";
import { type BackupContext, packagingOf, withStore } from "../access/store.ts";
import { faultOf, type Finding } from "../model/reports.ts";
import { StoreCheck } from "./store-check.ts";

export interface CheckOptions {
  /** The object's UID and generation. When either changes, the checks start again. */
  identity: string;
  context: BackupContext;
  /** The stored status, or undefined while a run may be changing the store. */
  status(): BackupStatus | undefined;
}

interface Entry {
  identity: string;
  /** `after` is the last snapshot that the check knew of. */
  found?: { finding: Finding; after?: string };
}

const interval = 60_000;
const longestInterval = 3_600_000;
const checkTime = 300_000;

export class Checks {
  readonly #jobs = new BackgroundJobs<Entry>();
  readonly #onFinding: (ref: ObjectRef) => void;

  constructor(onFinding: (ref: ObjectRef) => void) {
    this.#onFinding = onFinding;
  }

  ensureRunning(ref: ObjectRef, options: CheckOptions, lease: AbortSignal): void {
    if (this.#jobs.current(ref)?.identity === options.identity) return;
    const entry: Entry = { identity: options.identity };
    const report = (found: Entry["found"]) => {
      entry.found = found;
      this.#onFinding(ref);
    };
    this.#jobs.start(ref, entry, lease, (signal) => keepChecking(options, report, signal));
  }

  stop(ref: ObjectRef): void {
    this.#jobs.forget(ref);
  }

  /** Hands a finding over once. One that is lost on the way to the status is found again. */
  take(ref: ObjectRef, identity: string, status: BackupStatus | undefined): Finding | undefined {
    const entry = this.#jobs.current(ref);
    if (entry?.identity !== identity) return undefined;
    const { found } = entry;
    entry.found = undefined;
    return status && found?.after === status.lastBackup?.path ? found?.finding : undefined;
  }
}

async function keepChecking(options: CheckOptions, report: (found: Entry["found"]) => void, signal: AbortSignal) {
  const storeCheck = new StoreCheck(options.context.config);
  let [requests, failures] = [0, 0];
  for (;;) {
    // Back off if each check asks for a snapshot, as when something moves every object out of the bucket.
    await sleep(Math.min(interval * 2 ** Math.max(0, requests - 1), longestInterval) * (1 - Math.random() / 2), signal);
    if (signal.aborted) return;
    const status = options.status();
    if (!status?.lastBackup) continue;
    let finding: Finding | undefined;
    try {
      finding = await check(options.context, storeCheck, status, signal);
      requests = (finding?.missing && !status.missing) || finding?.secretsChanged ? requests + 1 : 0;
      failures = 0;
    } catch (error) {
      // Credentials that may only write are a choice. Any other failure is reported once, if it happens twice.
      if (!failedWith(error, "AccessDenied") && ++failures === 2) finding = { fault: faultOf(error) };
    }
    if (finding) report({ finding, after: status.lastBackup.path });
  }
}

async function check(context: BackupContext, storeCheck: StoreCheck, status: BackupStatus, signal: AbortSignal) {
  if (await haveSecretsChanged(context, status)) return { secretsChanged: true };
  const writer = () => writerOf(context, { clusterID: status.lastBackup?.lineage ?? "" });
  const timeoutMessage = `checking the stored backups took longer than ${checkTime / 1000} s`;
  return withStore(context, checkTime, timeoutMessage, signal, (store) => storeCheck.run(store, status, writer));
}

/** A failing backup is retried anyway, and the next snapshot reports whatever keeps the Secrets from being read. */
async function haveSecretsChanged(context: BackupContext, { lastBackup, failures }: BackupStatus): Promise<boolean> {
  const { access, namespace } = context;
  const { includeCluster } = context.config;
  if (!includeCluster || !lastBackup?.secretsDigest || failures) return false;
  const included = await packagingOf(context)
    .then(({ keys }) => keys && readIncluded(access.client, { namespace, name: includeCluster }, keys))
    .catch(() => undefined);
  return included !== undefined && included.digest !== lastBackup.secretsDigest;
}
