/** The shared parts of the small Pods that the operator runs on a given node: sentinels, witnesses and node checks. */
import type { Pod } from "../../../framework/index.ts";
import { sentinelLabel } from "../../../resources/cluster/annotations.ts";
import { helperPodSpec, resourceVariants, withoutSidecar } from "../../../resources/helper-pods/build.ts";
import { pods } from "../../../runtime/kube/resources.ts";
import type { ClusterState } from "../model/state.ts";
import type { Subject } from "../model/steps.ts";
import { busyboxImage } from "./check-dns.ts";
import { securityOf } from "./security.ts";

// A quota may demand both requests and limits.
const resources = { requests: { cpu: "1m", memory: "4Mi" }, limits: { cpu: "200m", memory: "32Mi" } };

export const helperMetadata = (
  { name: cluster, namespace }: ClusterState,
  name: string,
  ownerReferences: Pod["metadata"]["ownerReferences"],
) => ({
  name,
  namespace,
  labels: { [sentinelLabel]: cluster, ...withoutSidecar.labels },
  annotations: withoutSidecar.annotations,
  ownerReferences,
});

/** Adds alternatives with other resource settings, in case a LimitRange refuses the Pod. */
export function helperSubject({ spec }: ClusterState, pod: Pod): Subject {
  const [object, ...alternatives] = resourceVariants(pod, pod.spec?.containers[0]?.name ?? "", spec.pod?.resources);
  return { resource: pods, object, alternatives };
}

/** It runs once, whatever taints the node has, as a member's node may have gained some since the member started. */
export function smallPodSpec(
  state: ClusterState,
  node: string | undefined,
  name: string,
  command: string[],
  image = busyboxImage(state),
) {
  const { pod, container } = securityOf({ ...state, record: {} });
  return helperPodSpec(state, {
    nodeName: node,
    tolerations: [{ operator: "Exists" }],
    priorityClassName: state.spec.pod?.priorityClassName,
    securityContext: pod,
    containers: [{ name, image, command, resources, securityContext: container }],
  });
}
