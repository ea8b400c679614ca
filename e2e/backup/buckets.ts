// A new bucket in MinIO or Azurite for one test. It uses the vendors' clients and none of the operator's code.
import { randomBytes } from "node:crypto";
import { paginateListObjectsV2, S3 } from "@aws-sdk/client-s3";
import { ContainerClient, ContainerSASPermissions, StorageSharedKeyCredential } from "@azure/storage-blob";
import { minioAccount } from "../lab/stores.ts";
import type { Objects } from "../support/objects.ts";
import { azurite, minio } from "../support/stores.ts";

export type Bucket = Awaited<ReturnType<typeof s3Bucket | typeof azureBucket>>;

const freshName = () => `backups-${randomBytes(4).toString("hex")}`;

/** Creates a bucket, and a Secret of the same name with its credentials. */
export async function s3Bucket(
  namespace: Objects,
  { server, objectLock }: { server?: Awaited<ReturnType<typeof minio>>; objectLock?: boolean } = {},
) {
  const { endpoint, localEndpoint, region, accessKeyId, secretAccessKey, secret } = server ?? (await minio());
  const credentials = { accessKeyId, secretAccessKey };
  const client = new S3({
    endpoint: localEndpoint,
    region,
    credentials,
    forcePathStyle: true,
    defaultsMode: "standard",
    requestChecksumCalculation: "WHEN_REQUIRED",
  });
  const Bucket = freshName();
  await client.createBucket({ Bucket, ObjectLockEnabledForBucket: objectLock });
  if (objectLock) {
    const Rule = { DefaultRetention: { Mode: "COMPLIANCE", Days: 1 } } as const;
    await client.putObjectLockConfiguration({
      Bucket,
      ObjectLockConfiguration: { ObjectLockEnabled: "Enabled", Rule },
    });
  }
  await namespace.applySecret(Bucket, secret);
  return {
    name: Bucket,
    endpoint,
    secret,
    storage: (key: string, block: object = {}) => ({
      storageType: "S3",
      s3: { path: `${Bucket}/${key}`, awsSecret: Bucket, endpoint, forcePathStyle: true, ...block },
    }),
    async keys(Prefix = "") {
      const pages = await Array.fromAsync(paginateListObjectsV2({ client }, { Bucket, Prefix }));
      return pages.flatMap(({ Contents = [] }) => Contents.map(({ Key }) => Key!));
    },
    firstKey: async (Prefix: string) => (await client.listObjectsV2({ Bucket, Prefix, MaxKeys: 1 })).Contents?.[0]?.Key,
    read: async (Key: string) =>
      Buffer.from(await (await client.getObject({ Bucket, Key })).Body!.transformToByteArray()),
    write: (Key: string, Body: Buffer | string, Metadata?: Record<string, string>): Promise<unknown> =>
      client.putObject({ Bucket, Key, Body, Metadata }),
    remove: (Key: string): Promise<unknown> => client.deleteObject({ Bucket, Key }),
    metadata: async (Key: string) => (await client.headObject({ Bucket, Key })).Metadata,
    head: (Key: string) => client.headObject({ Bucket, Key }),
    unfinished: async (Prefix: string) => (await client.listMultipartUploads({ Bucket, Prefix })).Uploads?.length ?? 0,
  };
}

export async function azureBucket(namespace: Objects) {
  const { endpoint, localEndpoint, account, key, secret } = await azurite();
  const name = freshName();
  const container = new ContainerClient(`${localEndpoint}/${name}`, new StorageSharedKeyCredential(account, key));
  await container.create();
  await namespace.applySecret(name, secret);
  return {
    name,
    endpoint,
    secret,
    storage: (blob: string, block: object = {}) => ({
      storageType: "ABS",
      abs: { path: `${name}/${blob}`, absSecret: name, endpoint, ...block },
    }),
    keys: (prefix = "") => Array.fromAsync(container.listBlobsFlat({ prefix }), (blob) => blob.name),
    async firstKey(prefix: string): Promise<string | undefined> {
      const pages = container.listBlobsFlat({ prefix }).byPage({ maxPageSize: 1 });
      for await (const { segment } of pages) return segment.blobItems[0]?.name;
      return undefined;
    },
    read: (blob: string) => container.getBlobClient(blob).downloadToBuffer(),
    write: (blob: string, body: Buffer | string): Promise<unknown> =>
      container.getBlockBlobClient(blob).upload(body, body.length),
    remove: (blob: string): Promise<unknown> => container.deleteBlob(blob),
    metadata: async (blob: string) => (await container.getBlobClient(blob).getProperties()).metadata,
    async sas(permissions: string) {
      const expiresOn = new Date(Date.now() + 3_600_000);
      return new URL(
        await container.generateSasUrl({ permissions: ContainerSASPermissions.parse(permissions), expiresOn }),
      ).search;
    },
  };
}

export const stores = [
  { store: "S3", newBucket: s3Bucket },
  { store: "Azure", newBucket: azureBucket },
];

/** MinIO's credentials, as the CoreOS operator took those of OSS. */
export const ossSecret = { accessKeyID: minioAccount.accessKeyId, accessKeySecret: minioAccount.secretAccessKey };
