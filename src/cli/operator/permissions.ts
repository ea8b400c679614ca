/** Checks at startup that RBAC grants what each controller needs. */
import { backupKind } from "../../api/backup.ts";
import { restoreKind } from "../../api/restore.ts";
import * as kube from "../../framework/index.ts";
import { clusters, networkPolicies, users } from "../../resources/kinds.ts";
import { roleNamespaces, type Scope } from "../../resources/scope.ts";
import type { ControllerName } from "./flags.ts";

const read = ["get", "list", "watch"];

const reconciles = (resource: kube.Resource) => [
  { resource, verbs: [...read, "patch"] },
  { resource, subresource: "status", verbs: ["update"] },
];

const needs: Record<ControllerName, kube.Permission[]> = {
  cluster: [
    ...reconciles(clusters),
    ...[kube.pods, kube.services, kube.claims, kube.podDisruptionBudgets].map((resource) => ({
      resource,
      verbs: [...read, "create", "patch", "delete"],
    })),
    { resource: kube.pods, subresource: "status", verbs: ["patch"] },
    { resource: kube.pods, subresource: "ephemeralcontainers", verbs: ["patch"] },
    { resource: kube.secrets, verbs: ["create", "delete"] },
    { resource: kube.endpointSlices, verbs: ["list", "watch"] },
  ],
  backup: [
    ...reconciles(backupKind),
    { resource: clusters, verbs: read },
    ...[kube.services, kube.pods].map((resource) => ({ resource, verbs: ["get", "list"] })),
  ],
  restore: [
    ...reconciles(restoreKind),
    ...reconciles(clusters),
    { resource: kube.configMaps, verbs: ["get", "create", "delete"] },
  ],
};

const shared: kube.Permission[] = [
  { resource: kube.secrets, verbs: ["get"] },
  { resource: kube.endpoints, verbs: ["get"] },
  { resource: kube.events, verbs: ["create", "patch"] },
];

/**
 * Returns what is missing in the first namespace, unless some namespace lacks nothing. A listed namespace may have been
 * deleted with its Role, which must not stop the operator in the others. Its watches warn of it.
 */
async function missingInScope(client: kube.KubeClient, scope: Scope, permissions: kube.Permission[]) {
  let first: string[] | undefined;
  for (const namespace of roleNamespaces(scope)) {
    const missing = await kube.missingPermissions(
      client,
      permissions.map((permission) => ({ ...permission, namespace })),
    );
    if (missing.length === 0) return [];
    first ??= missing;
  }
  return first ?? [];
}

export async function requirePermissions(client: kube.KubeClient, scope: Scope, controllers: ControllerName[]) {
  const needed = [...shared, ...controllers.flatMap((name) => needs[name])];
  const lease = { resource: kube.leases, verbs: [...read, "create", "update"], namespace: scope.namespace };
  const missing = new Set([
    ...(await missingInScope(client, scope, needed)),
    ...(await kube.missingPermissions(client, [lease])),
  ]);
  if (missing.size > 0)
    throw new Error(`RBAC does not allow the operator to: ${[...missing].join("; ")}. The chart's role grants these`);
}

const userNeeds: kube.Permission[] = [
  { resource: users, verbs: ["list", "watch"] },
  { resource: users, subresource: "status", verbs: ["update"] },
];

export const mayManageUsers = async (client: kube.KubeClient, scope: Scope) =>
  (await missingInScope(client, scope, userNeeds)).length === 0;

/** A role for the backup controller alone need not allow this. */
export const mayDeleteFinishedPods = async (client: kube.KubeClient, scope: Scope) =>
  (await missingInScope(client, scope, [{ resource: kube.pods, verbs: ["watch", "delete"] }])).length === 0;

const featureNeeds: [ControllerName, feature: string, kube.Permission[]][] = [
  ["cluster", "TLS.auto and auth", [{ resource: kube.secrets, verbs: ["patch"] }]],
  ["cluster", "EtcdUsers", userNeeds],
  ["cluster", "networkPolicy", [{ resource: networkPolicies, verbs: ["get", "list", "create", "patch", "delete"] }]],
  ["restore", "keys", [kube.pods, kube.secrets].map((resource) => ({ resource, verbs: ["create", "delete"] }))],
  ["backup", "verify", [kube.pods, kube.secrets].map((resource) => ({ resource, verbs: ["create", "delete"] }))],
];

/** Returns a warning for each optional feature that RBAC does not allow. A role may leave these out on purpose. */
export async function featuresDenied(client: kube.KubeClient, scope: Scope, controllers: ControllerName[]) {
  const warnings = featureNeeds.map(async ([controller, feature, wanted]) => {
    const missing = controllers.includes(controller) ? await missingInScope(client, scope, wanted) : [];
    return missing.length > 0 ? `${feature} will fail: RBAC does not allow the operator to ${missing.join("; ")}` : [];
  });
  return (await Promise.all(warnings)).flat();
}

export const isAllowed = async (client: kube.KubeClient, resource: kube.Resource, verbs: string[]) =>
  (await kube.missingPermissions(client, [{ resource, verbs }])).length === 0;
