/** Runs defragmentations and hash checks as background jobs. Their state is in memory, and can be lost at any time. */
import { addAbortListener } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { quantityOf } from "../../../api/units.ts";
import type { EtcdAdmin } from "../../../etcd/admin.ts";
import type { Endpoint } from "../../../etcd/connection.ts";
import { stableMessage } from "../../../etcd/errors.ts";
import { keyOf, type ObjectRef } from "../../../framework/index.ts";
import { spaceToDefragment } from "../../../resources/cluster/default-quota.ts";
import { type BackgroundJob, BackgroundJobs } from "../../../runtime/background-jobs.ts";
import type { HashCheck, DefragmentationRequest, MaintenanceProgress } from "../model/jobs.ts";
import { compareHashes } from "./compare-hashes.ts";

export interface MaintenanceJobs {
  progress(cluster: ObjectRef): MaintenanceProgress;
  defragment(cluster: ObjectRef, order: DefragmentationRequest): void;
  /** Begins a hash check if one is due. */
  check(cluster: ObjectRef, check: HashCheck): void;
  /** Closes the connections of whatever still runs for the cluster. */
  dismiss(cluster: ObjectRef): void;
  forget(cluster: ObjectRef): void;
}

interface Dependencies {
  connect: (signal: AbortSignal) => EtcdAdmin & Disposable;
  /** Told when a cluster's job has ended. */
  wake: (cluster: ObjectRef) => void;
  warn: (cluster: ObjectRef, message: string) => void;
}

/** What is remembered of a cluster's hash checks from one to the next. */
type HashHistory = Pick<MaintenanceProgress, "verdict" | "comparedAt"> & { slot: number };

const mostAtOnce = 8;
const betweenComparisons = 3000;

/** etcd copies the live data into a second file. If the volume fills meanwhile, the member can crash. */
async function requireSpace(etcd: EtcdAdmin, at: Endpoint, freeSpace: number): Promise<void> {
  const { dbSize, dbSizeInUse } = await etcd.status(at);
  const needed = spaceToDefragment(dbSizeInUse ?? (await etcd.space(at)).inUse ?? dbSize);
  if (freeSpace >= needed) return;
  const cure = "raise the storage request in spec.pod.persistentVolumeClaimSpec, or free space on it";
  throw new Error(
    `its volume has ${quantityOf(freeSpace)} free, and defragmenting needs ${quantityOf(needed)}; ${cure}`,
  );
}

/**
 * Returns the jobs for one cluster's term. Results from an earlier term are dropped, as another replica may have acted.
 * The limit on jobs at once is for all terms together.
 */
export function maintenanceJobsByTerm(dependencies: Dependencies): (term: AbortSignal) => MaintenanceJobs {
  const byTerm = new WeakMap<AbortSignal, MaintenanceJobs>();
  const load = { running: 0 };
  return (term) => {
    const jobs = byTerm.get(term) ?? jobsDuring(term, dependencies, load);
    byTerm.set(term, jobs);
    return jobs;
  };
}

function jobsDuring(
  term: AbortSignal,
  { connect, wake, warn }: Dependencies,
  load: { running: number },
): MaintenanceJobs {
  const defragmentations = new BackgroundJobs<Pick<DefragmentationRequest, "member" | "since">, number>(wake);
  const hashChecks = new BackgroundJobs<undefined>(wake);
  const histories = new Map<string, HashHistory>();
  const isAtCapacity = () => load.running >= mostAtOnce;
  const isRunning = (job?: BackgroundJob<unknown, unknown>) => job !== undefined && !job.ended;

  const withEtcd =
    <T>(work: (etcd: EtcdAdmin, signal: AbortSignal) => Promise<T>) =>
    async (signal: AbortSignal) => {
      load.running++;
      using _counted = { [Symbol.dispose]: () => load.running-- };
      using etcd = connect(signal);
      using _ = addAbortListener(signal, () => etcd[Symbol.dispose]());
      return await work(etcd, signal);
    };

  function dismiss(cluster: ObjectRef) {
    for (const jobs of [defragmentations, hashChecks]) jobs.forget(cluster);
  }

  return {
    dismiss,

    forget(cluster) {
      dismiss(cluster);
      histories.delete(keyOf(cluster));
    },

    progress(cluster) {
      const job = defragmentations.get(cluster);
      const problem = job?.ended?.error === undefined ? undefined : stableMessage(job.ended.error);
      const { verdict, comparedAt } = histories.get(keyOf(cluster)) ?? {};
      const defragmentation = job && { ...job.data, running: !job.ended, problem, took: job.ended?.result };
      return {
        defragmentation,
        hashing: isRunning(hashChecks.get(cluster)),
        verdict,
        comparedAt,
        atCapacity: isAtCapacity(),
      };
    },

    defragment(cluster, { member, since, endpoint, compactTo, freeSpace }) {
      const work = withEtcd(async (etcd) => {
        if (compactTo) await etcd.compact(endpoint, compactTo);
        if (freeSpace !== undefined) await requireSpace(etcd, endpoint, freeSpace);
        const began = performance.now();
        await etcd.defragment(endpoint);
        return performance.now() - began;
      });
      defragmentations.start(cluster, { member, since }, term, work);
    },

    check(cluster, { slot, conditionsKey, urgent, members }) {
      const history = histories.get(keyOf(cluster)) ?? { slot };
      histories.set(keyOf(cluster), history);
      if (history.verdict?.conditionsKey !== conditionsKey) history.verdict = undefined;
      const isDue = (urgent && !history.verdict) || (history.slot !== slot && !isAtCapacity());
      if (!isDue || isRunning(hashChecks.get(cluster)) || isRunning(defragmentations.get(cluster))) return;

      history.slot = slot;
      const work = withEtcd(async (etcd, signal) => {
        try {
          const groups = await compareHashes(etcd, members, () => sleep(betweenComparisons, undefined, { signal }));
          Object.assign(history, { verdict: { conditionsKey, groups }, comparedAt: Date.now() });
        } catch (error) {
          signal.throwIfAborted();
          history.verdict = { conditionsKey };
          warn(cluster, `could not compare the members' hashes: ${stableMessage(error)}`);
        }
      });
      hashChecks.start(cluster, undefined, term, work);
    },
  };
}
