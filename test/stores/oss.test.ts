import { expect, test } from "vitest";
import { requireAllowedEndpoint } from "../../src/controllers/shared/storage/allowed-endpoints.ts";
import { gcsEndpoint } from "../../src/stores/gcp-secret.ts";
import { ossConfig } from "../../src/stores/oss.ts";

const files = { accessKeyID: Buffer.from("\ufeffid\r\n"), accessKeySecret: Buffer.from("secret\n") };

test.for([
  [undefined, "https://s3.oss-cn-hangzhou.aliyuncs.com"],
  ["http://oss-cn-beijing-internal.aliyuncs.com", "http://s3.oss-cn-beijing-internal.aliyuncs.com"],
  ["https://s3.oss-eu-central-1.aliyuncs.com", "https://s3.oss-eu-central-1.aliyuncs.com"],
  ["https://oss-proxy.example.com", "https://oss-proxy.example.com"],
])("the endpoint %s is reached at %s", ([given, endpoint]) => {
  const credentials = { accessKeyId: "id", secretAccessKey: "secret" };
  expect(ossConfig("Secret", files, given)).toMatchObject({ endpoint, credentials, forcePathStyle: false });
});

test("a Secret that lacks a key is refused with the keys that it has", () => {
  expect(() => ossConfig("Secret", { accessKeyID: files.accessKeyID })).toThrow(/"accessKeySecret".* accessKeyID$/);
});

test("a list of allowed endpoints always allows those of GCS and OSS, but no other host of Alibaba Cloud", () => {
  requireAllowedEndpoint([], gcsEndpoint);
  requireAllowedEndpoint([], ossConfig("Secret", files).endpoint);
  expect(() => requireAllowedEndpoint([], "https://mine.fc.aliyuncs.com")).toThrow(/not allowed/);
});
