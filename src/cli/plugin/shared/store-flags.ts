/** The flags that name a path in a store, for a backup that no EtcdBackup describes. */
import { type Command, Option } from "commander";
import { blockOf, type SnapshotLocation, type StorageType } from "../../../api/storage.ts";
import { secretFields } from "../../../resources/storage/destination.ts";

export interface StoreFlags extends Partial<Record<(typeof blockOf)[StorageType], string>> {
  from?: string;
  secret?: string;
  endpoint?: string;
  pathStyle?: boolean;
  caSecret?: string;
  encryptionSecret?: string;
}

export interface NamedStore {
  type: StorageType;
  path: string;
  fields: Omit<SnapshotLocation, "backupStorageType">;
}

export const storeFlagNames = Object.values(blockOf);

function storeOption(flags: string, description: string, conflicts: string[]) {
  const option = new Option(flags, description);
  return option.conflicts([...storeFlagNames.filter((name) => name !== option.name()), "backup", ...conflicts]);
}

export function withStoreFlags(command: Command): Command {
  // For diff, --from is a point in time and not an EtcdBackup.
  const from = command.name() === "diff" ? [] : ["from"];
  return command
    .optionsGroup("A store that no EtcdBackup describes:")
    .addOption(storeOption("--s3 <bucket/key>", "a path in S3", from))
    .addOption(storeOption("--abs <container/blob>", "a path in Azure", [...from, "pathStyle"]))
    .addOption(storeOption("--gcs <bucket/key>", "a path in Google Cloud Storage", [...from, "pathStyle"]))
    .addOption(storeOption("--oss <bucket/key>", "a path in Alibaba Cloud OSS", [...from, "pathStyle"]))
    .addOption(
      storeOption("--volume <pvc/file>", "a path on a PVC", [...from, "pathStyle", "secret", "endpoint", "caSecret"]),
    )
    .option("--secret <name>", "the Secret with the store's credentials")
    .option("--endpoint <url>", "the store's URL, as Pods reach it")
    .option("--path-style", "put the bucket in the URL's path, as MinIO and Ceph usually need")
    .option("--ca-secret <name>", "a Secret whose ca.crt the store's certificate is checked against")
    .option("--encryption-secret <name>", "the Secret with the backup's keys");
}

/** Undefined where the flags name no path. */
export function storeOf(flags: StoreFlags): NamedStore | undefined {
  const { secret, endpoint, pathStyle, caSecret, encryptionSecret } = flags;
  const encryption = encryptionSecret === undefined ? undefined : { secret: encryptionSecret };
  for (const type of Object.keys(blockOf) as StorageType[]) {
    const path = flags[blockOf[type]];
    if (path === undefined) continue;
    const access = type !== "Volume" && { [secretFields[type]]: secret, endpoint, forcePathStyle: pathStyle, caSecret };
    return { type, path, fields: { [blockOf[type]]: { path, ...access }, encryption } };
  }
  if ([secret, endpoint, pathStyle, caSecret, encryption].every((flag) => flag === undefined)) return undefined;
  throw new Error("the flags that describe a store need --s3, --abs, --gcs, --oss or --volume");
}
