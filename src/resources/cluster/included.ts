/** Reads what `includeCluster` asks for: the EtcdCluster, and the Secrets that its clients depend on. */
import { createHmac } from "node:crypto";
import { rootPasswordSecret, wantsAuth } from "../../api/auth-policy.ts";
import { type ClusterStatus, readClusterStatus } from "../../api/cluster-status.ts";
import type { ClusterSpec } from "../../api/cluster.ts";
import { group, qualified } from "../../api/kind.ts";
import { ExplainedError, explained } from "../../api/reasons.ts";
import { tlsSecrets } from "../../api/tls-policy.ts";
import { type KubeClient, type KubeObject, type ObjectRef, type Secret, secrets } from "../../framework/index.ts";
import { clusterCopyOf } from "../../snapshots/formats/cluster-copy.ts";
import { currentKey, type Keys } from "../../snapshots/formats/encryption-keys.ts";
import { clusters, specOf } from "../kinds.ts";
import { annotationKeys } from "./annotations.ts";
import { withGrowth } from "./growth.ts";

/** Under `TLS.auto`, the operator issues every other certificate again from the CA. */
export function secretNames(cluster: string, spec: ClusterSpec, { passwordLogin }: ClusterStatus): string[] {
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

/** A digest is shown to people who may not read the Secrets, so it is keyed, or passwords could be guessed from it. */
export const keyedDigest = (contents: unknown, keys: Keys) =>
  createHmac("sha256", currentKey(keys)).update(JSON.stringify(contents)).digest("hex").slice(0, 16);

/** Reads the EtcdCluster and those of its Secrets that exist. `digest` changes when their contents do. `others` may be absent. */
export async function readIncluded(
  client: KubeClient,
  { namespace, name }: ObjectRef,
  keys: Keys,
  others: string[] = [],
) {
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
  for (const secretName of [...secretNames(name, spec.value, status), ...others]) {
    const secret = await client.get(secrets, { namespace, name: secretName });
    if (secret) found.push(withLastingAnnotations(secret));
    else if (!others.includes(secretName)) absent.push(secretName);
  }
  const digest = keyedDigest(
    found.map(({ metadata, data }) => [metadata.name, data]),
    keys,
  );
  // The data of a cluster that has grown would not fit the quota and the volumes that its spec names.
  const grown = status.grownQuota && { spec: withGrowth(spec.value, status.grownQuota, status.defaultQuota) };
  const copy = clusterCopyOf({ cluster: withLastingAnnotations({ ...cluster, ...grown }), secrets: found });
  return { copy, absent, digest };
}
