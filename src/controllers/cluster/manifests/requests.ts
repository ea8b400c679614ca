/** Gives the members of a new cluster modest resource requests, because a Pod without any is evicted first. */
import { reservedContainerNames } from "../../../api/pod-policy.ts";
import { type Pod, pods } from "../../../framework/index.ts";
import type { ClusterState } from "../model/state.ts";
import type { Subject } from "../model/steps.ts";

/** About what a small etcd uses. */
const resources = { requests: { cpu: "25m", memory: "128Mi" } };

type Container = NonNullable<Pod["spec"]>["containers"][number];

const requesting = (container: Container) =>
  reservedContainerNames.includes(container.name) ? { ...container, resources } : container;

export function memberSubject({ spec, record }: ClusterState, object: Pod): Subject {
  if (!record.defaultRequests || spec.pod?.resources || !object.spec) return { resource: pods, object };
  const { containers, initContainers } = object.spec;
  const requested = { containers: containers.map(requesting), initContainers: initContainers?.map(requesting) };
  const withRequests: Pod = { ...object, spec: { ...object.spec, ...requested } };
  return { resource: pods, object, withRequests };
}
