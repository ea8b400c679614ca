/**
 * Reads what a restore depends on from the API server. A stale cache could make it run twice, and restores are rare.
 */
import { readClusterStatus } from "../../api/cluster-status.ts";
import { parseSpec } from "../../api/kind.ts";
import { restoreSpec } from "../../api/restore.ts";
import { configMaps, type KubeClient } from "../../framework/index.ts";
import { clusters, type EtcdRestore, specOf } from "../../resources/kinds.ts";
import { type Scope, skipReason } from "../../resources/scope.ts";
import type { Observation } from "./plan.ts";
import { receiptFor } from "./receipt.ts";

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
