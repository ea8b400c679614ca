import { generateKeyPairSync } from "node:crypto";
import { auth } from "@googleapis/storage";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { readGcpSecret } from "../../src/stores/credentials/gcp.ts";
import { openStore } from "../../src/stores/open.ts";
import { partSize } from "../../src/stores/parts.ts";
import type { GcsConfig } from "../../src/stores/store.ts";
import { storeContract } from "./contract.ts";
import { gcsServer } from "./gcs-server.ts";

async function open(changes: Partial<GcsConfig> = {}, signal = new AbortController().signal) {
  const server = await gcsServer();
  const { bucket, endpoint, token } = server;
  const config: GcsConfig = { type: "GCS", bucket, endpoint, origin: "Secret", credentials: { token }, ...changes };
  const store = await openStore(config, signal);
  onTestFinished(() => (store.close(), server.close()));
  return { server, store };
}

const options = { metadata: {}, overwrite: false };
const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ type: "pkcs8", format: "pem" });
const account = { type: "service_account", client_email: "etcd@example.com", private_key: key };
const secret = (files: Record<string, string>) =>
  readGcpSecret("Secret", Object.fromEntries(Object.entries(files).map(([name, text]) => [name, Buffer.from(text)])));

describe("the store contract", () => storeContract(async (signal) => (await open({}, signal)).store));

test.for([
  ["BucketNotFound", { bucket: "other" }],
  ["WrongCredentials", { credentials: { token: "expired" } }],
] as const)("%s is reported for a write, a read and a listing", async ([reason, changes]) => {
  const { store } = await open(changes);
  await expect(store.put("a", Buffer.of(1), options)).rejects.toMatchObject({ reason });
  await expect(store.stat("a")).rejects.toMatchObject({ reason });
  await expect(Array.fromAsync(store.get("a"))).rejects.toMatchObject({ reason });
  await expect(Array.fromAsync(store.list(""))).rejects.toMatchObject({ reason });
});

test("an upload that fails is cancelled", async () => {
  const { server, store } = await open();
  async function* body() {
    yield Buffer.alloc(partSize + 1);
    expect(server.uploads.size).toBe(1);
    throw new Error("etcd went away");
  }
  await expect(store.put("a", body(), options)).rejects.toThrow("etcd went away");
  expect(server.uploads.size).toBe(0);
});

test("a service account's key is exchanged for the token that is sent", async () => {
  // The exchange itself is with Google, so it is replaced.
  const exchange = vi.spyOn(auth.JWT.prototype as never, "refreshTokenNoCache" as never) as ReturnType<typeof vi.fn>;
  exchange.mockResolvedValue({ tokens: { access_token: "secret-token", token_type: "Bearer" } });
  onTestFinished(() => exchange.mockRestore());
  const { server, store } = await open({ credentials: secret({ "credentials.json": JSON.stringify(account) }) });

  await store.put("a", Buffer.of(1), options);
  expect([...server.objects.keys()]).toEqual(["a"]);
  expect(exchange.mock.contexts[0]).toMatchObject({ email: account.client_email, key });
});

test("a token comes before a key, and both may have been saved on Windows", () => {
  const file = `\ufeff${JSON.stringify(account, null, 2).replaceAll("\n", "\r\n")}\r\n`;
  expect(secret({ "credentials.json": file })).toEqual({ email: account.client_email, key });
  expect(secret({ "credentials.json": file, "access-token": "\ufeffya29.a\r\n" })).toEqual({ token: "ya29.a" });
});

test.for<[string, Record<string, string>]>([
  ["no known key", { "key.json": "hunter2" }],
  ["a token with spaces", { "access-token": "Bearer hunter2" }],
  ["a file that is not JSON", { "credentials.json": "hunter2" }],
  ["a damaged key", { "credentials.json": JSON.stringify({ ...account, private_key: "hunter2" }) }],
  ["credentials that run a program", { "credentials.json": JSON.stringify({ ...account, type: "external_account" }) }],
])("a Secret with %s is refused, and not quoted", ([, files]) => {
  const refusal = { reason: "SecretInvalid", message: expect.not.stringContaining("hunter2") };
  expect(() => secret(files)).toThrow(expect.objectContaining(refusal));
});
