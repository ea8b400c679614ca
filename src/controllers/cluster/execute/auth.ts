/** Takes the step that changes etcd's auth store. */
import type { Explanation } from "../../../api/reasons.ts";
import { changeAuth } from "../../../etcd/auth.ts";
import { stableMessage } from "../../../etcd/connection.ts";
import { type AccessAction, type Result, blocked, wait } from "../model/steps.ts";

const passing = /no answer in time|timed out|leader|unavailable|revision of auth store is old/i;

/** Gives the refusal, if there is one. It lets the other rules go on, and the store is read again before a retry. */
export async function changeAccess(step: AccessAction & Explanation): Promise<Result | undefined> {
  const failure = await changeAuth(step.at, step.changes, step.rootPassword).catch(stableMessage);
  if (failure === undefined) return undefined;
  const refusal = passing.test(failure)
    ? wait(step.reason, `waiting for etcd, to ${step.message}`, 1000)
    : (step.ifRefused ?? blocked("EtcdRefused", `etcd refused to ${step.message}: ${failure}`, 5000));
  return { outcome: "refused", wait: refusal };
}
