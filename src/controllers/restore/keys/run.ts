/** One attempt at a restore of keys. The Pod outlives it, so the next attempt need not read the backup again. */
import type { KeyCounts, KeyProgress } from "../../../api/restore.ts";
import { EtcdSession } from "../../../etcd/admin.ts";
import { memberWithQuorum } from "../../../etcd/revisions.ts";
import type { KubeClient } from "../../../framework/index.ts";
import { clusterEndpoints } from "../../../resources/cluster/endpoints.ts";
import {
  deleteHelper,
  type Helper,
  type HelperSettings,
  helperName,
  runningHelper,
} from "../../../resources/helper-pods/operator-command.ts";
import { type EtcdRestore, restores } from "../../../resources/kinds.ts";
import { readSecret, restoreShare, type StorageAccess } from "../../../resources/storage/access.ts";
import { sendStored } from "../../../resources/storage/read.ts";
import { type Checkpoint, writeKeys } from "../../../snapshots/keys/write-keys.ts";
import { memoryFor } from "../../../snapshots/memory/budget.ts";
import { type Channel, channelPort, untilListening } from "../../../snapshots/transfer/channel.ts";
import { downloadKeys } from "../../../snapshots/transfer/key-transfer.ts";
import { servedRevision } from "../../../snapshots/transfer/pod-transfer.ts";
import type { Target } from "../plan.ts";

export interface KeyRestore {
  restore: EtcdRestore;
  cluster: Target;
  progress: KeyProgress;
  from: Checkpoint;
  access: StorageAccess;
  helpers: HelperSettings;
  onCheckpoint: (checkpoint: Checkpoint) => void;
}

const scratch = "/var/scratch";

const identityOf = (owner: EtcdRestore) => ({ role: "key-restore", owner, listens: true }) as const;

export const deleteKeyPod = (client: KubeClient, restore: EtcdRestore) => deleteHelper(client, identityOf(restore));

/** Resolves once the Pod holds the backup's keys. */
async function loadedPod(
  { restore, cluster, progress, access, helpers }: KeyRestore,
  signal: AbortSignal,
): Promise<Channel> {
  const { namespace = "" } = restore.metadata;
  const helper: Helper = {
    ...identityOf(restore),
    ...helpers,
    resource: restores,
    // The kubelet would expand $(NAME) in plain text.
    args: ["select-keys", scratch, Buffer.from(JSON.stringify(progress.policy)).toString("base64")],
    volumes: { [scratch]: { emptyDir: {} } },
    like: cluster.spec.ok ? cluster.spec.value.pod : undefined,
  };
  const { host } = await runningHelper(access.client, helper, signal);
  const { key = Buffer.alloc(0) } = await readSecret(access.client, namespace, helperName(helper));
  const channel = { host, port: channelPort, key };
  await untilListening(channel, signal);
  if ((await servedRevision(channel, signal)) === 0)
    await sendStored(access, namespace, { location: progress.snapshot, replay: progress.replay }, channel, signal);
  return channel;
}

export async function restoreKeys(run: KeyRestore, signal: AbortSignal): Promise<KeyCounts> {
  const { restore, cluster, progress, access, from, onCheckpoint } = run;
  const channel = await loadedPod(run, signal);
  using _ = await restoreShare(access, restore.metadata.namespace ?? "", signal).reserve(memoryFor.snapshot);
  const { endpoint } = await memberWithQuorum(
    await clusterEndpoints(access.client, cluster.object),
    progress.clusterID,
  );
  using session = new EtcdSession(signal);
  return await writeKeys({
    ...progress,
    etcd: session.connection(endpoint),
    space: () => session.space(endpoint),
    backup: () => downloadKeys(channel, progress.policy, signal),
    from,
    onCheckpoint,
    signal,
  });
}
