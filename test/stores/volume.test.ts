import { randomBytes } from "node:crypto";
import fs from "node:fs";
import type { AddressInfo } from "node:net";
import os from "node:os";
import { PassThrough, Readable } from "node:stream";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { listenOn } from "../../src/snapshots/transfer/channel.ts";
import { openVolume, serveStore } from "../../src/snapshots/transfer/volume-store.ts";
import { openDirectory } from "../../src/stores/directory.ts";
import { storeContract } from "./contract.ts";

function directory() {
  const folder = fs.mkdtempDisposableSync(`${os.tmpdir()}/volume-`);
  onTestFinished(() => folder.remove());
  return { root: folder.path, store: openDirectory(folder.path, "the PVC") };
}

async function served(signal = new AbortController().signal, wrongKey?: Buffer) {
  const [{ root, store }, key, host] = [directory(), randomBytes(32), "127.0.0.1"];
  const server = await listenOn({ host, port: 0, key }, serveStore(store));
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  return { root, store: await openVolume("backups", async () => ({ host, port, key: wrongKey ?? key }), signal) };
}

const options = { metadata: { revision: "1" }, overwrite: true };
const uploadsIn = (root: string) => fs.readdirSync(`${root}/.etcd-uploads`);

describe("the store contract in a directory", () => storeContract(async () => directory().store));
describe("the store contract through a volume's server", () =>
  storeContract(async (signal) => (await served(signal)).store));

test("a caller without the key is not served", async () => {
  await expect(served(undefined, randomBytes(32))).rejects.toMatchObject({ reason: "StoreUnreachable" });
});

test.for(["../a", "a/../../b", "/a", "a//b", ".etcd-uploads/a"])("the name %s is refused", async (key) => {
  await expect((await served()).store.put(key, Buffer.of(1), options)).rejects.toMatchObject({ reason: "InvalidSpec" });
});

test("a write that fails before a large body is sent keeps its reason", async () => {
  const { root, store } = await served();
  fs.writeFileSync(`${root}/.etcd-uploads`, "in the way");
  const body = Readable.from(Array.from({ length: 200 }, () => Buffer.alloc(100_000)));
  await expect(store.put("a", body, options)).rejects.toMatchObject({
    reason: expect.not.stringMatching("Unreachable"),
  });
});

test("a file has no name until it is whole, and a caller that dies leaves nothing", async () => {
  const caller = new AbortController();
  const [{ root, store }, body] = [await served(caller.signal), new PassThrough()];
  const put = store.put("a", body, options);
  body.write("half");

  await vi.waitFor(() => expect(uploadsIn(root)).toHaveLength(1), 10_000);
  expect(fs.readdirSync(root)).toEqual([".etcd-uploads"]);
  caller.abort();
  body.end();
  await expect(put).rejects.toThrow();
  await vi.waitFor(() => expect(uploadsIn(root)).toEqual([]), 10_000);
  expect(fs.readdirSync(root)).toEqual([".etcd-uploads"]);
});

test("what a power cut left of an upload is deleted, and one that is being written is kept", async () => {
  const { root, store } = directory();
  fs.mkdirSync(`${root}/.etcd-uploads`);
  for (const name of ["old", "current"]) fs.writeFileSync(`${root}/.etcd-uploads/${name}`, "half");
  fs.utimesSync(`${root}/.etcd-uploads/old`, 0, 0);

  await store.discardAbandoned();
  expect(uploadsIn(root)).toEqual(["current"]);
});

test("a file that is replaced by hand does not keep the metadata of the old one", async () => {
  const { root, store } = directory();
  await store.put("a", Buffer.from("old"), options);
  fs.writeFileSync(`${root}/a`, "new");
  expect((await store.stat("a"))?.metadata).toEqual({});
});

test("a removed object leaves no metadata or folder behind", async () => {
  const { root, store } = directory();
  await store.put("a/b/c", Buffer.from("old"), options);
  await store.put("a/b/c", Buffer.from("new"), options);
  await store.remove("a/b/c");
  expect(fs.readdirSync(root, { recursive: true })).toEqual([".etcd-uploads"]);
});
