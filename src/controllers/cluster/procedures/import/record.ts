/** Records an import both in the finalizer and in the status, since `kubectl replace` drops one and GitOps the other. */
import { importFinalizer, type ImportRecord } from "../../../../api/import.ts";
import type { Explanation } from "../../../../api/reasons.ts";
import { clusters } from "../../../../resources/kinds.ts";
import type { ClusterState } from "../../model/state.ts";
import type { EventReason, Step } from "../../model/steps.ts";
import { mergeEdit } from "../../rules/common/patches.ts";
import { progressReason } from "../../rules/common/progress.ts";
import { sourceVoters, votersAllowed } from "./source.ts";

const hasFinalizer = ({ cluster }: ClusterState) => cluster.metadata.finalizers?.includes(importFinalizer);

export function importFinalizerStep({ cluster }: ClusterState, present: boolean) {
  const { finalizers = [], resourceVersion } = cluster.metadata;
  const others = finalizers.filter((finalizer) => finalizer !== importFinalizer);
  const metadata = { resourceVersion, finalizers: present ? [...others, importFinalizer] : others };
  return { kind: "patch" as const, edits: [mergeEdit(clusters, cluster, { metadata })] };
}

export const importRecordStep = ({ stored }: ClusterState, change: ImportRecord) => ({
  kind: "record" as const,
  change: { import: { ...stored.import, ...change } },
});

/** The operator promotes no learner while it is allowed no voter. */
const wasPromotedBySource = (state: ClusterState) =>
  sourceVoters(state).length > 0 &&
  votersAllowed(state) === 0 &&
  state.voters.some(({ id }) => state.stored.roster?.some((entry) => entry.id === id && entry.role === "learner"));

export function recordImport(state: ClusterState): Step | undefined {
  const { stored, sourceSetup } = state;
  const reason = progressReason(state);
  const { onVolumes = sourceSetup?.onVolumes, joined, promotesLearners } = stored.import ?? {};
  if (joined === false)
    return { ...importFinalizerStep(state, false), reason, message: `remove the finalizer ${importFinalizer}` };
  if (state.cluster.metadata.deletionTimestamp) return undefined;
  if (!promotesLearners && wasPromotedBySource(state)) {
    const message = "note that the source promotes learners by itself";
    return { ...importRecordStep(state, { promotesLearners: true }), reason, message };
  }
  if (!hasFinalizer(state))
    return { ...importFinalizerStep(state, true), reason, message: `put the finalizer ${importFinalizer} back` };
  if (joined && onVolumes === stored.import?.onVolumes) return undefined;
  const step = importRecordStep(state, { joined: true, onVolumes });
  return { ...step, reason, message: "record the import in the status", bookkeeping: true };
}

/** `recordImport` then removes the finalizer. */
export const endImport = (state: ClusterState, why: Explanation, events: EventReason[] = []): Step => ({
  ...importRecordStep(state, { joined: false }),
  ...why,
  events,
});
