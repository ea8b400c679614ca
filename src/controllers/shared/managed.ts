/** The start of every controller's pass: it decides whether the object is this release's and this replica's to act on. */
import { shortened } from "../../api/kind.ts";
import { explained, type Explanation } from "../../api/reasons.ts";
import {
  ApiError,
  type Cache,
  isConflict,
  isNotFound,
  keyOf,
  type KubeObject,
  messageOf,
  type ObjectRef,
  type Operator,
  type Resource,
} from "../../framework/index.ts";
import { clusters } from "../../resources/kinds.ts";
import { clusterNamedIn, type ManagedBy, managerOf } from "../../resources/managed-by.ts";
import { type OldOperatorCheck, recheckOldOperatorAfter } from "../../resources/old-operator.ts";
import type { PodSettings } from "../../resources/pod-settings.ts";
import { type Scope, skipReason } from "../../resources/scope.ts";
import type { StorageAccess } from "../../resources/storage/access.ts";
import { isRefusal } from "../../runtime/kube/errors.ts";
import { answerWithin, nextMove } from "./hand-over.ts";
import { managers } from "./managers.ts";
import { sharesOf, termKey } from "./replicas.ts";

type Next = { after: number } | undefined;

export interface Management {
  scope: Scope;
  oldOperator: OldOperatorCheck;
}

/** The settings that every controller is started with. */
export interface ControllerSettings extends Management, PodSettings {
  workers: number;
  storage: Omit<StorageAccess, "client">;
}

export interface Handlers<T> {
  /** `signal` is the object's own, and stays the same for as long as this replica has the object. */
  reconcile(object: T, signal: AbortSignal): Promise<Next>;
  /** Called in place of `reconcile` for an object that is gone, or is not to be touched. */
  release(ref: ObjectRef, signal: AbortSignal): Promise<void> | void;
  /** For a second controller of one kind, which leaves the Events and the annotation to the first. */
  quiet?: boolean;
}

/** How long released work may go on by itself, as a continuous backup does to store the changes that it holds. */
const finishWithin = 10_000;

const isTooLarge = (error: unknown) =>
  error instanceof ApiError &&
  (error.code === 413 || /request is too large|message larger than max/.test(error.message));

/** The status cannot report a failure to write the status, so an Event does. */
function failureOf(error: unknown): Explanation {
  return isTooLarge(error)
    ? explained("ObjectTooLarge", "the status cannot be written, because the object is too large to store")
    : { reason: "ReconcileFailed", message: shortened(`the operator failed, and will try again: ${messageOf(error)}`) };
}

