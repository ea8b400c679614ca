/** Where snapshots are kept: the storage blocks that backups, restores and a cluster's bootstrap share. */
import * as z from "zod";
import { optional, type Rule, rules } from "./kind.ts";

const path = (container: string) =>
  z
    .string()
    .describe(
      `The ${container}, a slash and the object's name, as in \`backups/etcd.db\`. The ${container} must exist.`,
    );

const caSecret = optional.string(
  "A Secret whose `ca.crt` holds the CA certificates to trust, for a store with a private certificate.",
);

const credentialsSecret = (contents: string) =>
  optional.string(
    `${contents} Without it the operator uses its own cloud identity, if it was installed with permission to do so.`,
  );

const archiveClasses = ["GLACIER", "DEEP_ARCHIVE"];
const archiveAdvice =
  "a restore cannot read an archived snapshot; use a storageClass such as STANDARD_IA or GLACIER_IR";

const s3 = z
  .object({
    path: path("bucket"),
    awsSecret: credentialsSecret(
      "A Secret with the AWS files `credentials` and, optionally, `config`; the profile `default` is read.",
    ),
    endpoint: optional.string("The URL of an S3-compatible store. Default: AWS."),
    forcePathStyle: optional.boolean(
      "Puts the bucket in the URL's path instead of its host name, as MinIO and Ceph usually need.",
    ),
    ForcePathStyle: optional.boolean("Another spelling of `forcePathStyle`."),
    caSecret,
    kmsKeyID: z
      .string()
      .max(2048)
      .optional()
      .describe("Makes the store encrypt each object with this KMS key (SSE-KMS)."),
    storageClass: z
      .string()
      .max(64)
      .refine((name) => !archiveClasses.includes(name), archiveAdvice)
      .optional()
      .meta({
        description: "The storage class of snapshots, such as `STANDARD_IA`. Default: the bucket's.",
        ...rules({ rule: `!(self in ${JSON.stringify(archiveClasses)})`, message: archiveAdvice }),
      }),
  })
  .describe("An object in S3 or an S3-compatible store.");

const abs = z
  .object({
    path: path("container"),
    absSecret: credentialsSecret(
      "A Secret with a `connection-string`, or with `storage-account`, either `storage-key` or `sas-token`, and optionally `cloud`.",
    ),
    endpoint: optional.string("The URL of the account's Blob service. Default: the one in its cloud."),
    caSecret,
    accessTier: z
      .enum(["Hot", "Cool", "Cold"])
      .optional()
      .describe("The access tier of snapshots. Default: the account's."),
  })
  .describe("A blob in Azure Blob Storage.");

const gcs = z
  .object({
    path: path("bucket").optional(),
    gcpSecret: credentialsSecret(
      "A Secret with an `access-token`, or with a service account's key in `credentials.json`.",
    ),
    endpoint: optional.string("The URL of the JSON API. Default: https://storage.googleapis.com."),
    caSecret,
  })
  .describe("An object in Google Cloud Storage.");

const oss = z
  .object({
    path: optional.string(
      "The bucket, a slash and the object's name, as in `backups/etcd.db`. A backup creates a missing bucket.",
    ),
    ossSecret: optional.string("A Secret with `accessKeyID` and `accessKeySecret`."),
    endpoint: optional.string(
      "The region's endpoint, or a custom domain of the bucket. Default: https://oss-cn-hangzhou.aliyuncs.com.",
    ),
    caSecret,
  })
  .describe("An object in Alibaba Cloud OSS.");

const volume = z
  .object({ path: path("PersistentVolumeClaim") })
  .describe("A file on a PersistentVolumeClaim in this namespace.");

export const storageType = z.enum(["S3", "ABS", "GCS", "OSS", "Volume"]);
export type StorageType = z.infer<typeof storageType>;

export const storageBlocks = {
  s3: s3.optional(),
  abs: abs.optional(),
  gcs: gcs.optional(),
  oss: oss.optional(),
  volume: volume.optional(),
};
export type StorageBlocks = z.infer<z.ZodObject<typeof storageBlocks>>;

