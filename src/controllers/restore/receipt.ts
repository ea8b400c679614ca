/**
 * A receipt is a ConfigMap that records that a restore has run. It has no owner, so it outlives both the EtcdRestore
 * and the cluster, and a GitOps tool that creates them again does not rewind the data.
 */
import { createHash } from "node:crypto";
import { qualified } from "../../api/kind.ts";
import type { RestoreSpec } from "../../api/restore.ts";
import { blockOf } from "../../api/storage.ts";
import type { ConfigMap } from "../../framework/index.ts";
import type { EtcdRestore } from "../../resources/kinds.ts";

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
