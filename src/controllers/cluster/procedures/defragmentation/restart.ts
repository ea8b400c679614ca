/**
 * Restarts a member before a long defragmentation, because leaving the client Service closes no connection. An
 * ephemeral container signals etcd, so the Pod keeps its address and its emptyDir.
 *
 * The Pod's `defragment` annotation permits that signal. It also makes etcd defragment as it starts, before it accepts
 * any client. A member that comes back fragmented, as an older release or Pod does, is then defragmented while it runs.
 */
import { annotationKeys, annotationOf } from "../../../../resources/cluster/annotations.ts";
import { etcdContainer } from "../../../../resources/cluster/pod-status.ts";
import { busyboxImage, fromAnnotation } from "../../manifests/check-dns.ts";
import { securityContextOfEtcd } from "../../manifests/security.ts";
import type { MemberPod } from "../../model/observation.ts";
import { type ClusterState, underWay } from "../../model/state.ts";
import { namesOf, type Step } from "../../model/steps.ts";
import { addEphemeralContainer, annotate } from "../../rules/common/patches.ts";
import { reason } from "./fragmentation.ts";
import { containerName } from "./free-space.ts";

// The first process is not etcd if the Pod shares its process namespace, or the runtime cannot target a container.
const script = `[ -n "$PERMITTED" ] && grep -qx etcd /proc/1/comm && kill 1`;

/** Records which of etcd's containers is to stop. An ephemeral container cannot be edited, so this cannot be lost. */
const targetVariable = "CONTAINER_TO_STOP";

/** A container that sent the signal may be killed along with etcd, and then has an exit code above 128. */
const hasFailed = (exitCode = 0) => exitCode > 0 && exitCode <= 128;

/** How far the restart for the defragmentation that `since` names has got. It is undefined until one is asked for. */
export function restartStage({ object }: MemberPod, since: string): "Stopping" | "Restarted" | "Failed" | undefined {
  const name = containerName("restart", since);
  const asked = object.spec?.ephemeralContainers?.find((container) => container.name === name);
  if (!asked) return undefined;
  const target = asked.env?.find((variable) => variable.name === targetVariable)?.value;
  if (etcdContainer(object)?.containerID !== target) return "Restarted";
  const status = object.status?.ephemeralContainerStatuses?.find((container) => container.name === name);
  return hasFailed(status?.state?.terminated?.exitCode) ? "Failed" : "Stopping";
}

export function restartMember(state: ClusterState, pod: MemberPod, since: string): Step {
  const { object, name } = pod;
  if (!annotationOf(object, "defragment")) {
    // etcd reads the value as the least number of megabytes that are worth freeing.
    const edits = [annotate(pod, { [annotationKeys.defragment]: "1" })];
    return { kind: "patch", edits, reason, message: `have ${name} defragment when it next starts` };
  }
  const container = {
    name: containerName("restart", since),
    image: busyboxImage(state),
    targetContainerName: "etcd",
    command: ["/bin/sh", "-c", script],
    env: [
      { name: "PERMITTED", valueFrom: fromAnnotation("defragment") },
      { name: targetVariable, value: etcdContainer(object)?.containerID },
    ],
    securityContext: securityContextOfEtcd(object),
  };
  const edits = [addEphemeralContainer(object, container)];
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