/** The block that each storage type reads. */
export const blockOf = { S3: "s3", ABS: "abs", GCS: "gcs", OSS: "oss", Volume: "volume" } as const;

export const blockRules = (typeField: string): Rule[] =>
  Object.entries(blockOf).map(([type, block]) => ({
    rule: `!has(self.${typeField}) || self.${typeField} != '${type}' || has(self.${block})`,
    message: `${typeField} ${type} needs the ${block} block`,
  }));

const encryption = z
  .object({ secret: z.string().min(1).describe("A Secret with the keys, as an EtcdBackup takes it.") })
  .describe("The keys to an encrypted backup. With `etcdBackup`, the default is that backup's own.");

const skipHashCheck = optional.boolean(
  "Accepts a database that has no checksum, such as a copy of `member/snap/db`, if every page of it can be read. " +
    "A checksum that is there must still match.",
);

export const snapshotLocation = z
  .object({
    backupStorageType: storageType.describe("The kind of store."),
    ...storageBlocks,
    encryption: encryption.optional(),
    skipHashCheck,
  })
  .describe("One stored snapshot.");
export type SnapshotLocation = z.infer<typeof snapshotLocation>;

const point = z.object({
  revision: z.int().describe("Its revision."),
  time: z.int().describe("Its time, in milliseconds since 1970."),
});

export const replay = z
  .object({
    base: z.string().describe("The object name in the backup's path. The changes are stored under it."),
    window: z.string().describe("The window of the continuous backup that the snapshot belongs to."),
    from: point.describe("The revision and time of the snapshot."),
    to: point.describe("The last change to apply."),
    orLater: optional.boolean("Whether to keep any writes later than `to` that the snapshot already holds."),
  })
  .describe("The changes of a continuous backup that are applied to the snapshot.");
export type Replay = z.infer<typeof replay>;

export const restorePoint = z
  .object({
    revision: z.int().describe("The last revision that is restored, as the backed-up cluster numbered it."),
    time: z.string().describe("When the backup saw that revision."),
  })
  .describe("The point in a continuous backup that is restored.");

export const isTimeWithZone = (text: string) => z.iso.datetime({ offset: true }).safeParse(text.toUpperCase()).success;

const oneTarget = "set either target.revision or target.time, not both";
const timeAdvice = "must be an RFC 3339 time with its zone, such as 2026-03-01T14:30:00Z";

const target = z
  .object({
    revision: z.int().min(1).optional().describe("The last revision to restore."),
    time: z.string().refine(isTimeWithZone, timeAdvice).optional().meta({
      description: "Restores the writes up to this time, such as `2026-03-01T14:30:00Z`.",
      format: "date-time",
    }),
  })
  .refine(({ revision, time }) => revision === undefined || time === undefined, oneTarget)
  .meta({
    description: "The point in a continuous backup to restore. Default: the latest write of its newest timeline.",
    ...rules({ rule: "!has(self.revision) || !has(self.time)", message: oneTarget }),
  });

const oneSource = "set either backupStorageType with its block, or etcdBackup.name";

export const sourceRules: Rule[] = [
  { rule: "has(self.backupStorageType) != has(self.etcdBackup)", message: oneSource },
  ...blockRules("backupStorageType"),
];

const whoseData = {
  lineage: optional.string("The lineage to restore, if the path holds backups of several unrelated clusters."),
  clusterID: optional.string(
    "The ID of the etcd cluster to restore, if several clusters of one lineage have written to the path.",
  ),
};

export const snapshotSource = z
  .object({
    backupStorageType: storageType.optional().describe("The kind of store that holds the snapshot."),
    ...storageBlocks,
    etcdBackup: z
      .object({
        name: z.string().min(1).describe("An EtcdBackup in this namespace."),
        ...whoseData,
      })
      .optional()
      .describe("Takes the newest object of an EtcdBackup, instead of naming a path."),
    ...whoseData,
    target: target.optional(),
    encryption: encryption.optional(),
    skipHashCheck,
  })
  .refine((source) => !source.backupStorageType !== !source.etcdBackup, oneSource)
  .meta({ description: "The snapshot to start from.", ...rules(...sourceRules) });
export type SnapshotSource = z.infer<typeof snapshotSource>;
