/**
 * Restarts etcd inside its Pod, which keeps its address and its emptyDir. An ephemeral container sends the signal, but
 * only if the Pod still has a given annotation by then, so that a restart can be called off.
 */
import { etcdContainer } from "../../../../resources/cluster/pod-status.ts";
import { busyboxImage, fromAnnotation } from "../../manifests/check-dns.ts";
import { securityContextOfEtcd } from "../../manifests/security.ts";
import type { MemberPod } from "../../model/observation.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Edit } from "../../model/steps.ts";
import { addEphemeralContainer } from "./patches.ts";

/** Ephemeral containers cannot be removed, so their number is capped. */
export const hasRoomForContainer = ({ object }: MemberPod) => (object.spec?.ephemeralContainers?.length ?? 0) < 100;

/** Each piece of work has ephemeral containers of its own, which are named after its start. */
export const containerName = (job: "free-space" | "restart" | "disconnect", since: string) =>
  `${job}-${since.replace(/\D/g, "")}`;

// The first process is not etcd if the Pod shares its process namespace, or the runtime cannot target a container.
const script = `[ -n "$PERMITTED" ] && grep -qx etcd /proc/1/comm && kill 1`;

/** Records which of etcd's containers is to stop. An ephemeral container cannot be edited, so this cannot be lost. */
const targetVariable = "CONTAINER_TO_STOP";

/** A container that sent the signal may be killed along with etcd, and then has an exit code above 128. */
const hasFailed = (exitCode = 0) => exitCode > 0 && exitCode <= 128;

/** How far the restart by the container of this name has got. It is undefined until one is asked for. */
export function signalStage({ object }: MemberPod, name: string): "Stopping" | "Restarted" | "Failed" | undefined {
  const asked = object.spec?.ephemeralContainers?.find((container) => container.name === name);
  if (!asked) return undefined;
  const target = asked.env?.find((variable) => variable.name === targetVariable)?.value;
  if (etcdContainer(object)?.containerID !== target) return "Restarted";
  const status = object.status?.ephemeralContainerStatuses?.find((container) => container.name === name);
  return hasFailed(status?.state?.terminated?.exitCode) ? "Failed" : "Stopping";
}

export const sendSignal = (
  state: ClusterState,
  { object }: MemberPod,
  name: string,
  permit: "defragment" | "disconnect",
): Edit =>
  addEphemeralContainer(object, {
    name,
    image: busyboxImage(state),
    targetContainerName: "etcd",
    command: ["/bin/sh", "-c", script],
    env: [
      { name: "PERMITTED", valueFrom: fromAnnotation(permit) },
      { name: targetVariable, value: etcdContainer(object)?.containerID },
    ],
    securityContext: securityContextOfEtcd(object),
  });
