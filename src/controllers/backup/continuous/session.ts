/** One session of a continuous backup: it finds a member with quorum, and streams changes from where the store ends. */
import { isInFuture } from "../../../api/kind.ts";
import { ExplainedError } from "../../../api/reasons.ts";
import { connect } from "../../../etcd/connection.ts";
import { stableMessage } from "../../../etcd/errors.ts";
import { HistoryLost } from "../../../etcd/watch.ts";
import { listPeriodic, sampleRecords } from "../../../snapshots/catalog/catalog.ts";
import { ownershipOf } from "../../../snapshots/catalog/ownership.ts";
import type { Point } from "../../../snapshots/catalog/windows.ts";
import { type ResumePoint, findResumePoint, checkContinuity } from "../../../snapshots/continuous/continuity.ts";
import { follow, type FollowOptions } from "../../../snapshots/continuous/follow-member.ts";
import type { Keys } from "../../../snapshots/formats/encryption-keys.ts";
import { segmentName, windowFolder } from "../../../snapshots/formats/names.ts";
import { memoryFor } from "../../../snapshots/memory/budget.ts";
import { StorageError } from "../../../stores/error.ts";
import { findOrigins, withQuorum } from "../access/etcd-members.ts";
import { writerOf } from "../access/path-owner.ts";
import { type BackupContext, packagingOf, withStore } from "../access/store.ts";
import { SegmentUploader, type UploadListener } from "./segment-uploader.ts";

export interface Session
  extends Pick<FollowOptions, "lag" | "watchTimeout" | "finish" | "following">, Pick<UploadListener, "failed"> {
  context: BackupContext;
  /** Where to begin. By default, where the store says that the backup ends. */
  start?: ResumePoint;
  resumed(resumePoint: ResumePoint): void;
  stored(head: Point & { window: string }, changes: number): void;
}

/** The stored history cannot be continued, so a new snapshot is needed. */
export class SnapshotNeeded extends Error {
  readonly window?: string;

  constructor(message: string, window?: string) {
    super(message);
    this.window = window;
  }
}

const searchTime = 60_000;

/** Returns only if `session.finish` aborts or an encryption key is removed. Otherwise it ends by throwing. */
export async function runSession(session: Session, signal: AbortSignal): Promise<void> {
  const { context, lag } = session;
  const { config, namespace, access } = context;
  const origins = await findOrigins(access, namespace, config.source, signal);
  const origin = await withQuorum(origins);
  const { endpoint, clusterID } = origin;
  const [base, holder] = [config.destination.key, `${namespace}/changes`];
  const { keys } = await packagingOf(context);
  const writer = await writerOf(context, origin);
  const timeoutMessage = `the end of the backup could not be read from the store within ${searchTime / 1000} s`;
  const resumePoint =
    session.start ??
    (await withStore(context, searchTime, timeoutMessage, signal, async (store, limited) => {
      const all = await sampleRecords(store, base, await listPeriodic(store, base));
      const memory = access.memory.shareOf(holder, limited);
      using _ = await memory.reserve(memoryFor.segment);
      return await findResumePoint(store, {
        base,
        clusterID,
        entries: all.filter(ownershipOf(writer, all)),
        keys,
        memory,
      });
    }));
  if (!resumePoint) throw new SnapshotNeeded("the path holds no continuous backup of this cluster");

  using etcd = connect(endpoint);
  const rekeyed = new AbortController();
  const keysRead = ({ all }: Keys) => keys?.all.some((key) => !all.includes(key)) && rekeyed.abort();
  const uploader = new SegmentUploader(context, { failed: session.failed, keysRead }, signal);
  const finish = AbortSignal.any([session.finish, rekeyed.signal]);
  const { window } = resumePoint;
  try {
    const asked = Date.now();
    const { verdict, position } = await checkContinuity(etcd, resumePoint);
    if (verdict !== "continues") throw new SnapshotNeeded(whyNot(verdict, resumePoint), window);
    lag.resume(resumePoint.end);
    lag.observed({ revision: position.revision, time: asked });
    session.resumed(resumePoint);
    const options: FollowOptions = {
      endpoint,
      peers: origins.filter((other) => other !== origin).map((other) => other.endpoint),
      memory: access.memory,
      holder,
      etcd,
      resumePoint,
      position,
      lag,
      finish,
      following: session.following,
      watchTimeout: session.watchTimeout,
      flushInterval: context.config.continuous?.flushInterval ?? 0,
      findMember: async () => (await findMember(context, signal, clusterID)).endpoint,
      async store(name, bytes, changes, mayRetry) {
        await uploader.send(windowFolder(base, window) + segmentName(name), bytes, mayRetry);
        session.stored({ window, revision: name.last, time: name.lastTime }, changes);
      },
    };
    await follow(options, signal);
  } catch (error) {
    if (error instanceof SnapshotNeeded || error instanceof StorageError) throw error;
    if (error instanceof HistoryLost) throw new SnapshotNeeded(error.message, window);
    if (finish.aborted) return;
    throw new ExplainedError("EtcdUnreachable", `cannot follow ${endpoint.address}: ${stableMessage(error)}`);
  } finally {
    uploader.close();
  }
}

async function findMember({ access, namespace, config }: BackupContext, signal: AbortSignal, clusterID: string) {
  const origins = await findOrigins(access, namespace, config.source, signal);
  return withQuorum(origins.filter((origin) => origin.clusterID === clusterID));
}

function whyNot(verdict: "gap" | "diverged", { end, finalChanges }: ResumePoint) {
  if (verdict === "diverged") return "etcd has been restored or has started over";
  if (isInFuture(end.time, Date.now())) return "the operator's clock has been set back";
  if (!finalChanges)
    return "encryption was turned on or off, a key is gone, or the last objects are damaged or archived";
  return `etcd has compacted the changes after revision ${end.revision}`;
}
