import { randomBytes } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import { buffer } from "node:stream/consumers";
import { afterEach, expect, test, vi } from "vitest";
import { MiB } from "../../src/snapshots/memory/budget.ts";
import { judgeGrowth } from "../../src/snapshots/transfer/database-growth.ts";
import { Spool } from "../../src/snapshots/transfer/spool.ts";

const usage = ([size, inUse]) => ({ size: size * MiB, inUse: inUse * MiB });

test.for([
  ["a few writes", [100, 100], [104, 104], 256, "continue"],
  ["steady growth", [100, 100], [120, 120], 256, "hurry"],
  ["halfway to the quota", [100, 100], [180, 180], 256, "stop"],
  ["a retry that reuses the pages of the last try", [180, 100], [180, 179], 256, "hurry"],
  ["a retry that would grow the file further", [180, 100], [181, 181], 256, "stop"],
  ["a nearly full database", [240, 240], [243, 243], 256, "hurry"],
  ["a database that is over its quota already", [260, 260], [261, 261], 256, "continue"],
  ["a large database whose quota is unknown", [3000, 3000], [3100, 3100], 0, "hurry"],
])("an open snapshot and %s", ([, start, now, quota, verdict]) => {
  expect(judgeGrowth(usage(start), usage(now), quota * MiB)).toBe(verdict);
});

afterEach(() => void vi.restoreAllMocks());

function spoolOf(chunks, { free = 0.5, error = "" } = {}) {
  vi.spyOn(fs.promises, "statfs").mockResolvedValue({ bavail: free * 1e6, blocks: 1e6, bsize: 4096 });
  const closed = Promise.withResolvers();
  async function* source() {
    try {
      yield* chunks;
      if (error) throw new Error(error);
    } finally {
      closed.resolve();
    }
  }
  const spool = new Spool(source(), new AbortController().signal);
  return { spool, reader: spool.read(), closed: closed.promise };
}
const chunks = Array.from({ length: 40 }, () => randomBytes(500_001));

test("a spool lets its source end while the reader is stalled, and leaves no file behind", async () => {
  const { spool, reader, closed } = spoolOf(chunks);
  const { value: first } = await reader.next();
  await spool.start(20 * MiB);
  await closed;

  expect(fs.readdirSync(os.tmpdir()).filter((name) => name.startsWith("etcd-snapshot-"))).toEqual([]);
  expect(Buffer.concat([first, await buffer(reader)]).equals(Buffer.concat(chunks))).toBe(true);
});

test("a spool passes its source's error on", async () => {
  const { spool, reader } = spoolOf(chunks, { error: "the member is gone" });
  await spool.start(20 * MiB);
  await expect(buffer(reader)).rejects.toThrow("the member is gone");
});

test("a spool leaves a nearly full disk alone, and the stream goes on without it", async () => {
  const { spool, reader } = spoolOf(chunks, { free: 0.151 });
  await expect(spool.start(20 * MiB)).rejects.toThrow("too little free space");
  expect((await buffer(reader)).equals(Buffer.concat(chunks))).toBe(true);
});
