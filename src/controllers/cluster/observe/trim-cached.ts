/** Drops from cached objects the bulky parts that no rule reads. */
import type { Pod } from "../../../framework/index.ts";

type Container = NonNullable<Pod["spec"]>["containers"][number];
type ContainerStatus = NonNullable<NonNullable<Pod["status"]>["containerStatuses"]>[number];

function trimmedStatus(status: ContainerStatus) {
  const { volumeMounts: _mounts, resources: _resources, user: _user, ...kept } = status;
  return kept;
}

function trimmedContainer(container: Container) {
  const { ports: _ports, volumeMounts: _mounts, resources: _resources, ...kept } = container;
  return kept;
}

export function trimmedPod({ spec, status, ...pod }: Pod): Pod {
  if (!spec) return { ...pod, status };
  const { affinity: _, tolerations: __, topologySpreadConstraints: ___, containers, initContainers, ...kept } = spec;
  return {
    ...pod,
    spec: {
      ...kept,
      containers: containers.map(trimmedContainer),
      initContainers: initContainers?.filter(({ name }) => name !== "check-dns"),
    },
    status: status && {
      ...status,
      containerStatuses: status.containerStatuses?.map(trimmedStatus),
      initContainerStatuses: status.initContainerStatuses?.map(trimmedStatus),
    },
  };
}
