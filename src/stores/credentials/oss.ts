/** Alibaba Cloud OSS, which is reached through its S3-compatible API. */
import { isIP } from "node:net";
import { StorageError } from "../error.ts";
import type { S3Config } from "../store.ts";
import { decodeText, keysOf } from "./secret-files.ts";

const defaultEndpoint = "https://oss-cn-hangzhou.aliyuncs.com";

export function ossConfig(
  origin: string,
  files: Record<string, Buffer>,
  endpoint = defaultEndpoint,
): Omit<S3Config, "bucket" | "origin"> {
  function read(name: string) {
    const text = decodeText(files[name] ?? Buffer.alloc(0)).trim();
    if (/^[!-~]+$/.test(text)) return text;
    const problem = files[name]
      ? `must have one word under "${name}"`
      : `has no key "${name}"; it has ${keysOf(files)}`;
    throw new StorageError("SecretInvalid", `${origin} ${problem}`);
  }
  const host = new URL(endpoint).hostname.replace(/^\[|\]$/g, "");
  const isAlibaba = host.endsWith(".aliyuncs.com");
  // A private cloud names its regions as Alibaba's does. Any other name is a custom domain, which maps to one bucket.
  const isBucketEndpoint = !isAlibaba && !isIP(host) && !/^(s3\.)?oss-[a-z]{2}-/.test(host);
  return {
    type: "S3",
    credentials: { accessKeyId: read("accessKeyID"), secretAccessKey: read("accessKeySecret") },
    // Specs name OSS's own API. Its S3-compatible API has the same host name after "s3.".
    endpoint: isAlibaba ? endpoint.replace("://oss-", "://s3.oss-") : endpoint,
    // OSS refuses a bucket in the URL's path. The SDK still puts it there if the endpoint is an IP address.
    forcePathStyle: false,
    isBucketEndpoint,
    createsBucket: !isBucketEndpoint,
  };
}
