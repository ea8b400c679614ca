/** The start of every controller's pass: it decides whether the object is this operator's to act on. */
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
  Operator,
} from "../../framework/index.ts";
import { type OldOperatorCheck, recheckOldOperatorAfter } from "../../resources/old-operator.ts";
import type { PodSettings } from "../../resources/pod-settings.ts";
import { type Scope, skipReason } from "../../resources/scope.ts";
import type { StorageAccess } from "../../resources/storage/access.ts";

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
  reconcile(object: T, signal: AbortSignal): Promise<Next>;
  /** Called in place of `reconcile` for an object that is gone, or is not to be touched. */
  release(ref: ObjectRef, signal: AbortSignal): Promise<void> | void;
  /** For a second controller of one kind, which would only repeat the first one's Events. */
  quiet?: boolean;
}

const isTooLarge = (error: unknown) =>
  error instanceof ApiError &&
  (error.code === 413 || /request is too large|message larger than max/.test(error.message));

/** The status cannot report a failure to write the status, so an Event does. */
function failureOf(error: unknown): Explanation {
  return isTooLarge(error)
    ? explained("ObjectTooLarge", "the status cannot be written, because the object is too large to store")
    : { reason: "ReconcileFailed", message: shortened(`the operator failed, and will try again: ${messageOf(error)}`) };
}

export function whileManaged<T extends KubeObject & { status?: unknown }>(
  operator: Operator,
  { scope, oldOperator }: Management,
  cache: Cache<T>,
  handlers: Handlers<T>,
) {
  const reported = new Map<string, string>();

  async function skipOf(object: T): Promise<Explanation | undefined> {
    const outOfScope = skipReason(scope, object);
    if (outOfScope) return { reason: "Unmanaged", message: outOfScope };
    const oldOperatorProblem = await oldOperator(object.metadata.namespace ?? "");
    return oldOperatorProblem ? { reason: "OldOperatorRunning", message: oldOperatorProblem } : undefined;
  }

  /** Reports each skip once. An object with a status is managed by another operator, so it gets no Unmanaged Event. */
  function reportSkip(object: T, { reason, message }: Explanation) {
    const [key, skip] = [keyOf(object.metadata), `${object.metadata.uid} ${message}`];
    if (handlers.quiet || reported.get(key) === skip) return;
    reported.set(key, skip);
    operator.log.warn({ object: key, reason }, `skipping the object: ${message}`);
    // The API server gives every EtcdCluster a `state`.
    const hasStatus = Object.keys(object.status ?? {}).some((field) => field !== "state");
    if (reason === "OldOperatorRunning" || !hasStatus) operator.record(object, { type: "Warning", reason, message });
  }

  return async (ref: ObjectRef, signal: AbortSignal): Promise<Next> => {
    const known = cache.get(ref);
    const skip = known && (await skipOf(known));
    const object = cache.get(ref);
    if (object && skip) reportSkip(object, skip);
    else reported.delete(keyOf(ref));
    // An object that changed during the check is queued again, and may no longer be ours.
    if (!object || skip || skipReason(scope, object)) {
      await handlers.release(ref, signal);
      return skip?.reason === "OldOperatorRunning" ? { after: recheckOldOperatorAfter } : undefined;
    }

    try {
      return await handlers.reconcile(object, signal);
    } catch (error) {
      if (!signal.aborted && !isConflict(error) && !isNotFound(error))
        operator.record(object, { type: "Warning", ...failureOf(error) });
      throw error;
    }
  };
}
