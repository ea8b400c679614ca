/** Opens an object store with credentials from a Secret, or with the operator's cloud identity if that is allowed. */
import { hash, X509Certificate } from "node:crypto";
import { blockOf } from "../../api/storage.ts";
import { type KubeClient, type KubeConfig, type ObjectRef, secrets } from "../../framework/index.ts";
import { loginWith } from "../../runtime/kube/config.ts";
import { type Keys, parseKeys } from "../../snapshots/formats/encryption-keys.ts";
import { MemoryBudget } from "../../snapshots/memory/budget.ts";
import type { LivePoint } from "../../snapshots/replay/restore-point.ts";
import { openVolume, type VolumeServer } from "../../snapshots/transfer/volume-store.ts";
import { readAwsSecret } from "../../stores/credentials/aws.ts";
import { blobEndpoint, readAzureSecret } from "../../stores/credentials/azure.ts";
import { gcsEndpoint, readGcpSecret } from "../../stores/credentials/gcp.ts";
import { ossConfig } from "../../stores/credentials/oss.ts";
import { keysOf } from "../../stores/credentials/secret-files.ts";
import { StorageError } from "../../stores/error.ts";
import { openStore } from "../../stores/open.ts";
import { formatPath, parseEndpoint } from "../../stores/path.ts";
import type { Store, StoreConfig } from "../../stores/store.ts";
import { asTrustAnchor, readPem, writePem } from "../secrets/pem.ts";
import { type IdentityGrant, requireAllowedEndpoint, requireGrant } from "./allow-lists.ts";
import { type Destination, secretFields, secretsOf } from "./destination.ts";

export interface StorageAccess {
  client: KubeClient;
  identityGrants: IdentityGrant[];
  allowedEndpoints?: string[];
  memory: MemoryBudget;
  /** Tells this Kubernetes cluster from others that write to the same store. */
  kubernetesID: string;
  /** Asks a running cluster for its revision, to show that it has written nothing since a time that is asked for. */
  livePoint?: (client: KubeClient, cluster: ObjectRef) => Promise<LivePoint | undefined>;
  /** Starts the Pod that serves a PersistentVolumeClaim, unless it is running. */
  volumeServer?: (client: KubeClient, claim: ObjectRef, signal: AbortSignal) => Promise<VolumeServer>;
  /** Takes the place of the cloud SDKs, in the simulation. */
  openStore?: typeof openStore;
}

export type ReadSecret = (name: string) => Promise<Record<string, Buffer>>;

type CloudDestination = Destination & { type: keyof typeof secretFields };

/** The caller closes the store. */
export async function openDestination(
  access: StorageAccess,
  namespace: string,
  destination: Destination,
  signal: AbortSignal,
): Promise<Store> {
  const open = access.openStore ?? openStore;
  if (destination.type !== "Volume") return open(await storeConfig(access, namespace, destination), signal);
  const { client, volumeServer } = access;
  const name = destination.bucket;
  if (!volumeServer) {
    throw new StorageError(
      "StoreUnreachable",
      "the operator does not know its own image; start it with --operator-image",
    );
  }
  return openVolume(
    name,
    async () => {
      const { host, secret } = await volumeServer(client.withSignal(signal), { namespace, name }, signal);
      return { host, key: (await readSecret(client, namespace, secret))["key"] };
    },
    signal,
  );
}

/** Every endpoint that the operator sends a request to is the `endpoint` of a result of this function. */
export async function storeConfig(
  access: StorageAccess,
  namespace: string,
  destination: CloudDestination,
): Promise<StoreConfig> {
  const read: ReadSecret = (name) => readSecret(access.client, namespace, name);
  const config = await configFromSecrets(destination, read);
  requireAllowedEndpoint(access.allowedEndpoints, config?.endpoint);
  return config ?? ownIdentity(access, namespace, destination);
}

/** Undefined if the destination names no Secret with credentials. */
export async function configFromSecrets(
  destination: CloudDestination,
  read: ReadSecret,
): Promise<StoreConfig | undefined> {
  const { type, block, bucket, endpoint } = destination;
  const names = secretsOf(destination);
  if (!names.credentials) return undefined;

  const origin = `Secret "${names.credentials}"`;
  const files = await read(names.credentials);
  const common = { bucket, origin, ca: names.ca && caCertificatesIn(names.ca, await read(names.ca)) };
  if (type === "OSS") return { ...common, ...ossConfig(origin, files, endpoint) };
  if (type === "GCS") {
    return { type, ...common, credentials: readGcpSecret(origin, files), endpoint: endpoint ?? gcsEndpoint };
  }
  if (type === "ABS") {
    const account = readAzureSecret(origin, files);
    return { type, ...common, credentials: account.credentials, endpoint: endpoint ?? account.endpoint };
  }
  const { credentials, region, ...profile } = readAwsSecret(origin, files);
  return {
    type,
    ...common,
    credentials,
    region,
    endpoint: endpoint ?? (profile.endpoint && parseEndpoint(profile.endpoint)),
    forcePathStyle: block.forcePathStyle || block.ForcePathStyle || profile.pathStyle,
    kmsKeyID: block.kmsKeyID,
  };
}

/** Only the operator's environment sets the endpoint and CAs, so that a spec cannot send its credentials elsewhere. */
function ownIdentity({ identityGrants }: StorageAccess, namespace: string, destination: CloudDestination): StoreConfig {
  const { type, block, bucket } = destination;
  const secretField = `${blockOf[type]}.${secretFields[type]}`;
  if (type === "OSS") throw new StorageError("InvalidSpec", `storage type OSS needs ${secretField}`);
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
  if (type === "GCS") return { type, ...own, endpoint: gcsEndpoint };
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

function caCertificatesIn(name: string, files: Record<string, Buffer>): string {
  const blocks = readPem(files["ca.crt"] ?? Buffer.alloc(0)).blocks.filter(({ label }) => label === "CERTIFICATE");
  if (blocks.length > 0) return String(writePem(blocks.map(({ der }) => asTrustAnchor({ raw: der }))));
  const keys = keysOf(files);
  throw new StorageError("SecretInvalid", `Secret "${name}" has no PEM certificate in key "ca.crt"; it has ${keys}`);
}

/** A namespace's restores have their own share of the memory budget, so that they never wait behind its backups. */
export const restoreShare = ({ memory }: StorageAccess, namespace: string, signal: AbortSignal) =>
  memory.shareOf(`${namespace}/restores`, signal);

/** Reads the keys that `encryption.secret` names. */
export async function readKeys(client: KubeClient, namespace: string, name?: string): Promise<Keys | undefined> {
  if (!name) return undefined;
  return parseKeys(`Secret "${name}"`, await readSecret(client, namespace, name));
}

/** Identifies a Kubernetes cluster without any permission: by the key of the CA that signs its API server's certificate. */
export async function kubernetesIDOf(kubeConfig: KubeConfig): Promise<string> {
  const { ca, server } = await loginWith(kubeConfig);
  const [certificate] = readPem(Buffer.from(String(ca ?? ""))).blocks;
  const key = certificate && new X509Certificate(certificate.der).publicKey.export({ type: "spki", format: "der" });
  return hash("sha256", key ?? server).slice(0, 16);
}
