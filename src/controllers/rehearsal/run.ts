/** One rehearsal: restores the newest backup in the same way as a seed, and waits for the check container's result. */
import { randomBytes } from "node:crypto";
import { readClusterStatus } from "../../api/cluster-status.ts";
import type { ClusterSpec } from "../../api/cluster.ts";
import { timestamp } from "../../api/kind.ts";
import type { RehearsalResult } from "../../api/rehearsal.ts";
import { type KubeClient, messageOf, type Pod, pods, secrets } from "../../framework/index.ts";
import { createFirstAdmitted, resourceVariants } from "../../resources/helper-pods/build.ts";
import { waitForPod } from "../../resources/helper-pods/wait.ts";
import { clusters, type EtcdBackup, specOf } from "../../resources/kinds.ts";
import type { PodSettings } from "../../resources/pod-settings.ts";
import type { StorageAccess } from "../../resources/storage/access.ts";
import { type FoundSnapshot, locateSnapshot } from "../../resources/storage/locate.ts";
import { sendStored } from "../../resources/storage/read.ts";
import { forbiddenSetting } from "../../resources/tenant-limits.ts";
import { channelPort, isNotListening } from "../../snapshots/transfer/channel.ts";
import { targetOf } from "../cluster/rules/edits/version.ts";
import type { Policy } from "./plan.ts";
import { type Findings, keyName, keySecret, outcomeOfPod, rehearsalLabel, rehearsalPod } from "./pod.ts";

export interface Rehearsal extends PodSettings {
  backup: EtcdBackup;
  policy: Policy;
  access: StorageAccess;
}

/** How far the rehearsal has come, which its result reports if it fails or times out. */
interface Progress {
  path?: string;
  awaited: string;
}

/** Uses the etcd release that a real restore would run, which is the cluster's own if the cluster exists. */
async function settingsFor(rehearsal: Rehearsal, { record }: FoundSnapshot) {
  const { backup, policy, access, images, tenantLimits } = rehearsal;
  const { namespace = "" } = backup.metadata;
  const cluster = policy.cluster ? await access.client.get(clusters, { namespace, name: policy.cluster }) : undefined;
  const parsed = cluster && specOf(cluster);
  const spec: ClusterSpec = parsed?.ok ? parsed.value : { size: 1, version: record?.etcdVersion };
  const status = readClusterStatus(cluster?.status);
  const defaults = status.site ? { ...images, etcdVersion: record?.etcdVersion || images?.etcdVersion } : images;
  const target = targetOf(spec, status, [], defaults);
  const forbidden = forbiddenSetting(tenantLimits, namespace, spec, { "spec.verify.image": policy.image });
  if (forbidden) throw new Error(forbidden.message);
  const assignedIDs = await rehearsal.assignedIDs?.(namespace);
  return {
    spec,
    images,
    assignedIDs,
    target: policy.image ? targetOf({ size: 1, image: policy.image }, {}, []) : target,
  };
}

function awaitFindings(
  client: KubeClient,
  { metadata }: Pod,
  send: (host: string) => Promise<void>,
  progress: Progress,
  signal: AbortSignal,
): Promise<Findings> {
  let sent = false;
  async function until(pod: Pod) {
    const outcome = outcomeOfPod(pod, Date.now());
    if (outcome.kind === "passed") return outcome.findings;
    if (outcome.kind === "failed") throw new Error(outcome.reason);
    progress.awaited = outcome.kind === "waiting" ? outcome.for : "the backup to reach its Pod";
    if (outcome.kind !== "receiving" || sent) return undefined;
    try {
      await send(outcome.host);
      sent = true;
    } catch (error) {
      if (!isNotListening(error)) throw error;
    }
    return undefined;
  }
  return waitForPod(client, metadata, { container: "check", until, every: 500, signal });
}

async function perform(rehearsal: Rehearsal, progress: Progress, signal: AbortSignal): Promise<Findings> {
  const { backup, policy, operatorImage } = rehearsal;
  const { name, namespace = "" } = backup.metadata;
  if (!operatorImage) throw new Error("the operator does not know its own image; start it with --operator-image");
  const client = rehearsal.access.client.withSignal(signal);
  const access = { ...rehearsal.access, client };
  const lineage = backup.status?.lastBackup?.lineage;
  const found = await locateSnapshot(access, namespace, { etcdBackup: { name } }, { lineage, signal });
  progress.path = found.path;

  const key = randomBytes(32).toString("hex");
  const setup = { backup, operatorImage, timeout: policy.timeout, ...(await settingsFor(rehearsal, found)) };
  await client.create(secrets, keySecret(backup, key));
  const wanted = rehearsalPod(setup, randomBytes(3).toString("hex"));
  const pod = await createFirstAdmitted(client, pods, resourceVariants(wanted, "check", setup.spec.pod?.resources));
  const send = (host: string) =>
    sendStored(access, namespace, found, { host, port: channelPort, key: Buffer.from(key) }, signal);
  const findings = await awaitFindings(client, pod, send, progress, signal);
  const recorded = found.replay?.to.revision ?? found.record?.revision ?? 0;
  if (findings.revision >= recorded) return findings;
  throw new Error(`it holds revision ${findings.revision}, though it was stored as revision ${recorded}`);
}

/** Never rejects. Resolves to undefined if the rehearsal was stopped. */
export async function rehearse(rehearsal: Rehearsal, stopped: AbortSignal): Promise<RehearsalResult | undefined> {
  const { backup, policy } = rehearsal;
  const started = Date.now();
  const deadline = AbortSignal.timeout(policy.timeout);
  const progress: Progress = { awaited: "the store" };
  const late = () => `it took over ${policy.timeout / 1000} s, waiting for ${progress.awaited}; see verify.timeout`;
  const outcome = await perform(rehearsal, progress, AbortSignal.any([stopped, deadline])).then(
    (findings) => ({ succeeded: true, ...findings }),
    (error: unknown) => ({ succeeded: false, reason: deadline.aborted ? late() : messageOf(error) }),
  );
  if (stopped.aborted) return undefined;
  const { generation = 0 } = backup.metadata;
  const duration = `${(Date.now() - started) / 1000}s`;
  return { ...outcome, path: progress.path, startDate: timestamp(started), duration, generation };
}

/** Deletes whatever a rehearsal of this backup left, in this process or an earlier one. */
export async function deleteRehearsalObjects(client: KubeClient, backup: EtcdBackup): Promise<void> {
  const { namespace, uid } = backup.metadata;
  for (const pod of await client.list(pods, { namespace, labelSelector: `${rehearsalLabel}=${uid}` })) {
    if (!pod.metadata.deletionTimestamp) await client.delete(pods, pod);
  }
  const key = await client.get(secrets, { namespace, name: keyName(backup) });
  if (key) await client.delete(secrets, key);
}
