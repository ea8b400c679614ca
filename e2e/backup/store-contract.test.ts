// The store contract, on the stores that the lab has. test/stores runs it on a volume and on GCS.
import { describe } from "vitest";
import { configFromSecrets } from "../../src/resources/storage/access.ts";
import { destinationOf } from "../../src/resources/storage/destination.ts";
import { openStore } from "../../src/stores/open.ts";
import { storeContract } from "../../test/stores/contract.ts";
import { azurite, defer, minio, sharedNamespace } from "../support/index.ts";
import { azureBucket, ossSecret, s3Bucket } from "./buckets.ts";

const ns = sharedNamespace("contract", { operator: false });

async function open(type: "S3" | "ABS" | "OSS", signal: AbortSignal) {
  const { name, secret } = await (type === "ABS" ? azureBucket : s3Bucket)(ns);
  const { localEndpoint } = await (type === "ABS" ? azurite : minio)();
  const block = { path: `${name}/any`, endpoint: localEndpoint };
  const destination = destinationOf(type, {
    s3: { ...block, awsSecret: name, forcePathStyle: true },
    abs: { ...block, absSecret: name },
    oss: { ...block, ossSecret: name },
  });
  const files = Object.entries(type === "OSS" ? ossSecret : secret).map(([key, text]) => [key, Buffer.from(text)]);
  const config = await configFromSecrets({ ...destination, type }, async () => Object.fromEntries(files));
  const store = await openStore(config, signal);
  defer(() => store.close());
  return store;
}

describe("S3", () => storeContract((signal) => open("S3", signal)));
describe("Azure", { tags: ["long"] }, () => storeContract((signal) => open("ABS", signal)));
describe("OSS, on MinIO", { tags: ["long"] }, () => storeContract((signal) => open("OSS", signal)));
