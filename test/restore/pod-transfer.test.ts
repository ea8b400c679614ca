import { createHash, randomBytes } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { openBolt } from "../../src/snapshots/formats/bolt/reader.ts";
import { digestOf } from "../../src/snapshots/formats/checksum.ts";
import { summarizeDatabase } from "../../src/snapshots/formats/database.ts";
import { leaseEntry } from "../../src/snapshots/formats/mvcc.ts";
import { decodeSegment } from "../../src/snapshots/formats/segment.ts";
import { encodeSegment } from "../snapshots/encode-segment.ts";
import { unknownTTL } from "../../src/snapshots/replay/replay.ts";
import { listenOn } from "../../src/snapshots/transfer/channel.ts";
import {
  downloadDatabase,
  serveDatabase,
  servedRevision,
  receiver,
  sendChain,
  sendSnapshot,
} from "../../src/snapshots/transfer/pod-transfer.ts";

// Saved by etcdctl from etcd 3.5 after 300 puts, of which one has the value "clusterVersion3.9.0".
const snapshot = gunzipSync(fs.readFileSync(new URL("etcd-3.5.db.gz", import.meta.url)));
const { signal } = new AbortController();
const withChecksum = (bytes) => Buffer.concat([bytes, createHash("sha256").update(bytes).digest()]);

function scratch(contents?) {
  const folder = fs.mkdtempSync(`${os.tmpdir()}/handover-`);
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  if (contents) fs.writeFileSync(`${folder}/db`, contents);
  return { folder, file: `${folder}/db` };
}

async function serve(handler) {
  const [host, key] = ["127.0.0.1", randomBytes(32)];
  const server = await listenOn({ host, port: 0, key }, handler);
  onTestFinished(() => void server.close());
  return { host, key, port: server.address().port };
}

async function* inPieces(bytes) {
  for (let at = 0; at < bytes.length; at += 5000) yield bytes.subarray(at, at + 5000);
}

test("reads a database's release and revision from its structure, whatever its values say", () => {
  expect(summarizeDatabase(scratch(snapshot).file)).toEqual({ clusterVersion: "3.5.0", revision: 301 });
});

test("a seed receives a snapshot whole", async () => {
  const { file } = scratch();
  const received = Promise.withResolvers<void>();
  await sendSnapshot(await serve(receiver(file, "3.5.30", received.resolve)), inPieces(snapshot), signal);
  await received.promise;
  expect(fs.readFileSync(file).equals(snapshot)).toBe(true);
});

