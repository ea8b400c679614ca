/** The EtcdBackup kind. */
import * as z from "zod";
import { passwordKey } from "./auth-policy.ts";
import { continuousPolicy, continuousStatus } from "./continuous.ts";
import { condition, group, type Kind, optional, rules, version } from "./kind.ts";
import { verification, verifyPolicy } from "./rehearsal.ts";
import { blockRules, storageBlocks, storageType } from "./storage.ts";
import { duration } from "./units.ts";

const oneSchedule = "set either schedule or backupIntervalInSecond, not both";
const oneSource = "set either etcdEndpoints or etcdCluster.name";
const includeAdvice = "includeCluster stores private keys and passwords, so it needs etcdCluster and encryption";

const keyAdvice = "set encryption.secret, or encryption.enabled: false to store plain backups";
const keepEncryption =
  "leaving encryption out does not turn it off; to store plain backups, set encryption.enabled: false";

const encryption = z
  .object({
    enabled: optional.boolean(
      "Set it to false to store plain backups from now on. Leaving `encryption` out does not. Default: true.",
    ),
    secret: z
      .string()
      .min(1)
      .optional()
      .describe(
        "A Secret with keys from `age-keygen`. The first key in its entry `key` is used to encrypt, and every key can decrypt.",
      ),
  })
  .refine(({ enabled = true, secret }) => !enabled || secret, keyAdvice)
  .meta({
    description: "Encrypts what is stored, in the age format, before it leaves the operator.",
    ...rules({ rule: "has(self.secret) || !self.?enabled.orValue(true)", message: keyAdvice }),
  });

export const wantsEncryption = (spec: { encryption?: { enabled?: boolean } }) =>
  spec.encryption !== undefined && spec.encryption.enabled !== false;

const encryptsIn = (spec: string) => `(has(${spec}.encryption) && ${spec}.encryption.?enabled.orValue(true))`;

const backupPolicy = z
  .object({
    timeoutInSecond: optional.int(
      "How many seconds one backup may take. Without it, or with 0 or less, a backup fails once no data has moved for 60 seconds.",
    ),
    backupIntervalInSecond: z
      .int()
      .min(0)
      .optional()
      .describe(
        "Seconds from the start of one backup to the start of the next. Without this or `schedule`, a single backup is taken.",
      ),
    schedule: z.string().max(256).optional().describe("When to back up, in cron's five fields or as `@daily`."),
    timeZone: optional.string("The IANA time zone of `schedule`, such as `Europe/Paris`. Default: UTC."),
    suspend: optional.boolean("Takes no backups while true, and stops one that is running."),
    maxBackups: optional.int(
      "How many scheduled snapshots to keep. Extra ones, as after a gap, do not count. If it is unset, 0 or less, all are kept.",
    ),
    maxBackup: optional.int(
      "Like `maxBackups`, but it keeps the snapshots of the CoreOS operator, which ignored this spelling.",
    ),
    maxAge: duration
      .optional()
      .describe("Deletes periodic backups older than this, such as `30d`. The newest is always kept."),
    overwrite: optional.boolean("Lets a one-shot backup replace an object that is already at its path."),
  })
  .refine((policy) => !(policy.schedule && policy.backupIntervalInSecond), oneSchedule)
  .meta({
    description: "When to back up, and what to keep.",
    ...rules({
      rule: "!has(self.schedule) || self.schedule == '' || !has(self.backupIntervalInSecond) || self.backupIntervalInSecond == 0",
      message: oneSchedule,
    }),
  });
export type BackupPolicy = z.infer<typeof backupPolicy>;

export const backupSpec = z
  .object({
    etcdCluster: z
      .object({ name: z.string().min(1).describe("An EtcdCluster in this namespace.") })
      .optional()
      .describe("The cluster to back up. The operator finds its members and TLS credentials by itself."),
    etcdEndpoints: z
      .array(z.string())
      .optional()
      .describe("Client URLs of any etcd. Of those that answer, the one with the highest revision is used."),
    clientTLSSecret: optional.string(
      "A Secret with `etcd-client.crt`, `etcd-client.key` and `etcd-client-ca.crt`, for `etcdEndpoints`.",
    ),
    credentialsSecret: optional.string(
      "A Secret with a password for `etcdEndpoints`, and under `username` a user with the root role. Default user: root.",
    ),
    passwordKey: passwordKey("credentialsSecret"),
    storageType: storageType.describe("The kind of store to write to."),
    ...storageBlocks,
    backupPolicy: backupPolicy.optional(),
    continuous: continuousPolicy.optional(),
    compression: z.enum(["none", "zstd"]).optional().describe("How to compress what is stored. Default: none."),
    encryption: encryption.optional(),
    includeCluster: optional.boolean(
      "Stores the EtcdCluster's manifest, CA and passwords with each snapshot, for `kubectl etcd recreate`. " +
        "It needs `etcdCluster` and `encryption`.",
    ),
    verify: verifyPolicy.optional(),
  })
  .refine((spec) => !spec.includeCluster || (spec.etcdCluster && wantsEncryption(spec)), includeAdvice)
  .refine((spec) => !spec.etcdCluster !== !spec.etcdEndpoints?.length, oneSource)
  .meta({
    description: "What to back up, where to and when.",
    ...rules(
      {
        rule: "has(self.etcdCluster) != (has(self.etcdEndpoints) && size(self.etcdEndpoints) > 0)",
        message: oneSource,
      },
      {
        rule: `!self.?includeCluster.orValue(false) || has(self.etcdCluster) && ${encryptsIn("self")}`,
        message: includeAdvice,
      },
      { rule: `has(self.encryption) || !${encryptsIn("oldSelf")}`, message: keepEncryption },
      ...blockRules("storageType"),
    ),
  });