/** Returns the controller's `lease` and `reconcile`. */
export function whileManaged<T extends KubeObject & { spec?: unknown; status?: unknown }>(
  operator: Operator,
  { scope, oldOperator }: Management,
  resource: Resource<T>,
  cache: Cache<T>,
  handlers: Handlers<T>,
) {
  const shares = sharesOf(operator, scope, resource);
  const lease = keyOf({ namespace: scope.namespace, name: shares.lease });
  const annotations = managers(resource, cache);
  const reported = new Map<string, string>();
  /** The objects that this controller has acted on, and not released since. */
  const active = new Set<string>();
  /** Those that have left the cache, until a write has handed them over or they are known to be deleted. */
  const leaving = new Set<string>();

  const termOf = (ref: ObjectRef) => shares.termOf(termKey(resource, ref));
  const isForeign = (manager?: ManagedBy) => Boolean(manager?.lease) && manager?.lease !== lease;
  const clusterOf = ({ metadata, spec }: T) =>
    (resource.kind !== clusters.kind && clusterNamedIn(spec, metadata)) || metadata.name;

  /** Names the cluster whose replica must deal with the object. */
  function groupOf(object: T): string {
    const manager = annotations.of(object);
    const name = (manager?.lease === lease && manager.cluster) || clusterOf(object);
    return keyOf({ namespace: object.metadata.namespace, name });
  }

  /** Resolves when all work on the object has ended. A second controller's cache may be behind, so it ends nothing. */
  const endTerm = async (ref: ObjectRef, grace?: number) => handlers.quiet || shares.end(termKey(resource, ref), grace);

  // This does not wait for a worker, because the other release is already at work.
  cache.onChange((now) => {
    if (now && isForeign(managerOf(now))) void endTerm(now.metadata);
  });

  /** Reports each skip once. An object with a status is managed by another operator, so it gets no Unmanaged Event. */
  function reportSkip(object: T, { reason, message }: Explanation) {
    const [key, skip] = [keyOf(object.metadata), `${object.metadata.uid} ${message}`];
    if (handlers.quiet || reported.get(key) === skip) return;
    reported.set(key, skip);
    operator.log.warn({ object: key, reason }, `skipping the object: ${message}`);
    // The API server gives every EtcdCluster a `state`.
    const hasStatus = Object.keys(object.status ?? {}).some((field) => field !== "state");
    if (reason !== "Unmanaged" || !hasStatus) operator.record(object, { type: "Warning", reason, message });
  }

  async function release(ref: ObjectRef, signal: AbortSignal) {
    active.delete(keyOf(ref));
    try {
      await handlers.release(ref, termOf(ref) ?? signal);
    } finally {
      void endTerm(ref, finishWithin);
    }
  }

  /** Writes the annotation once all work on the object has ended, unless its share has gone to another replica meanwhile. */
  async function stopAndWrite(object: T, next: ManagedBy, signal: AbortSignal) {
    await endTerm(object.metadata, finishWithin);
    if (shares.owns(groupOf(object))) await annotations.write(operator.client.withSignal(signal), object, next);
  }

  /** Drops what is in memory about an object that someone else may have by now, so it allows no call. */
  async function forget(ref: ObjectRef) {
    void endTerm(ref);
    if (active.delete(keyOf(ref))) await Promise.allSettled([handlers.release(ref, AbortSignal.abort())]);
  }

  /** An object also leaves the cache when its labels stop matching, and another release then waits for it. */
  async function whenGone(ref: ObjectRef, signal: AbortSignal): Promise<undefined> {
    const key = keyOf(ref);
    if (active.has(key) && scope.selector && !handlers.quiet) leaving.add(key);
    reported.delete(key);
    await release(ref, signal);
    if (!leaving.has(key)) return;
    const object = await operator.client.withSignal(signal).get(resource, ref);
    if (object && !cache.get(ref) && managerOf(object)?.lease === lease) await stopAndWrite(object, {}, signal);
    leaving.delete(key);
  }

  /** Returns the object if this release may begin or go on with it. */
  async function take(object: T, wanted: ManagedBy, signal: AbortSignal): Promise<T | undefined> {
    if (handlers.quiet) return termOf(object.metadata) && object;
    try {
      const written = await annotations.write(operator.client.withSignal(signal), object, wanted);
      cache.remember(written);
      return written;
    } catch (error) {
      const manager = annotations.of(object);
      const isContested = isForeign(manager) || manager?.askedAt || isConflict(error) || isNotFound(error);
      if (isContested || !(isRefusal(error) || isTooLarge(error))) throw error;
      // An admission policy may refuse every edit of an old object. That must not end its repairs and backups.
      if (!termOf(object.metadata))
        operator.log.warn(
          { object: keyOf(object.metadata) },
          `cannot mark the object as ours, so keep other releases from selecting it: ${messageOf(error)}`,
        );
      return object;
    }
  }

  /** The cache may be from before an outage, in which the object changed hands. */
  async function confirmed(object: T, signal: AbortSignal): Promise<T | undefined> {
    if (termOf(object.metadata)) return object;
    const fresh = await operator.client.withSignal(signal).get(resource, object.metadata);
    return fresh?.metadata.resourceVersion === object.metadata.resourceVersion ? object : undefined;
  }

  async function manage(object: T, signal: AbortSignal): Promise<Next> {
    const [ref, manager, outOfScope] = [object.metadata, annotations.of(object), skipReason(scope, object)];
    const cluster = outOfScope ? undefined : clusterOf(object);
    const unchangedFor = annotations.unchangedFor(ref, manager, signal);
    const move = nextMove({ manager, lease, cluster, unchangedFor, now: Date.now() });
    if (move.kind === "act" || move.kind === "take") {
      reported.delete(keyOf(ref));
      const isMarked = move.kind === "act" && managerOf(object);
      const ours = await (isMarked ? confirmed(object, signal) : take(object, { lease, cluster }, signal));
      if (!ours) return { after: 1000 };
      return shares.run(termKey(resource, ref), groupOf(ours), (term) => {
        active.add(keyOf(ref));
        return handlers.reconcile(ours, term);
      });
    }

    if (outOfScope) reportSkip(object, { reason: "Unmanaged", message: outOfScope });
    if (move.kind === "wait" && move.write) {
      const rule = `this one takes over if that one does not answer within ${answerWithin / 1000} s`;
      reportSkip(
        object,
        explained(
          "OtherOperator",
          `the operator with the Lease ${manager?.lease} manages it, and the one with ${lease} selects it too, so ${rule}`,
        ),
      );
    }
    await (isForeign(manager) ? forget(ref) : release(ref, signal));
    if (move.kind !== "ignore" && move.write && !handlers.quiet) await stopAndWrite(object, move.write, signal);
    return move.kind === "wait" ? { after: move.after } : undefined;
  }

  async function reconcile(ref: ObjectRef, signal: AbortSignal): Promise<Next> {
    const known = cache.get(ref);
    if (!known) return whenGone(ref, signal);
    if (!shares.owns(groupOf(known))) return forget(ref).then(() => undefined);
    const oldOperatorProblem = skipReason(scope, known) ? undefined : await oldOperator(ref.namespace ?? "");
    // An object that changed during the check is queued again.
    const object = cache.get(ref);
    if (!object || !shares.owns(groupOf(object)) || skipReason(scope, object) !== skipReason(scope, known))
      return undefined;
    if (oldOperatorProblem) {
      reportSkip(object, { reason: "OldOperatorRunning", message: oldOperatorProblem });
      await release(ref, signal);
      return { after: recheckOldOperatorAfter };
    }

    try {
      return await manage(object, signal);
    } catch (error) {
      if (!signal.aborted && !isConflict(error) && !isNotFound(error))
        operator.record(object, { type: "Warning", ...failureOf(error) });
      throw error;
    }
  }

  return { lease: shares, reconcile };
}
