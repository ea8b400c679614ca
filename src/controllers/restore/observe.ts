/**
 * Reads what a restore depends on from the API server. A stale cache could make it run twice, and restores are rare.
 */
import { createHash } from "node:crypto";
import { readClusterStatus } from "../../api/cluster-status.ts";
import { parseSpec, qualified } from "../../api/kind.ts";
import { type RestoreSpec, restoreSpec } from "../../api/restore.ts";
import { blockOf } from "../../api/storage.ts";
import { type ConfigMap, configMaps, type KubeClient } from "../../framework/index.ts";
import { clusters, type EtcdRestore, specOf } from "../../resources/kinds.ts";
import { type Scope, skipReason } from "../../resources/scope.ts";
import type { Observation } from "./plan.ts";

export async function observe(
  client: KubeClient,
  scope: Scope,
  restore: EtcdRestore,
  now: number,
): Promise<Observation> {
  const spec = parseSpec(restoreSpec, restore.spec);
  // Once a rebuild has been requested, keep following that cluster even if the spec is edited.
  const name = restore.status?.cluster ?? (spec.ok ? spec.value.etcdCluster.name : undefined);
  const object = name ? await client.get(clusters, { namespace: restore.metadata.namespace, name }) : undefined;
  return {
    restore,
    spec,
    cluster: object && {
      object,
      spec: specOf(object),
      status: readClusterStatus(object.status),
      unmanaged: skipReason(scope, object),
    },
    receipt: spec.ok ? await client.get(configMaps, receiptFor(restore, spec.value).metadata) : undefined,
    now,
  };
}

/**
 * A receipt is a ConfigMap that records that a restore has run. It has no owner, so it outlives both the EtcdRestore
 * and the cluster, and a GitOps tool that creates them again does not rewind the data.
 */
export function receiptFor({ metadata }: EtcdRestore, spec: RestoreSpec): ConfigMap {
  const source = spec.etcdBackup
    ? `EtcdBackup ${spec.etcdBackup.name}`
    : spec[blockOf[spec.backupStorageType ?? "S3"]]?.path;
  const data = { restore: metadata.name, source: source ?? "", cluster: spec.etcdCluster.name };
  const hash = createHash("sha256").update(JSON.stringify(data)).digest("hex").slice(0, 20);
  return {
    metadata: {
      name: `etcd-restore-${hash}`,
      namespace: metadata.namespace,
      labels: { [qualified("receipt")]: "restore" },
    },
    data: { ...data, uid: metadata.uid ?? "" },
  };
}