export type BackupSpec = z.infer<typeof backupSpec>;

/** The keys that read a backup's objects, in the form that a restore takes them. */
export const decryptionOf = ({ encryption }: BackupSpec) =>
  encryption?.secret ? { secret: encryption.secret } : undefined;

export const backupStatus = z
  .object({
    succeeded: optional.boolean("Whether the latest run stored a verified snapshot, and it is still there."),
    Reason: optional.string("Why the latest run failed, or why none can start."),
    etcdVersion: optional.string("The version of etcd that the last successful snapshot was taken from."),
    etcdRevision: optional.int("The last successful snapshot holds every write up to this revision."),
    lastSuccessDate: optional.string("When the last successful backup started."),
    lastBackup: z
      .object({
        path: z.string().describe("The bucket or container and the object's name, in the form that a restore accepts."),
        size: z.int().describe("Its size in bytes."),
        sha256: optional.string("The SHA-256 of the whole object, as `sha256sum` prints it. A standby site lacks it."),
        duration: optional.string("How long it took to store. A standby site lacks it."),
        lineage: z.string().describe("The lineage of the data, which identifies the cluster that first held it."),
        window: optional.string("The window of a continuous backup that it belongs to."),
        term: optional.int("The term of the site that stored it."),
        handover: optional.string("The switchover that it was taken for."),
        secretsDigest: optional.string(
          "A keyed digest of the Secrets that `includeCluster` stored with it, which shows when they change.",
        ),
      })
      .optional()
      .describe("The object that the last successful backup stored."),
    snapshots: z
      .array(
        z.object({
          path: z
            .string()
            .describe("The bucket or container and the object's name, in the form that a restore accepts."),
          revision: z.int().describe("It holds every write up to this revision."),
          date: z.string().describe("When it was started."),
          size: z.int().describe("Its size in bytes."),
        }),
      )
      .optional()
      .describe("The newest 20 snapshots at the path, newest first."),
    snapshotCount: optional.int("How many snapshots the path holds."),
    missing: optional.string(
      "What the latest data needs and has disappeared from the store. The next snapshot clears it.",
    ),
    continuous: continuousStatus.optional(),
    verification: verification.optional(),
    nextRunDate: optional.string("When the next backup or retry is due."),
    attempt: z
      .object({
        path: z.string().describe("The object that it writes."),
        startDate: z.string().describe("When it started."),
      })
      .optional()
      .describe("An upload that has begun and is not known to have succeeded."),
    failures: z
      .object({
        count: z.int().describe("How many runs have failed."),
        lastDate: z.string().describe("When the last failed run ended."),
        reason: z.string().describe("The cause of the last failed run, as a reason code."),
        message: z.string().describe("The cause of the last failed run, and what to change."),
        generation: z.int().describe("The generation of the spec that they ran under."),
      })
      .optional()
      .describe("The runs that have failed since the last success."),
    operatorImage: optional.string("The image that `kubectl etcd` runs to read this backup."),
    observedGeneration: optional.int("The generation that this status describes."),
    conditions: z
      .array(condition)
      .optional()
      .describe(
        "The conditions Ready and Running, as well as Pruned with a retention limit, Streaming with `continuous` and ClusterIncluded with `includeCluster`.",
      ),
  })
  .describe("What has been stored, and what comes next.");
export type BackupStatus = z.infer<typeof backupStatus>;

export const backupKind: Kind = {
  group,
  version,
  kind: "EtcdBackup",
  plural: "etcdbackups",
  namespaced: true,
  description: "Snapshots of an etcd cluster in an object store, taken once, on a schedule or with every change.",
  spec: backupSpec,
  status: backupStatus,
  columns: [
    { name: "Succeeded", type: "boolean", jsonPath: ".status.succeeded" },
    { name: "State", type: "string", jsonPath: '.status.conditions[?(@.type=="Ready")].reason' },
    { name: "Last success", type: "date", jsonPath: ".status.lastSuccessDate" },
    { name: "Next run", type: "string", jsonPath: ".status.nextRunDate" },
    { name: "Lag", type: "integer", jsonPath: ".status.continuous.lagSeconds", priority: 1 },
    { name: "Revision", type: "integer", jsonPath: ".status.etcdRevision", priority: 1 },
    { name: "Path", type: "string", jsonPath: ".status.lastBackup.path", priority: 1 },
    { name: "Reason", type: "string", jsonPath: ".status.Reason", priority: 1 },
    { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
  ],
};
