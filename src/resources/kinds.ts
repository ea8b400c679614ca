/** The resources that the controllers read and write, with their types. A spec is `unknown` until it is parsed. */
import type { V1NetworkPolicySpec } from "@kubernetes/client-node";
import { backupKind, type BackupStatus } from "../api/backup.ts";
import { clusterKind, type ClusterSpec, clusterSpec, nameProblem } from "../api/cluster.ts";
import { type Parsed, parseSpec } from "../api/kind.ts";
import { restoreKind, type RestoreStatus } from "../api/restore.ts";
import { userKind, type UserStatus } from "../api/user.ts";
import type { KubeObject, Resource } from "../framework/index.ts";

export interface EtcdCluster extends KubeObject {
  spec?: unknown;
  status?: unknown;
}

export const clusters: Resource<EtcdCluster> = clusterKind;

export interface EtcdBackup extends KubeObject {
  spec?: unknown;
  status?: BackupStatus;
}

export const backups: Resource<EtcdBackup> = backupKind;

export interface EtcdRestore extends KubeObject {
  spec?: unknown;
  status?: RestoreStatus;
}

export const restores: Resource<EtcdRestore> = restoreKind;

export interface EtcdUser extends KubeObject {
  spec?: unknown;
  status?: UserStatus;
}

export const users: Resource<EtcdUser> = userKind;

export type NetworkPolicy = KubeObject & { spec?: Partial<V1NetworkPolicySpec> };

export const networkPolicies: Resource<NetworkPolicy> = {
  group: "networking.k8s.io",
  version: "v1",
  kind: "NetworkPolicy",
  plural: "networkpolicies",
  namespaced: true,
};

export function specOf({ metadata, spec }: EtcdCluster): Parsed<ClusterSpec> {
  const problem = nameProblem(metadata.name);
  return problem ? { ok: false, problem } : parseSpec(clusterSpec, spec);
}
