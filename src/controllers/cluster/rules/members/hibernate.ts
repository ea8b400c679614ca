/** Stops every member while `spec.hibernated` is set. The PVCs are kept. */
import type { ClusterState } from "../../model/state.ts";
import { type Decision, namesOf, blocked, wait } from "../../model/steps.ts";
import { podSubject } from "../common/edits.ts";
import { hibernates, withoutClaims } from "../common/progress.ts";

export function hibernate(state: ClusterState): Decision | undefined {
  const { spec, members } = state;
  if (!spec.hibernated) return undefined;
  if (!hibernates(state)) {
    return blocked(
      "HibernationRefused",
      `${namesOf(withoutClaims(state))} must have PVCs before the cluster can hibernate`,
    );
  }
  const left = members.flatMap(({ pod }) => pod ?? []);
  const running = left.filter(({ object }) => !object.metadata.deletionTimestamp);
  if (running.length > 0) {
    return {
      kind: "delete",
      subjects: running.map(podSubject),
      reason: "Hibernating",
      message: `stop ${namesOf(running)}`,
    };
  }
  return left.length > 0 ? wait("Hibernating", `waiting for ${namesOf(left)} to stop`) : undefined;
}
