/** Answers a query from a store. It runs in the plugin's Pod, or on downloaded files. */
import { randomUUID } from "node:crypto";
import { createWriteStream } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { KeyPolicy } from "../../api/restore.ts";
import { connect } from "../../etcd/connection.ts";
import { currentRevision, memberWithQuorum } from "../../etcd/revisions.ts";
import type { Wanted } from "../../resources/storage/choose-cluster.ts";
import { candidates } from "../../resources/storage/locate.ts";
import { describeSource } from "../../snapshots/catalog/ownership.ts";
import { chainKeys } from "../../snapshots/catalog/read-segment.ts";
import { readClusterCopy } from "../../snapshots/formats/cluster-copy.ts";
import { requireSoundDatabase, summarizeDatabase } from "../../snapshots/formats/database.ts";
import type { Keys } from "../../snapshots/formats/encryption-keys.ts";
import type { KeyValue } from "../../snapshots/formats/mvcc.ts";
import { plainSnapshot } from "../../snapshots/formats/snapshot.ts";
import { decoderFor, selectBackupKeys } from "../../snapshots/keys/backup-keys.ts";
import { changesIn } from "../../snapshots/keys/changes.ts";
import {
  count,
  decide,
  describeCounts,
  isSame,
  isWrite,
  noKeys,
  type Pair,
  pairsOf,
} from "../../snapshots/keys/compare.ts";
import { leaseChecker, pairsWithCluster } from "../../snapshots/keys/live-keys.ts";
import type { Selection } from "../../snapshots/keys/selection.ts";
import { chainToUndo, startOfUndo } from "../../snapshots/keys/undo/chain.ts";
import { pointBefore } from "../../snapshots/keys/undo/revisions.ts";
import { describe, readChain, Unrestorable } from "../../snapshots/replay/chain.ts";
import { type Archive, type Chain, resolveChain, type RestoreTarget } from "../../snapshots/replay/restore-point.ts";
import { growthOf } from "../../snapshots/usage/growth.ts";
import { ignoring } from "../../stores/error.ts";
import { formatPath, type ObjectPath } from "../../stores/path.ts";
import type { Store } from "../../stores/store.ts";
import { bytes } from "../output.ts";
import { listStore } from "./list-store.ts";
import { throttled } from "./progress.ts";
import type { Emit, Query, Value } from "./query.ts";
import { receivedEndpoint } from "./sent-endpoints.ts";

export interface OpenBackup {
  store: Store;
  path: ObjectPath;
  keys?: Keys;
  wanted: Wanted;
  skipHashCheck?: boolean;
}

interface Reading extends OpenBackup {
  scratch: string;
  emit: Emit;
  note: (text: string) => void;
  progress: (text: string) => void;
}

const valueOf = ({ value, createRevision, modRevision, version, lease }: KeyValue): Value => ({
  value: value.toString("base64"),
  createRevision,
  modRevision,
  version,
  lease: lease ? BigInt.asUintN(64, lease).toString(16) : undefined,
});

const differenceOf = ({ key, before, after }: Pair) =>
  ({
    kind: "difference",
    key: key.toString("base64"),
    before: before && valueOf(before),
    after: after && valueOf(after),
  }) as const;

async function archiveFor({ store, path, keys, wanted }: Reading, target: RestoreTarget): Promise<Archive> {
  return { store, base: path.key, keys, entries: await candidates(store, path, wanted, target, []) };
}

/** An idle cluster stores nothing, so a time after the last change is answered with that change, and a note. */
async function chainTo(reading: Reading, archive: Archive, target: RestoreTarget) {
  return resolveChain(archive, target).catch(async (error: unknown) => {
    if (!(error instanceof Unrestorable) || error.reason !== "OutsideWindow" || !target.time) throw error;
    const latest = await resolveChain(archive, {});
    if (!latest.replay || latest.replay.to.time > target.time) throw error;
    reading.note("The backup holds no change as late as that time. Either there was none, or the backup had stopped.");
    return latest;
  });
}

async function keysIn(reading: Reading, { snapshot, replay }: Chain, policy: KeyPolicy) {
  const { store, path, keys, progress } = reading;
  const name = formatPath({ ...path, key: snapshot.key });
  async function* downloaded() {
    let size = 0;
    for await (const chunk of store.get(snapshot.key)) {
      progress(`read ${bytes((size += chunk.length))} of ${bytes(snapshot.size)} of ${name}`);
      yield chunk;
    }
  }
  async function* segments() {
    for await (const segment of replay ? readChain(store, replay, await chainKeys(store, snapshot.key, keys)) : []) {
      progress(`applying revision ${segment.first} of ${replay?.to.revision}`);
      yield segment;
    }
  }

  const file = join(reading.scratch, randomUUID());
  await pipeline(plainSnapshot(downloaded(), `"${name}"`, reading), createWriteStream(file, { mode: 0o600 }));
  if (reading.skipHashCheck) requireSoundDatabase(file);
  const held = replay?.orLater ? summarizeDatabase(file).revision : 0;
  const changes = replay && { segments: segments(), until: Math.max(replay.to.revision, held) };
  const selected = await selectBackupKeys(file, changes, policy, `${file}.values`);
  await rm(file);
  reading.note(
    `Read the backup at ${describe({ revision: selected.revision, time: replay?.to.time ?? snapshot.time })}.`,
  );
  return selected.encoded().map(decoderFor(policy));
}

