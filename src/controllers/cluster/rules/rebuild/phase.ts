/** Moves a rebuild from one stored phase to the next. */
import { shortened } from "../../../../api/kind.ts";
import { outcomeOf, pastRebuild, type Rebuild } from "../../../../api/rebuild.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Step } from "../../model/steps.ts";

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
