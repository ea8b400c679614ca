import { claims } from "../../../../framework/index.ts";
import { markOf } from "../../model/annotations.ts";
import type { MemberPod } from "../../model/observation.ts";
import { controllerOf } from "../../model/ownership.ts";
import type { Observation } from "../../model/state.ts";
import { namesOf, type Step } from "../../model/steps.ts";
import { podSubject } from "../common/edits.ts";
import { goalOf } from "../common/progress.ts";
import { isCrowded } from "../common/scheduling.ts";

/** Deletes the Pods and claims of this very etcd cluster that a quorum says are no member's. Any other is left alone. */
export function deleteStrays(observation: Observation): Step | undefined {
  const { quorum, record, unlisted, survey } = observation;
  if (!quorum) return undefined;
  const clusterOf = ({ name, object }: MemberPod) =>
    survey.answers.get(name)?.clusterID ?? markOf(object, "clusterID") ?? (controllerOf(object) && record.clusterID);
  const subjects = [
    ...unlisted.pods
      .filter((pod) => !pod.object.metadata.deletionTimestamp && clusterOf(pod) === record.clusterID)
      .filter((pod) => pod.usesClaim || !markOf(pod.object, "evidence"))
      .map(podSubject),
    ...unlisted.claims
      .filter((claim) => markOf(claim, "clusterID") === record.clusterID && !markOf(claim, "evidence"))
      .map((object) => ({ resource: claims, object })),
  ];
  if (subjects.length === 0) return undefined;
  const names = namesOf(subjects.map(({ object }) => object.metadata));
  const message = `delete what is left of ${names}`;
  return { kind: "delete", subjects, gracePeriodSeconds: 1, reason: goalOf(observation), message };
}

/** A former member's Pod may keep out the very voter that quorum waits for. It goes first if no data goes with it. */
export function clearTheWay(observation: Observation): Step | undefined {
  const { quorum, record, unlisted } = observation;
  if (quorum || !record.rosterConfirmed || !isCrowded(observation)) return undefined;
  const idle = unlisted.pods
    .filter((pod) => controllerOf(pod.object) && pod.node && !pod.ending && !pod.running)
    .filter((pod) => pod.gated || pod.usesClaim);
  if (idle.length === 0) return undefined;
  const message = `make room for a voter by deleting the Pods of ${namesOf(idle)}`;
  return { kind: "delete", subjects: idle.map(podSubject), reason: goalOf(observation), message };
}
