/** Takes the step that changes etcd's auth store. */
import type { Explanation } from "../../../api/reasons.ts";
import { changeAuth } from "../../../etcd/auth.ts";
import { stableMessage, transientCause } from "../../../etcd/errors.ts";
import { type AccessAction, type Result, blocked, wait } from "../model/steps.ts";

/** Returns a result only if etcd refuses. Other rules then go on, and the auth store is read again before a retry. */
export async function changeAccess(step: AccessAction & Explanation): Promise<Result | undefined> {
  try {
    await changeAuth(step.at, step.changes, step.rootPassword);
    return undefined;
  } catch (error) {
    const refusal = transientCause(error)
      ? wait(step.reason, `waiting for etcd, to ${step.message}`, 1000)
      : (step.refusal ?? blocked("EtcdRefused", `etcd refused to ${step.message}: ${stableMessage(error)}`, 5000));
    return { outcome: "refused", wait: refusal };
  }
}
