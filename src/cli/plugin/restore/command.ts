/** `kubectl etcd restore`: asks for confirmation, creates an EtcdRestore, and waits for it to finish. */
import { isDeepStrictEqual } from "node:util";
import { Command, Option } from "commander";
import { conditionOf } from "../../../api/kind.ts";
import { confirmAnnotation, type KeyPolicy, keysOnly, ranAnnotation } from "../../../api/restore.ts";
import { messageOf } from "../../../framework/index.ts";
import { clusterEndpoints } from "../../../resources/cluster/endpoints.ts";
import { type EtcdRestore, restores } from "../../../resources/kinds.ts";
import { clusterIDOption, lineageOption, patternOption } from "../../backup-reader/commands.ts";
import { parseTarget, pointOf } from "../../backup-reader/points.ts";
import { printAnswer } from "../../backup-reader/print-keys.ts";
import { collect } from "../../command-line.ts";
import { confirm, note, plain, print } from "../../output.ts";
import { findBackups } from "../shared/backups.ts";
import { type Source, sourceAmong, type SourceFlags, sourceInStore } from "../shared/choose-backup.ts";
import {
  annotate,
  type Cluster,
  findCluster,
  metadataFor,
  requireActive,
  reread,
  rereadCluster,
} from "../shared/clusters.ts";
import { imageFlag } from "../shared/helper-pods.ts";
import { askBackup, type Reader } from "../shared/read-backup.ts";
import { describePlace, openSession, type Session } from "../shared/session.ts";
import { storeFlagNames, withStoreFlags } from "../shared/store-flags.ts";
import {
  follow,
  notReconciled,
  onInterrupt,
  type Progress,
  type WaitFlags,
  WaitTimedOut,
  withWaitFlags,
} from "../shared/wait.ts";
import { sourceInFile, type UploadFlags } from "./upload.ts";

const v2KeysWouldBeLost = "the cluster has keys in etcd's v2 store, which no snapshot holds, and they would be lost";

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

interface Flags extends SourceFlags, WaitFlags, UploadFlags {
  yes?: boolean;
  prefix?: string[];
  key?: string[];
  pattern?: string[];
  exact?: boolean;
  detachLeases?: boolean;
  dryRun?: boolean;
}

function keyPolicyOf(flags: Flags): KeyPolicy | undefined {
  const { prefix: prefixes, key: names, pattern: patterns, exact, detachLeases, dryRun } = flags;
  if (prefixes ?? names ?? patterns)
    return {
      prefixes,
      names,
      patterns,
      mode: exact ? "Exact" : undefined,
      endedLeases: detachLeases ? "Detach" : undefined,
    };
  if (!(exact ?? detachLeases ?? dryRun)) return undefined;
  throw new Error(
    "--exact, --detach-leases and --dry-run need --prefix, --key or --pattern; for every key, pass --prefix ''",
  );
}

function consequenceOf(keys: KeyPolicy | undefined, place: string, source: string): string[] {
  if (!keys)
    return [
      `This replaces all data of ${place} with ${source}.`,
      "Later writes are lost, and clients are without etcd for a moment.",
    ];
  const which = [
    ...(keys.prefixes ?? []).map((prefix) => `prefix ${JSON.stringify(prefix)}`),
    ...(keys.names ?? []).map((key) => `key ${JSON.stringify(key)}`),
    ...(keys.patterns ?? []).map((pattern) => `pattern ${JSON.stringify(pattern)}`),
  ];
  return [
    `This restores ${which.join(", ")} in ${place} from ${source}.`,
    keys.mode === "Exact"
      ? "Those keys are overwritten or deleted to match it, so later writes to them are lost."
      : "It only creates keys that are missing.",
  ];
}

/** `--dry-run`. The Pod that reads the backup also reads the cluster, and prints the difference. */
async function previewKeys(session: Session, reader: Reader & { cluster: Cluster }, policy: KeyPolicy) {
  const {
    object,
    status: { clusterID = "" },
  } = reader.cluster;
  const members = await clusterEndpoints(session.client, object);
  const endpoints = members.map((member) => ({ ...member, login: member.login?.credentials() }));
  const query = { kind: "preview", policy, at: pointOf(reader.source.target), endpoints, clusterID } as const;
  await printAnswer((emit) => askBackup(session, reader, query, emit), session);
}

