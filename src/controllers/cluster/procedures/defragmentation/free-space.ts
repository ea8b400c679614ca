/**
 * Measures the free space on a member's volume, which neither etcd nor the API server reports. It uses an ephemeral
 * container, because a second Pod could not mount every kind of volume.
 */
import { pastTime } from "../../../../api/kind.ts";
import type { Reason } from "../../../../api/reasons.ts";
import { busyboxImage } from "../../manifests/check-dns.ts";
import { securityContextOfEtcd } from "../../manifests/security.ts";
import { dataMount } from "../../manifests/volumes.ts";
import type { MemberPod } from "../../model/observation.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Step } from "../../model/steps.ts";
import { addEphemeralContainer } from "../../rules/common/patches.ts";
import { containerName, hasRoomForContainer } from "../../rules/common/signal.ts";

const script = `stat -f -c '%a %S' ${dataMount.mountPath} > /dev/termination-log`;

const answersWithin = 20_000;

/**
 * `since` names the defragmentation that the measurement is for. A Pod without room for the container is defragmented
 * without this check or a restart, and nothing reports that. Both resume when the Pod is replaced.
 */
export function measureFreeSpace(state: ClusterState, pod: MemberPod, since: string, reason: Reason): Step | undefined {
  const { object } = pod;
  const name = containerName("free-space", since);
  const present = object.spec?.ephemeralContainers ?? [];
  if (!hasRoomForContainer(pod) || present.some((container) => container.name === name)) return undefined;
  const container = {
    name,
    image: busyboxImage(state),
    command: ["/bin/sh", "-c", script],
    securityContext: securityContextOfEtcd(object),
    volumeMounts: [{ ...dataMount, readOnly: true }],
  };
  const message = `measure the free space on the volume of ${object.metadata.name}`;
  return { kind: "patch", edits: [addEphemeralContainer(object, container)], reason, message };
}

/** Returns the free space in bytes, or undefined if the container was refused, failed or took too long. */
export function freeSpaceOf({ object }: MemberPod, since: string, now: number): number | "pending" | undefined {
  const name = containerName("free-space", since);
  const end = object.status?.ephemeralContainerStatuses?.find((container) => container.name === name)?.state
    ?.terminated;
  const [, blocks, blockSize] = /^(\d+) (\d+)\s*$/.exec(end?.message ?? "") ?? [];
  if (blocks) return Number(blocks) * Number(blockSize);
  const isAsked = object.spec?.ephemeralContainers?.some((container) => container.name === name);
  return isAsked && !end && now - pastTime(since, now) < answersWithin ? "pending" : undefined;
}
