/** What all Pods other than members have in common, and how they get past the policies of a namespace. */
import type { ClusterSpec } from "../../api/cluster.ts";
import type { ImageDefaults } from "../../api/pod-policy.ts";
import { isForbidden, type KubeClient, type KubeObject, type Pod, type Resource } from "../../framework/index.ts";
import type { AssignedIDs } from "./assigned-ids.ts";

export type PodSpec = NonNullable<Pod["spec"]>;
type Resources = PodSpec["containers"][number]["resources"];

export const operatorProgram = "/usr/local/bin/etcd-operator";

/** A cluster's Pod settings, which its namespace is known to admit, and the operator's defaults for images. */
export interface InheritedSettings {
  spec: Pick<ClusterSpec, "pod">;
  images?: ImageDefaults;
}

/** Combines the cluster's pull secrets with the operator's, because a seed pulls the operator's image too. */
export function pullSecretsOf({ spec, images }: InheritedSettings) {
  const own = spec.pod?.imagePullSecrets?.map(({ name }) => name) ?? [];
  const names = new Set([...own, ...(images?.pullSecrets ?? [])]);
  return names.size > 0 ? [...names].map((name) => ({ name })) : undefined;
}

/**
 * Completes `own` to a Pod that runs once, with no access to the API server. Unless it names its node, it may run
 * wherever the members may.
 */
export function helperPodSpec(inherited: InheritedSettings, own: PodSpec): PodSpec {
  const { affinity, nodeSelector, tolerations, serviceAccountName } = inherited.spec.pod ?? {};
  const placement = { nodeSelector, affinity: affinity?.nodeAffinity && { nodeAffinity: affinity.nodeAffinity } };
  return {
    restartPolicy: "Never",
    terminationGracePeriodSeconds: 1,
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    imagePullSecrets: pullSecretsOf(inherited),
    serviceAccountName,
    tolerations,
    ...(!own.nodeName && placement),
    ...own,
  };
}

export const defaultIDs: AssignedIDs = { user: 1000, group: 1000 };

/** The security context that the restricted Pod Security level asks for. */
export const restrictedPod = ({ user, group }: AssignedIDs = defaultIDs) => ({
  runAsNonRoot: true,
  runAsUser: user,
  runAsGroup: group,
  fsGroup: group,
  // Some 3.4 releases refuse a data directory whose mode the kubelet has widened.
  fsGroupChangePolicy: "OnRootMismatch",
  seccompProfile: { type: "RuntimeDefault" },
});

/** Tells Istio and Linkerd to leave out their sidecar, which would only delay a Pod that uses no network. */
export const withoutSidecar = {
  labels: { "sidecar.istio.io/inject": "false" },
  annotations: { "linkerd.io/inject": "disabled" },
};

const inboundExclusions = ["traffic.sidecar.istio.io/excludeInboundPorts", "config.linkerd.io/skip-inbound-ports"];

/** An init container runs before the mesh's proxy does, so traffic to its port must not be redirected to the proxy. */
export const bypassMesh = (port: number, annotations: Record<string, string> = {}) => ({
  ...annotations,
  ...Object.fromEntries(inboundExclusions.map((key) => [key, [annotations[key], port].filter(Boolean).join(",")])),
});

/**
 * The operator may not read a namespace's LimitRange, so it tries these in order: the Pod as it is, with the
 * namespace's default resources for one container, and with the members' resources.
 */
export function resourceVariants(pod: Pod, container: string, ofMembers: Resources): [Pod, ...Pod[]] {
  const withResources = (resources: Resources): Pod => {
    const containers = pod.spec?.containers.map((each) => (each.name === container ? { ...each, resources } : each));
    return { ...pod, spec: { ...pod.spec, containers: containers ?? [] } };
  };
  return [pod, withResources(undefined), ...(ofMembers ? [withResources(ofMembers)] : [])];
}

/** Creates the first object that the API server admits. If it admits none, throws the last refusal. */
export async function createFirstAdmitted<T extends KubeObject>(
  client: KubeClient,
  resource: Resource<T>,
  [object, next, ...rest]: [T, ...T[]],
): Promise<T> {
  try {
    return await client.create(resource, object);
  } catch (error) {
    if (!next || !isForbidden(error)) throw error;
    return createFirstAdmitted(client, resource, [next, ...rest]);
  }
}