async function restore(name: string, flags: Flags, command: Command) {
  const [direct, keys] = [flags.file === undefined ? sourceInStore(flags) : undefined, keyPolicyOf(flags)];
  const session = await openSession(command);
  const cluster = await findCluster(session, name);
  requireActive(cluster);
  const { rebuild } = cluster.status;
  const v2Keys = !keys && Boolean(cluster.status.v2Keys);
  if (rebuild) throw new Error(`"${name}" is being rebuilt from ${rebuild.source}; wait until that has ended`);
  // --yes is written into scripts in advance, so it cannot stand for accepting a loss that nobody has seen.
  if (v2Keys && flags.yes) {
    throw new Error(
      `${v2KeysWouldBeLost}, so nothing was done; move them to the v3 API, or run this without --yes and confirm`,
    );
  }
  const metadata = metadataFor(cluster, Date.now());
  await using file = await sourceInFile(session, cluster, `${metadata.name}-upload`, flags);
  const source: Source = file ?? direct ?? sourceAmong(await findBackups(session), cluster, flags);
  if (keys && flags.dryRun) {
    await file?.upload();
    return await previewKeys(session, { source: source.spec, image: flags.image, cluster }, keys);
  }
  const annotations = { ...metadata.annotations, ...(keys && { [ranAnnotation]: keysOnly }) };
  const wanted = { metadata: { ...metadata, annotations }, spec: { etcdCluster: { name }, ...source.spec, keys } };
  // A dry run comes first, so that the user is not asked to confirm what RBAC or the schema would refuse.
  const admitted = await session.client.create(restores, wanted, { dryRun: true });
  // An older CRD drops the fields that it does not know. Without `keys`, the restore would replace all data.
  if (keys && !isDeepStrictEqual((admitted.spec as { keys?: unknown }).keys, JSON.parse(JSON.stringify(keys))))
    throw new Error("this operator cannot restore these keys; upgrade it and its CRDs");
  const place = describePlace(session, name);
  const consequence = [
    ...consequenceOf(keys, place, source.description),
    ...(v2Keys ? [`Warning: ${v2KeysWouldBeLost}.`] : []),
  ];
  await confirm(name, consequence, flags.yes);
  if (source.newest && !flags.yes && sourceAmong(await findBackups(session), cluster, flags).newest !== source.newest) {
    throw new Error(`a newer snapshot was stored meanwhile, so nothing was done; pass --snapshot ${source.newest}`);
  }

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

export const restoreCommand = () =>
  withStoreFlags(
    withWaitFlags(new Command("restore"))
      .description("replace a cluster's data or some of its keys, by default with the newest that is backed up")
      .argument("<cluster>")
      .option("--from <backup>", "the EtcdBackup to restore from")
      .addOption(
        new Option("--snapshot <path>", "one snapshot, as kubectl etcd snapshots lists it").conflicts([
          ...storeFlagNames,
          "to",
        ]),
      )
      .option("--to <revision|time>", "the moment of a continuous backup, such as 2026-03-01T14:30:00Z", parseTarget)
      .addOption(lineageOption().conflicts(["snapshot"]))
      .addOption(clusterIDOption().conflicts(["snapshot"]))
      .addOption(
        new Option("--file <path>", "a snapshot on this machine").conflicts([
          ...storeFlagNames,
          "from",
          "snapshot",
          "to",
        ]),
      )
      .option("--storage-class <name>", "the class of the temporary PVC for --file (default: the cluster's)")
      .option("--skip-hash-check", "accept a database that has no checksum, if its pages can be read")
      .option(...imageFlag)
      .option("-y, --yes", "do not ask")
      .optionsGroup("Only some keys, while the cluster keeps serving:")
      .option("--prefix <prefix>", "the keys with this prefix; may be repeated", collect)
      .option("--key <key>", "one key; may be repeated", collect)
      .addOption(patternOption())
      .option("--exact", "also overwrite and delete keys, instead of only creating the missing ones")
      .option("--detach-leases", "restore keys whose lease has ended, with no lease")
      .option("--dry-run", "print what would change, and change nothing"),
  ).action(restore);
