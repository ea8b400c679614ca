/** The group, version and plural of each built-in kind, and the URL paths that they give. */
import type * as objects from "./objects.ts";
import type { KubeObject } from "./objects.ts";

export interface Resource<T extends KubeObject = KubeObject> {
  group: string;
  version: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  /** Never set: it carries the type of the resource's objects. */
  readonly objectType?: T;
}

export const apiVersionOf = ({ group, version }: Pick<Resource, "group" | "version">) =>
  group ? `${group}/${version}` : version;

/** The name that kubectl and RBAC errors use, such as `leases.coordination.k8s.io`. */
export const nameOf = ({ group, plural }: Resource) => (group ? `${plural}.${group}` : plural);

export function pathOf(resource: Resource, at: { namespace?: string; name?: string } = {}, subresource?: string) {
  const segments = [resource.group ? "apis" : "api", apiVersionOf(resource)];
  if (resource.namespaced && at.namespace) segments.push("namespaces", segment(at.namespace));
  segments.push(resource.plural);
  if (at.name !== undefined) {
    if (resource.namespaced && !at.namespace) throw new Error(`${resource.kind} "${at.name}" needs a namespace`);
    segments.push(segment(at.name));
  }
  if (subresource) segments.push(subresource);
  return `/${segments.join("/")}`;
}

/** Rejects an empty name, which would address the whole collection, and dots, which would address a parent path. */
function segment(name: string): string {
  if (["", ".", ".."].includes(name) || /[/%]/.test(name)) throw new Error(`"${name}" is not a Kubernetes name`);
  return encodeURIComponent(name);
}

const v1 = (group: string, kind: string, plural: string, namespaced = true) => ({
  group,
  version: "v1",
  kind,
  plural,
  namespaced,
});

export const pods: Resource<objects.Pod> = v1("", "Pod", "pods");
export const services: Resource<objects.Service> = v1("", "Service", "services");
export const claims: Resource<objects.Claim> = v1("", "PersistentVolumeClaim", "persistentvolumeclaims");
export const secrets: Resource<objects.Secret> = v1("", "Secret", "secrets");
export const configMaps: Resource<objects.ConfigMap> = v1("", "ConfigMap", "configmaps");
export const nodes: Resource<objects.Node> = v1("", "Node", "nodes", false);
export const namespaces: Resource<objects.Namespace> = v1("", "Namespace", "namespaces", false);
export const endpoints: Resource<objects.Endpoints> = v1("", "Endpoints", "endpoints");
export const events: Resource<objects.KubeEvent> = v1("", "Event", "events");
export const leases: Resource<objects.Lease> = v1("coordination.k8s.io", "Lease", "leases");
export const endpointSlices: Resource<objects.EndpointSlice> = v1(
  "discovery.k8s.io",
  "EndpointSlice",
  "endpointslices",
);
export const podDisruptionBudgets: Resource<objects.PodDisruptionBudget> = v1(
  "policy",
  "PodDisruptionBudget",
  "poddisruptionbudgets",
);
export const customResourceDefinitions: Resource<objects.CustomResourceDefinition> = v1(
  "apiextensions.k8s.io",
  "CustomResourceDefinition",
  "customresourcedefinitions",
  false,
);
