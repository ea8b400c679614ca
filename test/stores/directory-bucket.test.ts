import { describe, expect, onTestFinished, test } from "vitest";
import { openStore } from "../../src/stores/open.ts";
import { storeContract } from "./contract.ts";
import { asDirectoryBucket, s3Server } from "./s3-server.ts";

async function open(bucket, signal = new AbortController().signal) {
  // At an IP address, the SDK puts the bucket and a slash of its own in front of the path.
  const server = await s3Server({ root: `/${bucket}/`, refuse: asDirectoryBucket });
  const credentials = { accessKeyId: "a", secretAccessKey: "b" };
  const endpoint = `http://127.0.0.1:${server.port}`;
  const store = await openStore({ type: "S3", bucket, endpoint, credentials, forcePathStyle: false }, signal);
  onTestFinished(() => store.close());
  return { server, store };
}

const bucket = "backups--usw2-az1--x-s3";

describe("the store contract", () => storeContract(async (signal) => (await open(bucket, signal)).store));

test.for([bucket, "access-point--usw2-az1--xa-s3"])("%s lists a prefix that ends within a name", async (name) => {
  const { store } = await open(name);
  for (const key of ["a/db_v1", "a/db_changes/1/2", "a/other/3"]) await store.put(key, Buffer.of(1), { metadata: {} });

  expect(await Array.fromAsync(store.list("a/db"), ({ key }) => key)).toEqual(["a/db_v1", "a/db_changes/1/2"]);
});

test("only the unfinished uploads of the one object are discarded", async () => {
  const { server, store } = await open(bucket);
  server.uploads.set("own", { Key: "a/db" }).set("other", { Key: "a/db2" });

  await store.discardUnfinished("a/db");

  expect([...server.uploads.keys()]).toEqual(["other"]);
});
