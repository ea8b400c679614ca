/** Moves a rebuild from one stored phase to the next. */
import { shortened } from "../../../../api/kind.ts";
import { type PastRebuild, pastRebuild, type Rebuild } from "../../../../api/rebuild.ts";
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

function lossOf({ sourceRevision, restoredTo, rewound, passedOver }: Omit<PastRebuild, "time">): string {
  const end = sourceRevision && !restoredTo ? `, at revision ${sourceRevision}` : "";
  const loss = rewound
    ? "that data is from before the last rebuild, and all writes since are lost"
    : "the last writes may be lost";
  return `${end}; ${loss}${passedOver ? `. Not used: ${passedOver}` : ""}`;
}

/** What a finished rebuild means for the cluster's clients. */
export function outcomeOf(past: Omit<PastRebuild, "time">): string {
  const { cause, restoredTo, failure, revision, revisionBumped } = past;
  const source = restoredTo
    ? `${past.source} and its changes up to revision ${restoredTo.revision} (${restoredTo.time})`
    : past.source;
  if (failure) return `could not rebuild from ${source}: ${failure}`;
  if (past.copiedRevision)
    return `copied ${source} at revision ${past.copiedRevision}; later writes to it are not here`;
  const whose = past.origin ? `${source}, a backup of ${past.origin}` : source;
  const what = cause === "LostQuorum" ? `recovered from ${whose}${lossOf(past)}` : `restored ${whose}`;
  return revisionBumped
    ? `${what}. Revisions go on from ${revision}, and earlier ones are compacted`
    : `${what}. This etcd release cannot bump the revision, so it is back at ${revision}: restart clients that watch or cache`;
}

export function finish({ stored, now }: ClusterState, rebuild: Rebuild, lostQuorum?: true): Step {
  const past = pastRebuild.parse({ ...rebuild, lostQuorum, time: new Date(now).toISOString() });
  const message = `${outcomeOf(past)}${lostQuorum ? ". The new members lost quorum before they served" : ""}`;
  const event = rebuild.failure ? "Rebuild Failed" : rebuild.cause === "LostQuorum" ? "Recovered" : "Restored";
  const change = { rebuild: undefined, rebuilds: [past, ...(stored.rebuilds ?? [])].slice(0, historyLength) };
  return { kind: "record", change, reason: reasonOf(rebuild), message, events: [event] };
}
