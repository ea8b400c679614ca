/** Creates an EtcdRestore and waits for it to finish, for both `restore` and `undo`. */
import { isDeepStrictEqual } from "node:util";
import { conditionOf } from "../../../api/kind.ts";
import { confirmAnnotation, type KeyPolicy, keysOnly, ranAnnotation } from "../../../api/restore.ts";
import type { SnapshotSource } from "../../../api/storage.ts";
import { messageOf } from "../../../framework/index.ts";
import { type EtcdRestore, restores } from "../../../resources/kinds.ts";
import { note, plain, print } from "../../output.ts";
import {
  annotate,
  type Cluster,
  findCluster,
  type metadataFor,
  requireActive,
  reread,
  rereadCluster,
} from "../shared/clusters.ts";
import type { Session } from "../shared/session.ts";
import { follow, notReconciled, onInterrupt, type Progress, type WaitFlags, WaitTimedOut } from "../shared/wait.ts";
import type { FileSource } from "./upload.ts";

export const v2KeysWouldBeLost =
  "the cluster has keys in etcd's v2 store, which no snapshot holds, and they would be lost";

/** If the plugin has `confirmed` the restore, the phase Refused lasts only until the operator sees that. */
async function progressOf(session: Session, created: EtcdRestore, confirmed: boolean): Promise<Progress<EtcdRestore>> {
  const restore = await reread(session, restores, created);
  const { phase } = restore.status ?? {};
  if (!phase) return notReconciled;
  if (phase === "Refused" && confirmed)
    return { doing: "waiting for the operator to accept the confirmation", idle: true };
  if (["Succeeded", "Failed", "Refused"].includes(phase)) return { ended: restore };
  return { doing: `${phase}: ${conditionOf(restore.status, "Progressing")?.message ?? "under way"}` };
}

/** Deletes a restore that has not begun. Otherwise it would rewind the data later, when nobody expects it. */
async function withdrawIfNotBegun({ client }: Session, { metadata }: EtcdRestore, cause: unknown): Promise<never> {
  const restore = await client.get(restores, metadata);
  if (!restore || !["Pending", "Refused"].includes(restore.status?.phase ?? "Pending"))
    throw new Error(`${messageOf(cause)}. The restore continues in the cluster`);
  await client.delete(restores, restore);
  throw new Error(`${messageOf(cause)}. The restore had not begun, and was withdrawn`);
}

/** Tells the operator that the user has accepted the loss of the v2 keys, so that it does not refuse the restore. */
async function confirmRestore(session: Session, restore: EtcdRestore) {
  await annotate(session, restores, restore, { [confirmAnnotation]: restore.metadata.uid }).catch((error: unknown) =>
    withdrawIfNotBegun(session, restore, error),
  );
}

/** A refused restore is deleted, because it would start by itself as soon as the cause of the refusal was gone. */
async function withdrawRefused(session: Session, cluster: Cluster, restore: EtcdRestore): Promise<never> {
  await session.client.delete(restores, restore);
  if (restore.metadata.annotations?.[ranAnnotation] === keysOnly) {
    throw new Error("the operator refused, so nothing was changed; if it is too old to restore keys, upgrade it");
  }
  const { v2Keys } = (await rereadCluster(session, cluster)).status;
  const cause = v2Keys ? `, as ${v2KeysWouldBeLost}` : "";
  throw new Error(
    `the operator wants this restore confirmed again${cause}. It changed nothing, and was withdrawn; to go ahead, run this command again`,
  );
}

export async function clusterToRestore(session: Session, name: string): Promise<Cluster> {
  const cluster = await findCluster(session, name);
  requireActive(cluster);
  const { rebuild } = cluster.status;
  if (rebuild) throw new Error(`"${name}" is being rebuilt from ${rebuild.source}; wait until that has ended`);
  return cluster;
}

export interface Submission {
  cluster: Cluster;
  metadata: ReturnType<typeof metadataFor>;
  source: SnapshotSource;
  keys?: KeyPolicy;
  file?: FileSource;
  /** Whether the question warns that the v2 keys are lost. */
  v2Keys?: boolean;
  /** Puts the question to the user, and throws unless the restore may go ahead. */
  ask: () => Promise<void>;
}

const cannotRestoreKeys = () => new Error("this operator cannot restore these keys; upgrade it and its CRDs");

export async function submit(session: Session, submission: Submission, flags: WaitFlags): Promise<void> {
  const { cluster, metadata, source, keys, file, v2Keys = false, ask } = submission;
  const { name } = cluster;
  const annotations = { ...metadata.annotations, ...(keys && { [ranAnnotation]: keysOnly }) };
  const wanted = { metadata: { ...metadata, annotations }, spec: { etcdCluster: { name }, ...source, keys } };
  // A dry run comes first, so that the user is not asked to confirm what RBAC or the schema would refuse.
  const admitted = await session.client.create(restores, wanted, { dryRun: true }).catch((error: unknown) => {
    // A CRD that knows neither patterns nor undo finds no selection in them.
    throw /keys needs at least one/.test(messageOf(error)) ? cannotRestoreKeys() : error;
  });
  // An older CRD drops the fields that it does not know. Without `keys`, the restore would replace all data.
  if (keys && !isDeepStrictEqual((admitted.spec as { keys?: unknown }).keys, JSON.parse(JSON.stringify(keys))))
    throw cannotRestoreKeys();
  await ask();

  await file?.upload();
  const created = await session.client.create(restores, wanted);
  await file?.handOver(created);
  if (v2Keys) await confirmRestore(session, created);
  const subject = `etcdrestore/${created.metadata.name}`;
  if (!flags.wait) return print(session, created, [`${subject} created`]);
  note(`${subject} created`);
  onInterrupt(
    `The restore continues in the cluster. To ${keys ? "stop it" : "cancel it before the phase Stopping"}: kubectl delete -n ${cluster.namespace} ${subject}`,
  );
  const ended = await follow(flags, () => progressOf(session, created, v2Keys)).catch((error: unknown) =>
    error instanceof WaitTimedOut ? withdrawIfNotBegun(session, created, error) : Promise.reject(error),
  );
  file?.release();
  const { phase, succeeded, reason = "" } = ended.status ?? {};
  if (phase === "Refused") return withdrawRefused(session, cluster, ended);
  if (!succeeded) throw new Error(`the restore failed: ${reason}`);
  return print(session, ended, [plain(`${name}: ${conditionOf(ended.status, "Succeeded")?.message}.`)]);
}
