/** What every object store offers: one bucket, whose objects appear whole or not at all. */
import { ignoring } from "./error.ts";

export interface Listed {
  key: string;
  size: number;
  modified: number;
}

/** Keys are lower-case letters only, which every store and every proxy on the way keeps. */
export type Metadata = Record<string, string>;

export interface Stored extends Listed {
  metadata: Metadata;
}

export interface PutOptions {
  metadata: Metadata;
  overwrite: boolean;
  /** An S3 storage class or an Azure access tier. By default, the bucket's. */
  storageClass?: string;
}

/** Failures of the store are thrown as `StorageError`. Every call stops when the signal it was opened with aborts. */
export interface Store {
  /** Commits the object only once `body` has ended without an error. A Buffer goes in one request. */
  put(key: string, body: AsyncIterable<Buffer> | Buffer, options: PutOptions): Promise<void>;
  get(key: string): AsyncIterable<Buffer>;
  stat(key: string): Promise<Stored | undefined>;
  /** Fetched `pageSize` at a time. Most stores list in the order of the keys, but not all do. */
  list(prefix: string, pageSize?: number): AsyncIterable<Listed>;
  /** What follows `prefix` up to the next slash, once for each such name. */
  folders(prefix: string): AsyncIterable<string>;
  /** An object that is already gone counts as removed. */
  remove(key: string): Promise<void>;
  /** Frees what a killed `put` left behind, which is invisible but billed. */
  discardUnfinished(key: string): Promise<void>;
  /** Only for a store whose backups create their bucket. */
  createBucket?(): Promise<void>;
  close(): void;
}

/** What it takes to read a continuous backup's changes. */
export type ReadableStore = Pick<Store, "get" | "list" | "folders">;

interface Bucket {
  bucket: string;
  /** Absent for the cloud provider's default endpoint. */
  endpoint?: string;
  /** PEM CA certificates to trust instead of the public ones. */
  ca?: string;
  /** Where the credentials came from, for messages: `Secret "aws"`. */
  origin: string;
}

export interface S3Keys {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

export interface S3Config extends Bucket {
  type: "S3";
  credentials: S3Keys | "identity";
  region?: string;
  forcePathStyle: boolean;
  /** Makes the store encrypt each object with this KMS key. */
  kmsKeyID?: string;
  createsBucket?: boolean;
  /** The endpoint is a domain of the bucket's own, so requests do not name the bucket. */
  isBucketEndpoint?: boolean;
}

export interface AzureConfig extends Bucket {
  type: "ABS";
  endpoint: string;
  credentials: { account: string; key: string } | { sas: string } | "identity";
}

export interface GcsConfig extends Bucket {
  type: "GCS";
  endpoint: string;
  credentials: { token: string } | { email: string; key: string } | "identity";
}

export type StoreConfig = S3Config | AzureConfig | GcsConfig;

/** For an object whose name determines its content. In an immutable container, one that exists counts as written. */
export async function putOrKeep(store: Store, key: string, bytes: Buffer): Promise<void> {
  await store.put(key, bytes, { metadata: {}, overwrite: true }).catch(ignoring("ObjectExists"));
}
