/** The shared parts of the small Pods that the operator runs on a given node: sentinels, witnesses and node checks. */
import type { Pod } from "../../../framework/index.ts";
import { sentinelLabel } from "../../../resources/cluster/annotations.ts";
import { resourceVariants } from "../../../resources/helper-pods/limit-ranges.ts";
import { withoutSidecar } from "../../../resources/helper-pods/service-mesh.ts";
import { pods } from "../../../runtime/kube/resources.ts";
import type { ClusterState } from "../model/state.ts";
import type { Subject } from "../model/steps.ts";
import { busyboxImage } from "./check-dns.ts";
import { pullSecretsOf } from "./images.ts";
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

export function smallPodSpec(state: ClusterState, node: string | undefined, name: string, command: string[]) {
  const { serviceAccountName, tolerations, priorityClassName } = state.spec.pod ?? {};
  const { pod, container } = securityOf({ ...state, record: {} });
  return {
    imagePullSecrets: pullSecretsOf(state),
    serviceAccountName,
    tolerations,
    priorityClassName,
    nodeName: node,
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    securityContext: pod,
    containers: [{ name, image: busyboxImage(state), command, resources, securityContext: container }],
  } satisfies Pod["spec"];
}
