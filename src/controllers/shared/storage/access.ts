/** Opens an object store with credentials from a Secret, or with the operator's cloud identity if that is allowed. */
import { type KubeClient, secrets } from "../../../framework/index.ts";
import type { ObjectRef } from "../../../runtime/kube/objects.ts";
import { MemoryBudget } from "../../../snapshots/memory/budget.ts";
import type { LivePoint } from "../../../snapshots/replay/restore-point.ts";
import { readAwsSecret } from "../../../stores/aws-secret.ts";
import { blobEndpoint, readAzureSecret } from "../../../stores/azure-secret.ts";
import { StorageError } from "../../../stores/error.ts";
import { openStore } from "../../../stores/open.ts";
import { formatPath, parseEndpoint } from "../../../stores/path.ts";
import type { Store, StoreConfig } from "../../../stores/store.ts";
import { asTrustAnchor, readPem, writePem } from "../pem.ts";
import { requireAllowedEndpoint } from "./allowed-endpoints.ts";
import { type IdentityGrant, requireGrant } from "./cloud-identity.ts";
import type { Destination } from "./destination.ts";

export interface StorageAccess {
  client: KubeClient;
  identityGrants: IdentityGrant[];
  allowedEndpoints?: string[];
  memory: MemoryBudget;
  /** Tells this Kubernetes cluster from others that write to the same store. */
  kubernetesID: string;
  /** Asks a running cluster for its revision, to show that it has written nothing since a time that is asked for. */
  livePoint?: (client: KubeClient, cluster: ObjectRef, signal: AbortSignal) => Promise<LivePoint | undefined>;
}

/** The caller closes the store. */
export async function openDestination(
  access: StorageAccess,
  namespace: string,
  destination: Destination,
  signal: AbortSignal,
): Promise<Store> {
  return openStore(await storeConfig(access, namespace, destination), signal);
}

export async function storeConfig(
  access: StorageAccess,
  namespace: string,
  destination: Destination,
): Promise<StoreConfig> {
  const config = await readStoreConfig(access, namespace, destination);
  if (config.credentials !== "identity") requireAllowedEndpoint(access.allowedEndpoints, config.endpoint);
  return config;
}

async function readStoreConfig(
  access: StorageAccess,
  namespace: string,
  destination: Destination,
): Promise<StoreConfig> {
  const { type, block, bucket, endpoint } = destination;
  const secretName = type === "S3" ? block.awsSecret : block.absSecret;
  if (!secretName) return ownIdentity(access, namespace, destination);

  const origin = `Secret "${secretName}"`;
  const files = await readSecret(access.client, namespace, secretName);
  const ca = block.caSecret ? await readCaCertificates(access.client, namespace, block.caSecret) : undefined;
  if (type === "ABS") {
    const account = readAzureSecret(origin, files);
    return { type, bucket, origin, ca, credentials: account.credentials, endpoint: endpoint ?? account.endpoint };
  }
  const { credentials, region, ...profile } = readAwsSecret(origin, files);
  return {
    type,
    bucket,
    origin,
    ca,
    credentials,
    region,
    endpoint: endpoint ?? (profile.endpoint && parseEndpoint(profile.endpoint)),
    forcePathStyle: block.forcePathStyle || block.ForcePathStyle || profile.pathStyle,
    kmsKeyID: block.kmsKeyID,
  };
}

/** Only the operator's environment sets the endpoint and CAs, so that a spec cannot send its credentials elsewhere. */
function ownIdentity({ identityGrants }: StorageAccess, namespace: string, destination: Destination): StoreConfig {
  const { type, block, bucket } = destination;
  const secretField = type === "S3" ? "s3.awsSecret" : "abs.absSecret";
  if (destination.endpoint || block.caSecret) {
    const problem = "the operator's own identity is never used with an endpoint or caSecret from a spec";
    throw new StorageError("IdentityNotAllowed", `${problem}; set ${secretField}`);
  }
  requireGrant(identityGrants, namespace, formatPath(destination), secretField);

  const own = { bucket, origin: "the operator's own identity", credentials: "identity" } as const;
  if (type === "S3") {
    return {
      type,
      ...own,
      forcePathStyle: Boolean(block.forcePathStyle || block.ForcePathStyle),
      kmsKeyID: block.kmsKeyID,
    };
  }
  const { AZURE_STORAGE_ACCOUNT: account, AZURE_STORAGE_SERVICE_ENDPOINT: endpoint } = process.env;
  if (endpoint) return { type, ...own, endpoint: parseEndpoint(endpoint) };
  if (account) return { type, ...own, endpoint: blobEndpoint(account) };
  throw new StorageError(
    "IdentityNotAllowed",
    `set ${secretField}, or AZURE_STORAGE_ACCOUNT in the operator's environment`,
  );
}

export async function readSecret(client: KubeClient, namespace: string, name: string): Promise<Record<string, Buffer>> {
  const secret = await client.get(secrets, { namespace, name });
  if (!secret) throw new StorageError("SecretMissing", `Secret "${name}" does not exist in namespace ${namespace}`);
  return Object.fromEntries(
    Object.entries(secret.data ?? {}).map(([key, value]) => [key, Buffer.from(value, "base64")]),
  );
}

async function readCaCertificates(client: KubeClient, namespace: string, name: string): Promise<string> {
  const files = await readSecret(client, namespace, name);
  const blocks = readPem(files["ca.crt"] ?? Buffer.alloc(0)).blocks.filter(({ label }) => label === "CERTIFICATE");
  if (blocks.length > 0) return String(writePem(blocks.map(({ der }) => asTrustAnchor({ raw: der }))));
  const keys = Object.keys(files).join(", ") || "none";
  throw new StorageError("SecretInvalid", `Secret "${name}" has no PEM certificate in key "ca.crt"; it has ${keys}`);
}

/** A namespace's restores have their own share of the memory budget, so that they never wait behind its backups. */
export const restoreShare = ({ memory }: StorageAccess, namespace: string, signal: AbortSignal) =>
  memory.shareOf(`${namespace}/restores`, signal);
