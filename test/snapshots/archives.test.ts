// Snapshots as other tools write them.
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import { buffer } from "node:stream/consumers";
import { crc32, deflateRawSync, gunzipSync, gzipSync } from "node:zlib";
import { pack } from "tar-stream";
import { expect, test } from "vitest";
import { plainSnapshot } from "../../src/snapshots/formats/snapshot.ts";
import { unpack } from "../../src/snapshots/replay/unpack.ts";

const snapshot = gunzipSync(fs.readFileSync(`${import.meta.dirname}/../restore/etcd-3.5.db.gz`));
const database = snapshot.subarray(0, -32);
const notes = Buffer.concat([Buffer.from("PK\x07\x08PK\x03\x04"), randomBytes(5000)]);

function tar(...files: Buffer[]) {
  const archive = pack();
  archive.entry({ name: "backup/", type: "directory" });
  for (const [index, file] of files.entries()) archive.entry({ name: `backup/${index}` }, file);
  archive.finalize();
  return buffer(archive as AsyncIterable<Buffer>);
}

const words = (...values: number[]) => Buffer.from(Uint32Array.from(values).buffer);

/** Go's archive/zip, which k3s and RKE use, writes a file's sizes after its data. */
function zip(style: "sizes first" | "stored" | "Go" | "Go, 64-bit", ...files: Buffer[]) {
  const entries = files.flatMap((file) => {
    const data = style === "stored" ? file : deflateRawSync(file);
    const sizes = style === "Go, 64-bit" ? [data.length, 0, file.length, 0] : [data.length, file.length];
    const [described, follows] = [words(crc32(file), ...sizes), style.startsWith("Go")];
    const start = Buffer.from([20, 0, follows ? 8 : 0, 0, style === "stored" ? 0 : 8, 0, 0, 0, 0, 0]);
    const header = [words(0x04034b50), start, follows ? words(0, 0, 0) : described, words(2), Buffer.from("db")];
    return [...header, data, ...(follows ? [words(0x08074b50), described] : [])];
  });
  // The central directory is not read.
  return Buffer.concat([...entries, words(0x02014b50), Buffer.alloc(64)]);
}

async function* inPieces(bytes: Buffer, size: number) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

const read = (stored: Buffer, { size = 65_536, skipHashCheck = false } = {}) =>
  buffer(plainSnapshot(inPieces(stored, size), "it", { skipHashCheck }));

const archives: Record<string, Buffer> = {
  gzip: gzipSync(snapshot),
  "tar.gz": gzipSync(await tar(notes, snapshot, notes)),
  tar: await tar(snapshot),
  zip: zip("sizes first", notes, snapshot),
  "zip without compression": zip("stored", notes, snapshot),
  "zip from Go": zip("Go", Buffer.alloc(0), notes, snapshot, notes),
  "zip from Go with 64-bit sizes": zip("Go, 64-bit", notes, snapshot),
};

test.for(Object.keys(archives))("a snapshot in %s reads as a plain one, however it arrives", async (name) => {
  for (const size of [13, 1000, 1e6]) expect((await read(archives[name], { size })).equals(snapshot)).toBe(true);
});

test.for(Object.keys(archives))("a snapshot in %s that is cut short or changed is refused", async (name) => {
  const whole = archives[name];
  const at =
    name === "tar.gz" ? whole.length >> 1 : whole.length - (name.startsWith("zip from Go") ? 150 : whole.length >> 4);
  for (const damaged of [whole.subarray(0, at), Buffer.from(whole).fill(whole[at] ^ 1, at, at + 1)]) {
    await expect(read(damaged)).rejects.toMatchObject({ reason: "CorruptSnapshot" });
  }
});

test("an archive must hold exactly one database", async () => {
  await expect(read(await tar(notes))).rejects.toThrow(/no etcd database/);
  await expect(read(zip("Go", snapshot, snapshot))).rejects.toThrow(/several etcd databases/);
});

test.for(Object.keys(archives))("a lost connection is not taken for damage to a snapshot in %s", async (name) => {
  const fault = new Error("connection reset");
  async function* broken() {
    yield archives[name].subarray(0, archives[name].length - 2000);
    throw fault;
  }
  await expect(buffer(plainSnapshot(broken(), "it"))).rejects.toBe(fault);
});

test("a database with no checksum is accepted only on request, and the refusal names the field", async () => {
  await expect(read(database)).rejects.toThrow(/member\/snap\/db, which has no checksum.*skipHashCheck/);
  for (const stored of [database, gzipSync(await tar(notes, database))]) {
    expect((await read(stored, { skipHashCheck: true })).equals(snapshot)).toBe(true);
  }
});

test("skipHashCheck does not excuse a wrong checksum", async () => {
  const changed = Buffer.concat([database, Buffer.alloc(32)]);
  await expect(read(changed, { skipHashCheck: true })).rejects.toMatchObject({ reason: "CorruptSnapshot" });
});

test.for([
  ["cut short at a page", database.subarray(0, 12_288)],
  ["overwritten", Buffer.from(database).fill(0xab, 8192)],
] as const)("skipHashCheck refuses a database that is %s", async ([, damaged]) => {
  using folder = fs.mkdtempDisposableSync(`${os.tmpdir()}/unpack-`);
  fs.writeFileSync(`${folder.path}/db`, damaged);
  const unpacking = unpack(`${folder.path}/db`, `${folder.path}/out`, { skipHashCheck: true });
  await expect(unpacking).rejects.toMatchObject({ reason: "CorruptSnapshot" });
  expect(fs.readdirSync(folder.path)).toEqual(["db"]);
});
