/** Decides which objects this operator manages, by namespace, annotation and label selector. */
import { hash } from "node:crypto";
import * as z from "zod";
import { parseJson, qualified } from "../api/kind.ts";
import type { KubeObject, Resource } from "../framework/index.ts";
import { includesNamespace, namesIn } from "../runtime/kube/namespaces.ts";

export interface Scope {
  /** The operator's own namespace, which it manages unless one of the next two is set. */
  namespace: string;
  /** Names and patterns. In each of these namespaces, the operator manages what one installed there would. */
  namespaces?: string[];
  clusterWide: boolean;
  /** A label selector, by which several operators divide the objects among themselves. */
  selector?: string;
  /** A process that runs other controllers may be set up differently, so it is no replica of this one. */
  controllers?: string[];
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

const leaseOfKind: Record<string, string> = {
  EtcdBackup: "etcd-backup-operator",
  EtcdRestore: "etcd-restore-operator",
};

/** Each kind's controller has its own Lease. Operators with different selectors each have their own too. */
export function leaseName({ selector }: Pick<Scope, "selector">, { kind }: Pick<Resource, "kind">): string {
  const name = leaseOfKind[kind] ?? "etcd-operator";
  return selector ? `${name}.${hash("sha256", selector).slice(0, 10)}` : name;
}

/** The scope as the Lease records it. Replicas share the Lease only if this text is the same. */
export const scopeInLease = ({ clusterWide, namespaces, selector, controllers }: Scope) =>
  JSON.stringify({ clusterWide, namespaces: namespaces?.toSorted(), selector: selector || undefined, controllers });

const recordedScope = z.object({
  clusterWide: z.boolean(),
  namespaces: z.array(z.string()).optional(),
  selector: z.string().optional(),
});

export const readScopeInLease = (text: string | undefined) => parseJson(recordedScope, text);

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