const keysAt = async (reading: Reading, target: RestoreTarget, selection: Selection) =>
  keysIn(reading, await chainTo(reading, await archiveFor(reading, target), target), selection);

async function preview(reading: Reading, { policy, at, endpoints, clusterID }: Query & { kind: "preview" }) {
  const { undo } = policy;
  const archive = await archiveFor(reading, undo ? pointBefore(undo) : at);
  const chain = await (undo ? chainToUndo(archive, undo, clusterID) : chainTo(reading, archive, at));
  using etcd = connect((await memberWithQuorum(endpoints.map(receivedEndpoint), clusterID)).endpoint);
  if (undo && chain.replay) await startOfUndo(etcd, undo, chain.replay);
  const wanted = await keysIn(reading, chain, policy);
  const { revision } = await currentRevision(etcd);
  const [counts, leases] = [noKeys(), leaseChecker(etcd)];
  for await (const pair of pairsWithCluster(etcd, policy, revision, wanted)) {
    const decision = await decide(pair, policy, leases.isAlive);
    count(counts, decision);
    if (isWrite(decision)) await reading.emit(differenceOf(decision));
    else if (undo && decision.outcome !== "unchanged") {
      const reason = decision.leaseEnded ? "leaseEnded" : "writtenLater";
      await reading.emit({ kind: "leftAlone", key: pair.key.toString("base64"), reason });
    }
  }
  reading.note(
    `Nothing was changed. Compared with revision ${revision} of the cluster, the result would be: ${describeCounts(counts, policy)}.`,
  );
}

/** The operator may have stopped between a snapshot and its copy, so an earlier snapshot's copy will do. */
async function clusterCopy(reading: Reading, target: RestoreTarget) {
  const { store, path, keys } = reading;
  if (!keys) throw new Error("a backup that includes its cluster is encrypted; pass --encryption-secret");
  const archive = await archiveFor(reading, target);
  const { snapshot, replay } = await resolveChain(archive, target);
  const { clusterID, etcdVersion } = snapshot.record ?? {};
  const source = snapshot.record ? `, a backup of ${describeSource(snapshot.record)}` : "";
  const description = `${describe(replay?.to ?? snapshot)} of ${formatPath(path)}${source}`;
  for (const { key, record } of archive.entries.slice(archive.entries.indexOf(snapshot))) {
    // A copy of the store may have lost the records.
    if (record && !record.hasClusterCopy) continue;
    const copy = await readClusterCopy(store, key, keys).catch(ignoring("ObjectNotFound"));
    if (copy) return reading.emit({ kind: "clusterCopy", copy, description, clusterID, etcdVersion });
  }
  const cure = "apply the EtcdCluster yourself, with this backup in spec.bootstrap";
  throw new Error(`"${formatPath(path)}" was not written with includeCluster, so it holds only the data; ${cure}`);
}

/** `scratch` is a folder with room for the snapshot. The caller deletes it. */
export async function answer(backup: OpenBackup, query: Query, scratch: string, emit: Emit): Promise<void> {
  const progress = throttled((text) => void emit({ kind: "progress", text }));
  const reading: Reading = { ...backup, scratch, emit, progress, note: (text) => void emit({ kind: "note", text }) };

  switch (query.kind) {
    case "history":
      for await (const { change, revision, time } of changesIn(
        await archiveFor(reading, {}),
        query.selection,
        query,
        reading,
      )) {
        if (query.deletesOnly && change.type === "put") continue;
        const put = change.type === "put" ? valueOf({ ...change, modRevision: revision }) : undefined;
        await emit({ kind: "change", revision, time, key: change.key.toString("base64"), put });
      }
      return;
    case "get": {
      let isEmpty = true;
      for (const found of await keysAt(reading, query.at, query.selection)) {
        isEmpty = false;
        await emit({ kind: "key", key: found.key.toString("base64"), ...valueOf(found) });
      }
      return isEmpty ? reading.note("No such key existed then.") : undefined;
    }
    case "diff": {
      const from = await keysAt(reading, query.from, query.selection);
      for await (const pair of pairsOf(from, await keysAt(reading, query.to, query.selection))) {
        if (!isSame(pair.before, pair.after)) await emit(differenceOf(pair));
      }
      return;
    }
    case "preview":
      return preview(reading, query);
    case "growth": {
      const changes = changesIn(await archiveFor(reading, {}), { prefixes: [""] }, query, reading);
      return emit({ kind: "growth", growth: await growthOf(changes, scratch) });
    }
    case "list":
      return listStore(backup.store, { ...backup.path, key: query.prefix }, reading);
    case "clusterCopy":
      return clusterCopy(reading, query.at);
  }
}
