/** Turns what an SDK threw into an error that names the wrong key, bucket or endpoint. */
import { StorageError } from "./error.ts";
import type { StoreConfig } from "./store.ts";

/** What the SDKs' errors have in common. `status` is absent when the store never answered. */
export interface Failure {
  status?: number;
  code?: string;
  message: string;
}

export interface Action {
  verb: "write" | "read" | "list" | "delete";
  key: string;
}

const wrongCredentials = new Set([
  "InvalidAccessKeyId",
  "SignatureDoesNotMatch",
  "InvalidToken",
  "InvalidTokenId",
  "ExpiredToken",
  "AuthenticationFailed",
  "InvalidAuthenticationInfo",
  "CredentialsProviderError",
  "CredentialUnavailableError",
  "authError",
  "invalid_grant",
]);
const missingBucket = new Set(["NoSuchBucket", "ContainerNotFound"]);
const missingObject = new Set(["NoSuchKey", "BlobNotFound"]);
const existingObject = new Set(["PreconditionFailed", "BlobAlreadyExists", "ConditionNotMet", "conditionNotMet"]);
const lockedObject = new Set([
  "BlobImmutableDueToPolicy",
  "BlobImmutableDueToLegalHold",
  "ObjectLocked",
  "retentionPolicyNotMet",
  "objectUnderActiveHold",
  "FileImmutable",
]);
const archivedObject = new Set(["InvalidObjectState", "BlobArchived", "BlobBeingRehydrated"]);
const transient = new Set(["RequestTimeout", "RequestTimeTooSkewed", "NoSuchUpload", "ConditionalRequestConflict"]);

/** For a successful answer that lacks what the protocol promises, such as a proxy's login page. */
export const notAStore = ({ type, endpoint = "the endpoint" }: StoreConfig) =>
  new StorageError(
    "RequestRefused",
    `${endpoint} does not answer as ${type === "GCS" ? "GCS" : "an S3 store"} does; check the endpoint`,
  );

export function explain(config: StoreConfig, { verb, key }: Action, failure: Failure): StorageError {
  const { status, code = "" } = failure;
  const store = config.endpoint ?? (config.credentials === "identity" ? "the operator's S3 endpoint" : "AWS S3");
  const bucket = `${config.type === "ABS" ? "container" : "bucket"} "${config.bucket}"`;
  const path = `"${config.bucket}/${key}"`;
  // Later lines hold request IDs, which would make every failure look new, and may quote what was signed.
  const detail = (failure.message.split("\n")[0] ?? "").slice(0, 200) || code;
  const answer = code || `HTTP ${status}`;

  if (wrongCredentials.has(code)) {
    return new StorageError("WrongCredentials", `${store} does not accept the key from ${config.origin} (${code})`);
  }
  if (status === undefined) {
    if (/CERT|UNABLE_TO_VERIFY/.test(code)) {
      const cure = "check the endpoint's host name, and name a Secret with its CA in caSecret";
      return new StorageError("UntrustedCertificate", `the certificate of ${store} is not trusted (${code}); ${cure}`);
    }
    const hint =
      code === "ENOTFOUND" && detail.includes(`${config.bucket}.`) && config.type === "S3" && config.endpoint;
    const cure = hint ? "check the endpoint, or set forcePathStyle" : "check the endpoint";
    return new StorageError("StoreUnreachable", `cannot reach ${store} (${detail}); ${cure}`);
  }
  if (missingBucket.has(code)) {
    return new StorageError("BucketNotFound", `${bucket} does not exist at ${store}; create it or correct the path`);
  }
  if (missingObject.has(code)) return new StorageError("ObjectNotFound", `${path} does not exist at ${store}`);
  if (existingObject.has(code) || (lockedObject.has(code) && verb === "write")) {
    return new StorageError("ObjectExists", `${path} already exists`);
  }
  if (lockedObject.has(code)) {
    return new StorageError("ObjectLocked", `${store} keeps ${path} immutable (${code}); it is deleted once that ends`);
  }
  if (archivedObject.has(code)) {
    const cure = "restore it to a storage class that can be read at once";
    return new StorageError("ObjectArchived", `${path} is archived (${code}); ${cure}`);
  }
  if (code === "PublicEndpointForbidden") {
    const cure = "set endpoint to https://oss-<region>-internal.aliyuncs.com, or to a custom domain of the bucket";
    return new StorageError("RequestRefused", `${store} is closed to this account (${code}); ${cure}`);
  }
  // OSS reports this as AccessDenied, although nothing is wrong with the key.
  if (detail.includes("using the specified endpoint")) {
    return new StorageError("RequestRefused", `${bucket} is not at ${store}; set endpoint to that of its region`);
  }
  if (status >= 500 || status === 408 || status === 429 || transient.has(code)) {
    return new StorageError("StoreFailed", `${store} failed to ${verb} ${path} (${answer}: ${detail})`);
  }
  if (status === 401 || status === 403) {
    const cure = "check the key and its permissions";
    return new StorageError(
      "AccessDenied",
      `${store} does not let ${config.origin} ${verb} ${path} (${answer}); ${cure}`,
    );
  }
  const cure = "check the endpoint and the path";
  return new StorageError("RequestRefused", `${store} refused to ${verb} ${path} (${answer}: ${detail}); ${cure}`);
}
