/** What the failed attempts at a rebuild mean for the next one. */
import { pastTime } from "../../../../api/kind.ts";
import type { Explanation, Reason } from "../../../../api/reasons.ts";
import type { PastRebuild, Rebuild } from "../../../../api/rebuild.ts";
import type { ClusterState } from "../../model/state.ts";
import { blocked, type Wait } from "../../model/steps.ts";

const retryAfter = 30_000;
const sameOutageWithin = 300_000;

/** The failures since the last success, newest first. */
export function failuresOf({ stored: { rebuilds = [] } }: ClusterState, cause: Rebuild["cause"]): PastRebuild[] {
  const success = rebuilds.findIndex(({ failure }) => !failure);
  return rebuilds.slice(0, success < 0 ? undefined : success).filter((past) => past.cause === cause);
}

export const isOfThisOutage = ({ now }: ClusterState, { time }: PastRebuild) =>
  now - Date.parse(time) < sameOutageWithin;

export const foundDamage = ({ badSnapshot, soundUpTo }: PastRebuild) => Boolean(badSnapshot || soundUpTo);

export const describeFailure = ({ source, failure }: Pick<Rebuild, "source" | "failure">) => `${source}: ${failure}`;

/** Reports a bootstrap's failure until it succeeds, including while it is being retried. */
export function bootstrapFailure(state: ClusterState): Explanation | undefined {
  const { rebuild } = state.stored;
  const failed = rebuild?.cause === "Bootstrap" && rebuild.failure ? rebuild : failuresOf(state, "Bootstrap")[0];
  return failed && !state.record.clusterID
    ? { reason: "BootstrapFailed", message: describeFailure(failed) }
    : undefined;
}

export function pauseAfterFailure(state: ClusterState, cause: Rebuild["cause"], reason: Reason): Wait | undefined {
  const [last] = failuresOf(state, cause);
  const left = last ? pastTime(last.time, state.now) + retryAfter - state.now : 0;
  return last && left > 0 ? blocked(reason, describeFailure(last), left) : undefined;
}
