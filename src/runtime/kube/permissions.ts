/** Asks the API server what this identity may do, so that missing RBAC is named at start. */
import type { KubeClient } from "./client.ts";
import type { KubeObject } from "./objects.ts";
import { nameOf, type Resource } from "./resources.ts";

export interface Permission {
  resource: Resource;
  subresource?: string;
  verbs: readonly string[];
  /** Every namespace when left out. */
  namespace?: string;
}

const accessReviews: Resource<KubeObject & { spec: object; status?: { allowed: boolean } }> = {
  group: "authorization.k8s.io",
  version: "v1",
  kind: "SelfSubjectAccessReview",
  plural: "selfsubjectaccessreviews",
  namespaced: false,
};

/** One line for each resource that lacks a verb, such as `list, watch pods in namespace "db"`. */
export async function missingPermissions(client: KubeClient, needed: readonly Permission[]): Promise<string[]> {
  const missing: string[] = [];
  for (const permission of needed) {
    const { resource, subresource, verbs, namespace } = permission;
    const allowed = await Promise.all(verbs.map((verb) => isAllowed(client, permission, verb)));
    const denied = verbs.filter((_, index) => !allowed[index]);
    const what = nameOf(resource) + (subresource ? `/${subresource}` : "");
    const where = resource.namespaced && namespace ? `in namespace "${namespace}"` : "cluster-wide";
    if (denied.length > 0) missing.push(`${denied.join(", ")} ${what} ${where}`);
  }
  return missing;
}

async function isAllowed(client: KubeClient, { resource, subresource, namespace }: Permission, verb: string) {
  const resourceAttributes = {
    verb,
    group: resource.group,
    resource: resource.plural,
    subresource,
    namespace: resource.namespaced ? namespace : undefined,
  };
  const review = await client.create(accessReviews, { metadata: { name: "" }, spec: { resourceAttributes } });
  return review.status?.allowed ?? false;
}
