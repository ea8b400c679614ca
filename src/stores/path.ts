/** Parses and validates the object paths and store endpoints in a spec. */
import { StorageError } from "./error.ts";

export interface ObjectPath {
  bucket: string;
  key: string;
}

const longestKey = 1024;

export function parsePath(text: string): ObjectPath {
  const refuse = (problem: string) => new StorageError("InvalidSpec", `path ${JSON.stringify(text)} ${problem}`);
  const [, bucket, key] = /^([^/]+)\/(.+)$/s.exec(text.trim().replace(/^s3:\/\//i, "")) ?? [];
  if (!bucket || !key) throw refuse("must be a bucket, a slash and a name, as in backups/etcd.db");
  if (!/^[\w$][\w.-]*$/.test(bucket)) throw refuse("must start with the name of a bucket; a URL belongs in endpoint");
  // A URL parser would resolve these, and so step out of an allowed prefix.
  if (key.split(/[/\\]/).some((segment) => segment === "." || segment === "..")) throw refuse("may not hold . or ..");
  if (/\p{Cc}/u.test(key)) throw refuse("may not hold control characters");
  if (Buffer.byteLength(key) > longestKey) throw refuse(`is longer than ${longestKey} bytes`);
  return { bucket, key };
}

export const formatPath = ({ bucket, key }: ObjectPath) => `${bucket}/${key}`;

/** A URL with no trailing slash. One with no scheme is HTTPS. */
export function parseEndpoint(text: string): string {
  const url = URL.parse(text.includes("://") ? text.trim() : `https://${text.trim()}`);
  // The error does not quote the URL, because it may contain a password or a token.
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
    const expected = "an http or https URL with no password or query, as in https://store.example.com:9000";
    throw new StorageError("InvalidSpec", `endpoint must be ${expected}`);
  }
  return url.origin + url.pathname.replace(/\/+$/, "");
}
