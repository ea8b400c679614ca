/** Stores what `includeCluster` asks for: the EtcdCluster, and the Secrets that its clients depend on. */
import { createHmac } from "node:crypto";
import { rootPasswordSecret, wantsAuth } from "../../../api/auth-policy.ts";
import { type ClusterStatus, readClusterStatus } from "../../../api/cluster-status.ts";
import type { ClusterSpec } from "../../../api/cluster.ts";
import { group, qualified } from "../../../api/kind.ts";
import { ExplainedError, explained, type Explanation } from "../../../api/reasons.ts";
import { tlsSecrets } from "../../../api/tls-policy.ts";
import { type KubeObject, type Secret, secrets } from "../../../framework/index.ts";
import { annotationKeys } from "../../../resources/cluster/annotations.ts";
import { withGrowth } from "../../../resources/cluster/growth.ts";
import { clusters, specOf } from "../../../resources/kinds.ts";
import { encodeClusterCopy } from "../../../snapshots/formats/cluster-copy.ts";
import { currentKey, type Keys } from "../../../snapshots/formats/encryption-keys.ts";
import type { BackupContext, Packaging } from "../access/store.ts";
import { faultOf } from "../model/reports.ts";

/** Under `TLS.auto`, the operator issues every other certificate again from the CA. */
function secretNames(cluster: string, spec: ClusterSpec, { passwordLogin }: ClusterStatus): string[] {
  const { ca, ...certificates } = tlsSecrets(cluster, spec.TLS);
  const users = spec.auth?.users?.map(({ passwordSecret }) => passwordSecret) ?? [];
  // An imported cluster can have authentication on without `spec.auth`.
  const root = wantsAuth(spec) || passwordLogin ? [rootPasswordSecret(cluster, spec.auth)] : [];
  const passwords = [...root, ...(wantsAuth(spec) ? users : [])];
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

/** Reads the EtcdCluster and those of its Secrets that exist. `digest` changes when their contents do. */
export async function readIncluded({ access: { client }, namespace }: BackupContext, name: string, keys: Keys) {
  const cluster = await client.get(clusters, { namespace, name });
  const spec = cluster && specOf(cluster);
  const status = readClusterStatus(cluster?.status);
  if (!cluster || !spec?.ok || !status.clusterID)
    throw new ExplainedError(
      "ClusterNotReady",
      `EtcdCluster "${name}" is gone, invalid or new, so it cannot be included`,
    );
  // A cluster that is created from this spec would have nothing to keep those protections from.
  if (status.leftOut?.length) {
    const problem = `EtcdCluster "${name}" is not included while its spec leaves out ${status.leftOut.join(", ")}`;
    throw new ExplainedError("ProtectionLeftOut", explained("ProtectionLeftOut", problem).message);
  }
  const [found, absent] = [[], []] as [Secret[], string[]];
  for (const secretName of secretNames(name, spec.value, status)) {
    const secret = await client.get(secrets, { namespace, name: secretName });
    if (secret) found.push(withLastingAnnotations(secret));
    else absent.push(secretName);
  }
  // The digest goes into the status, so it is keyed, or passwords could be guessed from it.
  const contents = JSON.stringify(found.map(({ metadata, data }) => [metadata.name, data]));
  const digest = createHmac("sha256", currentKey(keys)).update(contents).digest("hex").slice(0, 16);
  // The data of a cluster that has grown would not fit the quota and the volumes that its spec names.
  const grown = status.grownQuota && { spec: withGrowth(spec.value, status.grownQuota, status.defaultQuota) };
  return { objects: { cluster: withLastingAnnotations({ ...cluster, ...grown }), secrets: found }, absent, digest };
}

export interface PreparedCopy {
  bytes?: Buffer;
  digest?: string;
  /** Why the copy is incomplete, or why there is none. */
  fault?: Explanation;
}

/** It never throws, because the snapshot matters more than the copy. */
export async function prepareClusterCopy(context: BackupContext & Packaging): Promise<PreparedCopy | undefined> {
  const { config, keys, pack } = context;
  if (!config.includeCluster || !keys || !pack) return undefined;
  try {
    const { objects, absent, digest } = await readIncluded(context, config.includeCluster, keys);
    const message = `the copy of the cluster lacks Secrets that do not exist; create ${absent.join(", ")}`;
    const fault = absent.length > 0 ? { reason: "SecretMissing" as const, message } : undefined;
    return { bytes: await encodeClusterCopy(objects, pack), digest, fault };
  } catch (error) {
    return { fault: faultOf(error) };
  }
}
