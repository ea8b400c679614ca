/** Parses a spec's storage type and its block into a destination. It does no I/O. */
import { blockOf, type SnapshotLocation, type StorageBlocks, type StorageType } from "../../api/storage.ts";
import { StorageError } from "../../stores/error.ts";
import { formatPath, type ObjectPath, parseEndpoint, parsePath } from "../../stores/path.ts";

type Typed = { [Type in StorageType]: { type: Type; block: NonNullable<StorageBlocks[(typeof blockOf)[Type]]> } };

/** For a volume, `bucket` is the name of the PersistentVolumeClaim. */
export type Destination = ObjectPath & { endpoint?: string } & Typed[StorageType];

export function destinationOf(type: StorageType, blocks: StorageBlocks): Destination {
  const block: { path?: string; endpoint?: string } | undefined = blocks[blockOf[type]];
  if (!block) throw new StorageError("InvalidSpec", `storage type ${type} needs the ${blockOf[type]} block`);
  const endpoint = block.endpoint ? parseEndpoint(block.endpoint) : undefined;
  return { type, block, ...parsePath(block.path ?? ""), endpoint } as Destination;
}

/** The field of each block that names the Secret with the store's credentials. */
export const secretFields = { S3: "awsSecret", ABS: "absSecret", GCS: "gcpSecret", OSS: "ossSecret" } as const;

export function secretsOf({ type, block }: Destination): { credentials?: string; ca?: string } {
  if (type === "Volume") return {};
  const names: Partial<Record<(typeof secretFields)[typeof type], string>> = block;
  return { credentials: names[secretFields[type]] || undefined, ca: block.caSecret || undefined };
}

export function storageClassOf({ type, block }: Destination): string | undefined {
  if (type === "S3") return block.storageClass;
  return type === "ABS" ? block.accessTier : undefined;
}

/** Returns the location of another object in the same bucket, with the same credentials and endpoint. */
export function locationOf({ type, block, bucket }: Destination, key: string): SnapshotLocation {
  return { backupStorageType: type, [blockOf[type]]: { ...block, path: formatPath({ bucket, key }) } };
}
