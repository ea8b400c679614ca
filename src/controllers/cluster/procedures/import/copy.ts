/** An import by Copy is a bootstrap from a snapshot that is streamed from the source. */
import type { Rebuild } from "../../../../api/rebuild.ts";
import type { Survivor } from "../../model/jobs.ts";
import type { Source } from "../../model/observation.ts";
import type { ClusterState } from "../../model/state.ts";
import { blocked, type Decision, namesOf, type Step } from "../../model/steps.ts";
import { abandon, pauseAfterFailure } from "../rebuild/phase.ts";

const mostAdvanced = (source: Source | undefined) =>
  source?.members.flatMap(({ answer }) => (answer?.quorate ? answer : [])).sort((a, b) => b.revision - a.revision)[0];

export function copySource(state: ClusterState, source: Source): Decision {
  const rebuild: Rebuild = {
    id: state.entropy,
    cause: "Bootstrap",
    phase: "Requested",
    source: `the etcd of ${namesOf(source.members)}`,
    copiedRevision: mostAdvanced(source)?.revision,
  };
  const step: Step = { kind: "record", change: { rebuild }, reason: "Creating", message: `copy ${rebuild.source}` };
  return pauseAfterFailure(state, "Bootstrap", "BootstrapFailed") ?? step;
}

const awaitSource = ({ source }: ClusterState) =>
  blocked(source?.problem?.reason ?? "SourceUnhealthy", source?.problem?.message ?? "the source has no quorum", 1000);

/** The source's member to stream from, or why the copy cannot go on. It is asked again once the seed is verified. */
export function unchangedSource(state: ClusterState, rebuild: Rebuild): Survivor[] | Decision {
  const from = mostAdvanced(state.source);
  if (!from) return awaitSource(state);
  if (from.revision === rebuild.copiedRevision) return [{ endpoint: from.endpoint, revision: from.revision }];
  return abandon(
    rebuild,
    "the source was written to during the copy; stop its clients, and the copy begins again by itself",
  );
}
