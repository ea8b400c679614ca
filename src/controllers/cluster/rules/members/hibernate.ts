import type { Observation } from "../../model/state.ts";
import { type Decision, namesOf, stuck, wait } from "../../model/steps.ts";
import { podSubject } from "../common/edits.ts";
import { hibernates, withoutClaims } from "../common/progress.ts";

export function hibernate(observation: Observation): Decision | undefined {
  const { spec, members } = observation;
  if (!spec.hibernated) return undefined;
  if (!hibernates(observation)) {
    return stuck(
      "HibernationRefused",
      `${namesOf(withoutClaims(observation))} must have claims before the cluster can hibernate`,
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
