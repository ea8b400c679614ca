import { shortened } from "../api/kind.ts";
import { ApiError, isConflict, isNotFound, messageOf } from "../framework/kube/errors.ts";
import type { KubeObject, ObjectRef } from "../framework/kube/objects.ts";
import { Operator } from "../framework/operator.ts";
import type { Cache } from "../framework/runtime/cache.ts";

/** Posts an Event when a pass fails. The status cannot say so where writing it is what failed. */
type Reconcile<Result> = (ref: ObjectRef, signal: AbortSignal) => Promise<Result>;

const isTooLarge = (error: unknown) =>
  error instanceof ApiError &&
  (error.code === 413 || /request is too large|message larger than max/.test(error.message));

export function withFailureEvents<T extends KubeObject, Result>(
  operator: Operator,
  cache: Cache<T>,
  reconcile: Reconcile<Result>,
): Reconcile<Result> {
  return (ref, signal) =>
    reconcile(ref, signal).catch((error: unknown) => {
      const object = cache.get(ref);
      if (object && !signal.aborted && !isConflict(error) && !isNotFound(error)) {
        const [reason, problem] = isTooLarge(error)
          ? [
              "ObjectTooLarge",
              "the status cannot be written, because the object is too large to store; shorten its spec or annotations",
            ]
          : ["ReconcileFailed", "the operator failed, and will try again"];
        operator.record(object, { type: "Warning", reason, message: shortened(`${problem}: ${messageOf(error)}`) });
      }
      throw error;
    });
}
