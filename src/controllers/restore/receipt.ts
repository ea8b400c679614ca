/**
 * A receipt is a ConfigMap that records that a restore has run. It has no owner, so it outlives both the EtcdRestore
 * and the cluster, and a GitOps tool that creates them again does not rewind the data.
 */
import { createHash } from "node:crypto";
import { qualified } from "../../api/kind.ts";
import type { RestoreSpec } from "../../api/restore.ts";
import { blockOf } from "../../api/storage.ts";
import type { ConfigMap } from "../../framework/index.ts";
import type { EtcdRestore } from "../shared/kinds.ts";

/** Its value must be the object's UID, so that a copy kept in Git confirms nothing. */
export const confirmAnnotation = qualified("confirm");

/** Set on a restore that has run, because a tool such as Velero may bring the restore back before its receipt. */
export const ranAnnotation = qualified("ran");

/**
 * An operator from before `spec.keys` ignores that field, and would replace all data. It refuses a restore whose `ran`
 * annotation has this value, whereas this operator accepts the value on a restore of keys.
 */
export const keysOnly = "keys-only";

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
