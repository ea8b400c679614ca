/** Moves a rebuild from one stored phase to the next, and says what its failed attempts mean for the next one. */
import { pastTime, shortened } from "../../../../api/kind.ts";
import type { Explanation, Reason } from "../../../../api/reasons.ts";
import { outcomeOf, pastRebuild, type PastRebuild, type Rebuild } from "../../../../api/rebuild.ts";
import type { ClusterState } from "../../model/state.ts";
import { blocked, type Step, type Wait } from "../../model/steps.ts";

const historyLength = 10;

export const reasonOf = ({ cause }: Pick<Rebuild, "cause">) =>
  (({ Restore: "Restoring", Bootstrap: "Creating", LostQuorum: "Recovering" }) as const)[cause];

export const advance = (rebuild: Rebuild, change: Partial<Rebuild>, message: string): Step & { kind: "record" } => ({
  kind: "record",
  change: { rebuild: { ...rebuild, ...change } },
  reason: reasonOf(rebuild),
  message,
});

export const abandon = (rebuild: Rebuild, failure: string, blame?: Pick<Rebuild, "badSnapshot" | "soundUpTo">) =>
  advance(rebuild, { phase: "Abandoning", failure: shortened(failure), ...blame }, `give up the rebuild: ${failure}`);

export function finish({ stored, now }: ClusterState, rebuild: Rebuild, lostQuorum?: true): Step {
  const past = pastRebuild.parse({ ...rebuild, lostQuorum, time: new Date(now).toISOString() });
  const message = `${outcomeOf(past)}${lostQuorum ? ". The new members lost quorum before they served" : ""}`;
  const event = rebuild.failure ? "Rebuild Failed" : rebuild.cause === "LostQuorum" ? "Recovered" : "Restored";
  const change = { rebuild: undefined, rebuilds: [past, ...(stored.rebuilds ?? [])].slice(0, historyLength) };
  return { kind: "record", change, reason: reasonOf(rebuild), message, events: [event] };
}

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
