import { describe, expect, onTestFinished, test } from "vitest";
import { requireAllowedEndpoint } from "../../src/resources/storage/allow-lists.ts";
import { gcsEndpoint } from "../../src/stores/credentials/gcp.ts";
import { openStore } from "../../src/stores/open.ts";
import { ossConfig } from "../../src/stores/credentials/oss.ts";
import { storeContract } from "./contract.ts";
import { refusal, s3Server } from "./s3-server.ts";

const files = { accessKeyID: Buffer.from("\ufeffid\r\n"), accessKeySecret: Buffer.from("secret\n") };

test.for([
  [undefined, "https://s3.oss-cn-hangzhou.aliyuncs.com"],
  ["http://oss-cn-beijing-internal.aliyuncs.com", "http://s3.oss-cn-beijing-internal.aliyuncs.com"],
  ["https://s3.oss-eu-central-1.aliyuncs.com", "https://s3.oss-eu-central-1.aliyuncs.com"],
  ["https://oss-cn-north-d01.cloud.example.com", "https://oss-cn-north-d01.cloud.example.com"],
  ["http://10.0.0.1:9000", "http://10.0.0.1:9000"],
  ["http://[fd00::1]:9000", "http://[fd00::1]:9000"],
])("the endpoint %s serves many buckets at %s", ([given, endpoint]) => {
  const credentials = { accessKeyId: "id", secretAccessKey: "secret" };
  expect(ossConfig("Secret", files, given)).toMatchObject({ endpoint, credentials, forcePathStyle: false });
  expect(ossConfig("Secret", files, given)).toMatchObject({ isBucketEndpoint: false, createsBucket: true });
});

test.for(["https://backups.example.com", "https://oss.example.com", "https://oss-example.cn"])(
  "the custom domain %s is the bucket itself",
  (endpoint) => {
    const config = { endpoint, isBucketEndpoint: true, createsBucket: false };
    expect(ossConfig("Secret", files, endpoint)).toMatchObject(config);
  },
);

async function atCustomDomain(refuse, signal = new AbortController().signal) {
  const server = await s3Server({ refuse });
  const config = { ...ossConfig("Secret", files, `http://localhost:${server.port}`), bucket: "bucket" };
  const store = await openStore(config, signal);
  onTestFinished(() => store.close());
  return { server, store };
}

describe("the store contract at a custom domain", () =>
  storeContract(async (signal) => (await atCustomDomain(undefined, signal)).store));

test("a request to a custom domain has the bucket in neither its host nor its path", async () => {
  const hosts = new Set();
  const { server, store } = await atCustomDomain(({ headers }) => void hosts.add(headers.host));

  await store.put("a/db", Buffer.of(1), { metadata: {} });

  expect([[...hosts], [...server.objects.keys()]]).toEqual([[`localhost:${server.port}`], ["a/db"]]);
});

test.for([
  [refusal(400, "PublicEndpointForbidden"), /-internal\.aliyuncs\.com.*custom domain/],
  [refusal(403, "AccessDenied", "The bucket must be addressed using the specified endpoint."), /region/],
])("an endpoint that OSS does not accept is not blamed on the key: %#", async ([answer, cure]) => {
  const { store } = await atCustomDomain(() => answer);

  await expect(store.stat("a")).rejects.toMatchObject({
    reason: "RequestRefused",
    message: expect.stringMatching(cure),
  });
});

test("a Secret that lacks a key is refused with the keys that it has", () => {
  expect(() => ossConfig("Secret", { accessKeyID: files.accessKeyID })).toThrow(/"accessKeySecret".* accessKeyID$/);
});

test("a list of allowed endpoints always allows those of GCS and OSS, but no other host of Alibaba Cloud", () => {
  requireAllowedEndpoint([], gcsEndpoint);
  requireAllowedEndpoint([], ossConfig("Secret", files).endpoint);
  expect(() => requireAllowedEndpoint([], "https://mine.fc.aliyuncs.com")).toThrow(/not allowed/);
});
