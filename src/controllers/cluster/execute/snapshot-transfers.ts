/** Finds snapshots and sends them to seeds in background jobs. After an operator restart, a transfer starts again. */
import { streamSnapshot } from "../../../etcd/snapshot.ts";
import { messageOf, type ObjectRef } from "../../../framework/index.ts";
import { restoreShare, type StorageAccess } from "../../../resources/storage/access.ts";
import { type Locate, locateSnapshot, soundUpTo } from "../../../resources/storage/locate.ts";
import { sendRest, sendStored } from "../../../resources/storage/read.ts";
import { failedWith, StorageError } from "../../../stores/error.ts";
import { BackgroundJobs } from "../../../runtime/background-jobs.ts";
import { memoryFor } from "../../../snapshots/memory/budget.ts";
import { type Channel, channelPort, isNotListening, untilListening } from "../../../snapshots/transfer/channel.ts";
import { downloadDatabase, sendSnapshot, servedRevision } from "../../../snapshots/transfer/pod-transfer.ts";
import type { TransferRequest, Survivor, Transfer } from "../model/jobs.ts";

export interface SnapshotTransfers {
  find: Locate;
  startTransfer(cluster: ObjectRef, transferRequest: TransferRequest): void;
  progress(cluster: ObjectRef, seed: string | undefined): Transfer | undefined;
  /** Stops and forgets a transfer to any other seed of the cluster. */
  stopUnlessFor(cluster: ObjectRef, seed: string | undefined): void;
}

const findWithin = 25_000;

async function mostAdvanced(survivors: Survivor[], key: Buffer, signal: AbortSignal) {
  const faults: string[] = [];
  const sources = await Promise.all(
    survivors.map(async (survivor) => {
      if ("endpoint" in survivor) return { ...survivor, open: () => streamSnapshot(survivor.endpoint, signal) };
      const channel: Channel = { ...survivor, key };
      try {
        return { revision: await servedRevision(channel, signal), open: () => downloadDatabase(channel, signal) };
      } catch (error) {
        // An unreachable survivor may hold the newest data, so only one whose file is unreadable is skipped.
        if (!failedWith(error, "CorruptSnapshot")) throw error;
        faults.push(survivor.name);
        return [];
      }
    }),
  );
  const [best] = sources.flat().sort((a, b) => b.revision - a.revision);
  if (!best)
    throw new StorageError(
      "CorruptSnapshot",
      `the database of ${faults.sort().join(", ")} cannot be read; apply an EtcdRestore`,
    );
  return best;
}

/** Returns a function that gives the transfers for one term of leadership. `onEnd` is called when a transfer ends. */
export function snapshotTransfers(access: StorageAccess, onEnd: (cluster: ObjectRef) => void) {
  const jobs = new BackgroundJobs<
    { seed: string; earlierFaults: number; isCatchUp: boolean },
    Pick<Transfer, "revision">
  >(onEnd);

  async function send(namespace: string, request: TransferRequest, signal: AbortSignal) {
    const { to: seeds, key, from, replay, catchUp } = request;
    const to = seeds.map((seed) => ({ ...seed, port: channelPort, key }));
    // Seeds must all receive the same stream, so none is sent anything until all of them listen.
    await Promise.all(to.map((seed) => untilListening(seed, signal)));
    if (!Array.isArray(from)) {
      if (catchUp && to[0]) await sendRest(access, namespace, { location: from, ...catchUp }, to[0], signal);
      else await sendStored(access, namespace, { location: from, replay }, to, signal);
      return {};
    }
    using _ = await restoreShare(access, namespace, signal).reserve(memoryFor.segment);
    const { revision, open } = await mostAdvanced(from, key, signal);
    await sendSnapshot(to, open(), signal);
    return { revision };
  }

  function progress(cluster: ObjectRef, seed: string | undefined): Transfer | undefined {
    const { data, ended } = jobs.get(cluster) ?? {};
    if (!data || data.seed !== seed) return undefined;
    if (!ended) return { state: "running", faults: data.earlierFaults };
    if (ended.result)
      return { state: "done", faults: 0, endedAt: ended.time, isCatchUp: data.isCatchUp, ...ended.result };
    const { error } = ended;
    const isFault = error !== undefined && !isNotListening(error);
    return {
      state: "failed",
      endedAt: ended.time,
      faults: data.earlierFaults + Number(isFault),
      problem: isFault ? messageOf(error) : undefined,
      permanent: error instanceof StorageError && error.permanent,
      badSnapshot: failedWith(error, "CorruptSnapshot"),
      soundUpTo: soundUpTo(error),
    };
  }

  return (term: AbortSignal): SnapshotTransfers => ({
    progress,
    find: (namespace, source, search) =>
      locateSnapshot(access, namespace, source, {
        ...search,
        signal: AbortSignal.any([term, AbortSignal.timeout(findWithin)]),
      }),

    startTransfer(cluster, transferRequest) {
      const { seed, catchUp } = transferRequest;
      const data = { seed, earlierFaults: progress(cluster, seed)?.faults ?? 0, isCatchUp: catchUp !== undefined };
      jobs.start(cluster, data, term, (signal) => send(cluster.namespace ?? "", transferRequest, signal));
    },

    stopUnlessFor(cluster, seed) {
      if (jobs.get(cluster)?.data.seed !== seed) jobs.forget(cluster);
    },
  });
}