test.each([
  ["truncated", snapshot.subarray(0, -100), "3.5.30", /truncated/],
  ["corrupt", Buffer.from(snapshot).fill(7, 9000, 9004), "3.5.30", /SHA-256 does not match/],
  ["no database", withChecksum(Buffer.alloc(8192)), "3.5.30", /is no etcd database/],
  ["from a newer etcd", snapshot, "3.4.16", /from etcd 3\.5, which is newer than the cluster's 3\.4\.16/],
])("a snapshot that is %s is refused for good, and leaves no file", async (_, bytes, version, message) => {
  const { folder, file } = scratch();
  const seed = await serve(receiver(file, version, () => expect.unreachable()));
  const refusal = { permanent: true, message: expect.stringMatching(message) };
  await expect(sendSnapshot(seed, inPieces(bytes), signal)).rejects.toMatchObject(refusal);
  expect(fs.readdirSync(folder)).toEqual([]);
});

/** Each revision puts a megabyte under a lease of its own number. Only 302's TTL is known. */
async function* segments(...revisions) {
  for (const revision of revisions) {
    const put = { type: "put", key: Buffer.from(`${revision}`), value: Buffer.alloc(1e6), version: 1 };
    const changes = [{ ...put, createRevision: revision, lease: BigInt(revision) }];
    const heading = { window: "w", leases: new Map([[BigInt(revision), revision === 302 ? 9 : 0]]) };
    yield decodeSegment(encodeSegment({ ...heading, revisions: [{ revision, time: 0, changes }] }), "segment");
  }
}

test("a seed brings a snapshot forward, and gives a TTL even to a lease that ended before it was recorded", async () => {
  const { folder, file } = scratch();
  const seed = await serve(receiver(file, "3.5.30", () => {}));
  await sendChain(seed, inPieces(snapshot), segments(301, 302, 303, 304), { to: { revision: 303 } }, signal);
  expect(fs.readdirSync(folder)).toEqual(["db"]);
  expect(summarizeDatabase(file)).toEqual({ clusterVersion: "3.5.0", revision: 303 });
  await digestOf(fs.createReadStream(file), "the result");
  using database = openBolt(file);
  const leases = [leaseEntry(302n, 9), leaseEntry(303n, unknownTTL)];
  expect([...database.root.bucket("lease").entries()]).toMatchObject(leases);
});

test.each([
  ["cut back to a target", undefined, 250],
  ["kept whole for the latest write", true, 301],
])("a snapshot that runs past its chain is %s", async (_, orLater, revision) => {
  const { file } = scratch();
  const seed = await serve(receiver(file, "3.5.30", () => {}));
  await sendChain(seed, inPieces(snapshot), segments(), { to: { revision: 250 }, orLater }, signal);
  expect(summarizeDatabase(file).revision).toBe(revision);
});

test.each([
  ["a hole", [302, 304, 305, 306, 307], "3.5.30", /revision 303 is missing/, "MissingSegment"],
  ["too few changes", [302], "3.5.30", /revisions 303 to 307 is missing/, "MissingSegment"],
  ["a snapshot from a newer etcd", [302, 303, 304, 305, 306, 307], "3.4.16", /newer than the cluster's/, "InvalidSpec"],
])("a chain with %s is refused for good, and leaves no file", async (_, revisions, version, message, reason) => {
  const { folder, file } = scratch();
  const seed = await serve(receiver(file, version, () => expect.unreachable()));
  const refusal = { permanent: true, reason, message: expect.stringMatching(message) };
  await expect(
    sendChain(seed, inPieces(snapshot), segments(...revisions), { to: { revision: 307 } }, signal),
  ).rejects.toMatchObject(refusal);
  expect(fs.readdirSync(folder)).toEqual([]);
});

test("a source's own error is the one that is reported", async () => {
  const seed = await serve(receiver(scratch().file, "3.5.30", () => expect.unreachable()));
  async function* failing() {
    yield snapshot.subarray(0, 4096);
    throw new Error("the bucket is gone");
  }
  await expect(sendSnapshot(seed, failing(), signal)).rejects.toThrow("the bucket is gone");
});

test("a survivor's database is served as a snapshot with its checksum", async () => {
  const survivor = await serve(serveDatabase(scratch(snapshot.subarray(0, -32)).file));
  expect(await servedRevision(survivor, signal)).toBe(301);
  expect(Buffer.concat(await Array.fromAsync(downloadDatabase(survivor, signal))).equals(snapshot)).toBe(true);
});

test("without the key, a snapshot can be neither fetched nor sent", async () => {
  const { folder, file } = scratch();
  const key = randomBytes(32);
  const survivor = { ...(await serve(serveDatabase(scratch(snapshot).file))), key };
  const seed = { ...(await serve(receiver(file, "3.5.30", () => expect.unreachable()))), key };
  await expect(Array.fromAsync(downloadDatabase(survivor, signal))).rejects.toThrow(/SSL|ECONNRESET/);
  await expect(sendSnapshot(seed, inPieces(snapshot), signal)).rejects.toThrow(/SSL|ECONNRESET/);
  expect(fs.readdirSync(folder)).toEqual([]);
});

async function seedsThatReceive(versions) {
  const seeds = versions.map((version) => ({ version, ...scratch() }));
  const to = await Promise.all(
    seeds.map(async ({ version, file, folder }, index) => ({
      ...(await serve(receiver(file, version, () => {}, `${folder}/hosts`))),
      alias: `seed-${index}`,
    })),
  );
  return { seeds, to };
}

test("several seeds receive one reading of the snapshot, and each other's addresses", async () => {
  const { seeds, to } = await seedsThatReceive(["3.5.30", "3.5.30"]);
  await sendSnapshot(to, inPieces(snapshot), signal);
  for (const { file, folder } of seeds) {
    expect(fs.readFileSync(file).equals(snapshot)).toBe(true);
    expect(fs.readFileSync(`${folder}/hosts`, "utf8")).toBe("127.0.0.1 seed-0\n127.0.0.1 seed-1\n");
  }
});

test("a transfer to several seeds fails with the error of its source, or of any seed", async () => {
  const failure = new Error("the store broke off");
  async function* breakingOff() {
    yield snapshot.subarray(0, 5000);
    throw failure;
  }
  const { seeds, to } = await seedsThatReceive(["3.5.30", "3.4.30"]);
  await expect(sendSnapshot(to, breakingOff(), signal)).rejects.toBe(failure);
  expect(seeds.filter(({ file }) => fs.existsSync(file))).toEqual([]);
  await expect(sendSnapshot(to, inPieces(snapshot), signal)).rejects.toThrow(/newer than/);
});

test("several seeds are not sent more than 256 MiB", async () => {
  const discard = async (request, response) => void request.resume().on("end", () => response.end());
  async function* endless() {
    for (const piece = Buffer.alloc(8 << 20); ;) yield piece;
  }
  const to = [await serve(discard), await serve(discard)];
  await expect(sendSnapshot(to, endless(), signal)).rejects.toThrow("the data is larger than 256 MiB");
});
