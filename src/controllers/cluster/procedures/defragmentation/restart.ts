/**
 * Restarts a member before a long defragmentation, because leaving the client Service closes no connection.
 *
 * The Pod's `defragment` annotation permits the restart. It also makes etcd defragment as it starts, before it accepts
 * any client. A member that comes back fragmented, as an older release or Pod does, is then defragmented while it runs.
 */
import { annotationKeys, annotationOf } from "../../../../resources/cluster/annotations.ts";
import type { MemberPod } from "../../model/observation.ts";
import { type ClusterState, underWay } from "../../model/state.ts";
import { namesOf, type Step } from "../../model/steps.ts";
import { annotate } from "../../rules/common/patches.ts";
import { containerName, sendSignal, signalStage } from "../../rules/common/signal.ts";
import { reason } from "./fragmentation.ts";

/** `since` names the defragmentation. */
export const restartStage = (pod: MemberPod, since: string) => signalStage(pod, containerName("restart", since));

export function restartMember(state: ClusterState, pod: MemberPod, since: string): Step {
  const { object, name } = pod;
  if (!annotationOf(object, "defragment")) {
    // etcd reads the value as the least number of megabytes that are worth freeing.
    const edits = [annotate(pod, { [annotationKeys.defragment]: "1" })];
    return { kind: "patch", edits, reason, message: `have ${name} defragment when it next starts` };
  }
  const edits = [sendSignal(state, pod, containerName("restart", since), "defragment")];
  return { kind: "patch", edits, reason, message: `restart ${name} to defragment it`, events: ["Member Restarted"] };
}

/**
 * Removes the annotation once etcd has read it, so that a failure does not repeat at each start. It also goes as soon
 * as another voter is unhealthy, which calls off a signal that has not been sent yet.
 */
export function clearRestartAnnotations(state: ClusterState): Step | undefined {
  const { subject, since = "" } = underWay(state, "Defragmentation") ?? {};
  const isNeeded = (pod: MemberPod) =>
    pod.name === subject &&
    (restartStage(pod, since) ?? "Stopping") === "Stopping" &&
    state.voters.every(({ name, healthy }) => healthy || name === subject);
  const spent = state.members.flatMap(({ pod }) =>
    pod && annotationOf(pod.object, "defragment") && !isNeeded(pod) ? pod : [],
  );
  if (spent.length === 0) return undefined;
  const edits = spent.map((pod) => annotate(pod, { [annotationKeys.defragment]: null }));
  return { kind: "patch", edits, reason, message: `let ${namesOf(spent)} start without defragmenting again` };
}
