/** Decides which objects this operator manages, by namespace, annotation and label selector. */
import { hash } from "node:crypto";
import { qualified } from "../api/kind.ts";
import type { KubeObject } from "../framework/index.ts";

export interface Scope {
  namespace: string;
  clusterWide: boolean;
  /** A label selector, by which several operators divide the objects among themselves. */
  selector?: string;
}

const annotation = qualified("scope");

export const watchedNamespace = (scope: Scope) => (scope.clusterWide ? undefined : scope.namespace);

/**
 * Selects EtcdClusters, EtcdBackups and EtcdRestores. It does not suit their Pods, which lack the selector's labels.
 */
export const selection = (scope: Scope) => ({ namespace: watchedNamespace(scope), labelSelector: scope.selector });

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
