/** Stores what `includeCluster` asks for: the EtcdCluster, and the Secrets that its clients depend on. */
import { rootPasswordSecret, wantsAuth } from "../../../api/auth-policy.ts";
import type { ClusterSpec } from "../../../api/cluster.ts";
import { group, qualified } from "../../../api/kind.ts";
import { tlsSecrets } from "../../../api/tls-policy.ts";
import { type KubeObject, secrets } from "../../../framework/index.ts";
import { encodeClusterCopy } from "../../../snapshots/formats/cluster-copy.ts";
import { clusterCopyName } from "../../../snapshots/formats/names.ts";
import { StorageError } from "../../../stores/error.ts";
import { putOrKeep, type Store } from "../../../stores/store.ts";
import { annotationKeys } from "../../cluster/model/annotations.ts";
import { clusters, specOf } from "../../shared/kinds.ts";
import type { BackupContext, Packaging } from "../access/store.ts";
import { BackupError } from "../model/error.ts";

/** Under `TLS.auto`, the operator issues every other certificate again from the CA. */
function secretNames(cluster: string, spec: ClusterSpec): string[] {
  const { ca, ...certificates } = tlsSecrets(cluster, spec.TLS);
  const users = spec.auth?.users?.map(({ passwordSecret }) => passwordSecret) ?? [];
  const passwords = wantsAuth(spec) ? [rootPasswordSecret(cluster, spec.auth), ...users] : [];
  return [...new Set([...(ca ? [ca] : Object.values(certificates)), ...passwords])].filter(Boolean);
}

/** The operator's other annotations describe the old members, and kubectl's would repeat a Secret's contents. */
function withLastingAnnotations<T extends KubeObject>(object: T): T {
  const lasting: string[] = [qualified("scope"), annotationKeys.issued];
  const annotations = Object.entries(object.metadata.annotations ?? {}).filter(
    ([key]) => lasting.includes(key) || ![group, "kubectl.kubernetes.io"].includes(key.split("/")[0] ?? ""),
  );
  return { ...object, metadata: { ...object.metadata, annotations: Object.fromEntries(annotations) } };
}

export async function saveClusterCopy(
  { access: { client }, namespace, config: { source }, keys, pack }: BackupContext & Packaging,
  store: Store,
  snapshot: string,
): Promise<void> {
  // The spec may have been edited since the snapshot was stored.
  if (!keys || !pack || !("cluster" in source)) return;
  const cluster = await client.get(clusters, { namespace, name: source.cluster });
  const spec = cluster && specOf(cluster);
  if (!cluster || !spec?.ok) {
    throw new BackupError(
      "ClusterNotReady",
      `EtcdCluster "${source.cluster}" is gone or invalid, so it cannot be included`,
    );
  }
  const found = [];
  for (const name of secretNames(source.cluster, spec.value)) {
    const secret = await client.get(secrets, { namespace, name });
    if (!secret) throw new StorageError("SecretMissing", `includeCluster needs Secret "${name}", which does not exist`);
    found.push(withLastingAnnotations(secret));
  }
  const copy = await encodeClusterCopy({ cluster: withLastingAnnotations(cluster), secrets: found }, pack);
  await putOrKeep(store, clusterCopyName(snapshot), copy);
}
