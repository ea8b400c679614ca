/** Decides which objects this operator manages, by namespace, annotation and label selector. */
import { hash } from "node:crypto";
import { qualified } from "../api/kind.ts";
import type { KubeObject } from "../framework/index.ts";
import { includesNamespace, namesIn } from "../runtime/kube/namespaces.ts";

export interface Scope {
  /** The operator's own namespace, which it manages unless one of the next two is set. */
  namespace: string;
  /** Names and patterns. In each of these namespaces, the operator manages what one installed there would. */
  namespaces?: string[];
  clusterWide: boolean;
  /** A label selector, by which several operators divide the objects among themselves. */
  selector?: string;
}

const annotation = qualified("scope");

/** Whether the operator serves other namespaces than its own, whose tenants must be kept apart. */
export const spansNamespaces = ({ clusterWide, namespaces }: Scope) => clusterWide || namespaces !== undefined;

export const watchedNamespaces = (scope: Scope): { namespace?: string; namespaces?: string[] } =>
  spansNamespaces(scope) ? { namespaces: scope.namespaces } : { namespace: scope.namespace };

export const watchesNamespace = ({ namespace, namespaces = [namespace], clusterWide }: Scope, name = "") =>
  clusterWide || includesNamespace(namespaces, name);

/** The namespaces in which the operator needs a Role. `undefined` stands for a ClusterRole. */
export const roleNamespaces = (scope: Scope) => namesIn(scope.namespaces) ?? [watchedNamespaces(scope).namespace];

/**
 * Selects EtcdClusters, EtcdBackups and EtcdRestores. It does not suit their Pods, which lack the selector's labels.
 */
export const selection = (scope: Scope) => ({ ...watchedNamespaces(scope), labelSelector: scope.selector });

/** Replicas with the same selector share a Lease. Operators with different selectors each have their own. */
export const leaseName = ({ selector }: Scope, name: string) =>
  selector ? `${name}.${hash("sha256", selector).slice(0, 10)}` : name;

export function skipReason(scope: Scope, { metadata }: KubeObject): string | undefined {
  const value = metadata.annotations?.[annotation];
  if (value === (scope.clusterWide ? "clusterwide" : undefined)) return undefined;
  if (value === undefined) {
    return `this operator is cluster-wide; add the annotation ${annotation}: clusterwide, or run an operator in this namespace`;
  }
  return value === "clusterwide"
    ? `the annotation ${annotation} asks for a cluster-wide operator; run one, or remove the annotation`
    : `no operator manages ${annotation}: ${JSON.stringify(value)}; set it to clusterwide, or remove it`;
}
