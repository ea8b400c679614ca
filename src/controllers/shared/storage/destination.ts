/** Parses a spec's storage type and its `s3` or `abs` block into a destination. It does no I/O. */
import { type AbsBlock, blockOf, type S3Block, type SnapshotLocation, type StorageType } from "../../../api/storage.ts";
import { StorageError } from "../../../stores/error.ts";
import { formatPath, type ObjectPath, parseEndpoint, parsePath } from "../../../stores/path.ts";

export type Destination = ObjectPath & { endpoint?: string } & (
    { type: "S3"; block: S3Block } | { type: "ABS"; block: AbsBlock }
  );

const compatibleEndpoints = { GCS: "https://storage.googleapis.com", OSS: "https://s3.oss-<region>.aliyuncs.com" };

export function destinationOf(type: StorageType, { s3, abs }: { s3?: S3Block; abs?: AbsBlock }): Destination {
  if (type === "GCS" || type === "OSS") {
    const cure = `use type S3 with its S3-compatible endpoint, s3.endpoint: ${compatibleEndpoints[type]}, and an HMAC access key`;
    throw new StorageError("UnsupportedStorage", `storage type ${type} is not supported; ${cure}`);
  }
  if (type === "S3" && s3) return { type, block: s3, ...addressOf(s3) };
  if (type === "ABS" && abs) return { type, block: abs, ...addressOf(abs) };
  throw new StorageError("InvalidSpec", `storage type ${type} needs the ${blockOf[type]} block`);
}

const addressOf = ({ path, endpoint }: S3Block | AbsBlock) => ({
  ...parsePath(path),
  endpoint: endpoint ? parseEndpoint(endpoint) : undefined,
});

/** Returns the location of another object in the same bucket, with the same credentials and endpoint. */
export function locationOf({ type, block, bucket }: Destination, key: string): SnapshotLocation {
  return { backupStorageType: type, [blockOf[type]]: { ...block, path: formatPath({ bucket, key }) } };
}
