/** Runs restores of keys as background jobs, and turns their state into reports. */
import type { KeyCounts, KeyProgress } from "../../../api/restore.ts";
import { stableMessage } from "../../../etcd/errors.ts";
import { type KubeClient, messageOf, type ObjectRef } from "../../../framework/index.ts";
import type { EtcdRestore } from "../../../resources/kinds.ts";
import { helperSettingsOf, type PodSettings } from "../../../resources/pod-settings.ts";
import { forbiddenSetting } from "../../../resources/tenant-limits.ts";
import { BackgroundJobs } from "../../../runtime/background-jobs.ts";
import { describeCounts, noKeys } from "../../../snapshots/keys/compare.ts";
import { CannotWrite } from "../../../snapshots/keys/deleted-keys.ts";
import { describeRevisions } from "../../../snapshots/keys/undo/revisions.ts";
import type { Checkpoint } from "../../../snapshots/keys/write-keys.ts";
import { StorageError } from "../../../stores/error.ts";
import type { ControllerSettings } from "../../shared/managed.ts";
import { type Report, retryLimit, type Target } from "../plan.ts";
import { restoreKeys } from "./run.ts";

interface Job {
  uid?: string;
  latest: Checkpoint;
  /** Each status write causes another reconcile, so progress is reported only now and then. */
  reported: Checkpoint & { time: number };
  /** Set from a failure until the next progress. */
  fault?: { since: number; message: string };
}

const reportEvery = 1000;
const retryAfter = 2000;

export type KeyJobs = ReturnType<typeof keyJobs>;

function sourceOf({ source, replay, policy }: KeyProgress): string {
  if (policy.undo) return `${source} and the changes after it`;
  return replay ? `revision ${replay.to.revision} (${new Date(replay.to.time).toISOString()}) of ${source}` : source;
}

export function keyJobs(settings: Pick<ControllerSettings, "storage"> & PodSettings, onEnd: (ref: ObjectRef) => void) {
  const { storage, tenantLimits } = settings;
  const helpers = helperSettingsOf(settings);
  const jobs = new BackgroundJobs<Job, KeyCounts>(onEnd);

  /** Starts or resumes the job unless it is running, and reports on it. */
  function advance(
    client: KubeClient,
    restore: EtcdRestore,
    cluster: Target,
    progress: KeyProgress,
    lease: AbortSignal,
  ): Report {
    const now = Date.now();
    const { metadata, status } = restore;
    const stored = { position: progress.position, watchedTo: progress.watchedTo, counts: status?.keys ?? noKeys() };
    const found = jobs.get(metadata);
    // After a lost Lease, another leader may have come further.
    const isOwn = found?.data.uid === metadata.uid && (found?.data.latest.position ?? 0) >= stored.position;
    const { data: job, ended } = (isOwn && found) || {
      data: { uid: metadata.uid, latest: stored, reported: { ...stored, time: now } } as Job,
      ended: { time: 0 },
    };
    const report = (phase: Report["phase"], message: string, { position, counts, watchedTo }: Checkpoint): Report => ({
      phase,
      message,
      keys: counts,
      progress: { ...progress, position, watchedTo },
      after: phase === "Writing" ? reportEvery : undefined,
    });
    const failed = (problem: string) =>
      report("Failed", `${problem}. Any keys that were already written stay`, job.latest);

    if (!helpers) return failed("the operator does not know its own image; start it with --operator-image");
    // The Pod runs under the members' service account.
    const forbidden = cluster.spec.ok && forbiddenSetting(tenantLimits, metadata.namespace ?? "", cluster.spec.value);
    if (forbidden) return failed(forbidden.message);
    if (ended?.result) {
      const { undo } = progress.policy;
      const done = undo ? `undid ${describeRevisions(undo)}` : `restored keys from ${sourceOf(progress)}`;
      const message = `${done}: ${describeCounts(ended.result, progress.policy)}`;
      return report("Succeeded", message, { ...job.latest, counts: ended.result });
    }
    if (ended?.error) {
      const { error } = ended;
      if (error instanceof CannotWrite || (error instanceof StorageError && error.permanent))
        return failed(messageOf(error));
      job.fault = { since: job.fault?.since ?? now, message: stableMessage(error) };
      if (now - job.fault.since > retryLimit) return failed(job.fault.message);
    }
    if (ended && now - ended.time >= retryAfter) {
      const onCheckpoint = (latest: Checkpoint) => void Object.assign(job, { latest, fault: undefined });
      jobs.start(metadata, job, lease, (signal) => {
        const access = { ...storage, client: client.withSignal(signal) };
        return restoreKeys({ restore, cluster, progress, from: job.latest, access, helpers, onCheckpoint }, signal);
      });
    }
    if (now - job.reported.time >= reportEvery) job.reported = { ...job.latest, time: now };
    const { position, counts } = job.reported;
    const doing = position > 0 ? `so far: ${describeCounts(counts, progress.policy)}` : `reading ${sourceOf(progress)}`;
    return report("Writing", job.fault ? `will try again: ${job.fault.message}` : doing, job.reported);
  }

  return { advance, stop: (ref: ObjectRef) => jobs.forget(ref) };
}
