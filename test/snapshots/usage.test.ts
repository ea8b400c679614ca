import { createHash, randomUUID } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import * as fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { header, meta } from "../../src/snapshots/formats/bolt/layout.ts";
import { writeBolt } from "../../src/snapshots/formats/bolt/writer.ts";
import { changeEntry, leaseEntry } from "../../src/snapshots/formats/mvcc.ts";
import { growthOf } from "../../src/snapshots/usage/growth.ts";
import { usageOf } from "../../src/snapshots/usage/snapshot-usage.ts";

const folder = fs.mkdtempDisposableSync(`${os.tmpdir()}/usage-`);
afterAll(() => folder.remove());

const pageSize = 4096;

/** A write is a key in latin1, the size of its value or "delete", and a lease. */
type Write = [key: string, size?: number | "delete", lease?: number];

function changesOf(writes: Write[]) {
  const versions = new Map();
  return writes.flatMap(([name, size = 10, lease = 0]) => {
    const key = Buffer.from(name, "latin1");
    if (size === "delete") return versions.delete(name) ? { type: "delete", key } : [];
    const version = versions.set(name, (versions.get(name) ?? 0) + 1).get(name);
    return { type: "put", key, value: Buffer.alloc(size, 2), createRevision: 2, version, lease: BigInt(lease) };
  });
}

async function databaseOf(writes: Write[], leases = 0) {
  const path = `${folder.path}/${randomUUID()}`;
  const key = changesOf(writes).map((change, index) => changeEntry(change, index + 2, 0));
  const lease = times(leases, (index) => leaseEntry(BigInt(index + 1), 60));
  await writeBolt(path, pageSize, new Map(Object.entries({ key, lease })));
  return fs.readFileSync(path);
}

async function* streamOf(bytes: Buffer, size = 32_768) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}

const times = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, index) => make(index));
const id = (index: number, encoding = "hex") => createHash("md5").update(String(index)).digest(encoding);
const textOf = ({ name }) => Buffer.from(name, "base64").toString("latin1");
const labelOf = (group) => textOf(group) + { key: "", prefix: "*", rest: "* (rest)" }[group.covers];
const measure = async (writes: Write[], leases = 0) => usageOf(streamOf(await databaseOf(writes, leases)), folder.path);

test("each group's keys, bytes and leases are those that a replay of the writes gives, in however many rounds", async () => {
  const key = fc.tuple(fc.constantFrom("/a/", "/a/b/", "\xff", "word", "x".repeat(300)), fc.nat(12));
  const size = fc.oneof(fc.nat(50), fc.nat(20_000), fc.constant("delete"));
  const write = fc.tuple(
    key.map((parts) => parts.join("")),
    size,
    fc.nat(5),
  );
  const cases = [
    fc.array(write, { size: "large" }),
    fc.integer({ min: 50, max: 9000 }),
    fc.integer({ min: 5, max: 500 }),
  ];
  await fc.assert(
    fc.asyncProperty(...cases, async (writes, chunkSize, capacity) => {
      const usage = await usageOf(streamOf(await databaseOf(writes, 5), chunkSize), folder.path, capacity);

      const changes = changesOf(writes).map((change, index) => {
        const { key, value } = changeEntry(change, index + 2, 0);
        return { ...change, name: change.key.toString("latin1"), size: key.length + value.length };
      });
      const isLive = (change) =>
        change.type === "put" && changes.findLast(({ name }) => name === change.name) === change;
      const depthOf = (group) => textOf(group).length + Number(group.covers === "key");
      const groupOf = ({ name }) =>
        usage.groups
          .filter((group) => (group.covers === "key" ? name === textOf(group) : name.startsWith(textOf(group))))
          .sort((a, b) => depthOf(b) - depthOf(a))[0];
      const sum = (some) => some.reduce((bytes, { size }) => bytes + size, 0);
      const amountsOf = (some) => ({
        keys: some.filter(isLive).length,
        liveBytes: sum(some.filter(isLive)),
        historyBytes: sum(some.filter((change) => !isLive(change))),
        leases: new Set(some.filter(isLive).flatMap(({ lease }) => lease || [])).size,
      });
      const all = amountsOf(changes);
      expect(usage).toMatchObject({
        ...all,
        leases: 5,
        leasesWithoutKeys: 5 - all.leases,
        revision: changes.length + 1,
      });
      const byGroup = Map.groupBy(changes, groupOf);
      expect(new Set(byGroup.keys())).toEqual(new Set(usage.groups));
      for (const [group, own] of byGroup) expect(group).toMatchObject(amountsOf(own));
    }),
    { numRuns: 25 },
  );
});

describe("the depth", () => {
  const many = (length: number, name: (index: number) => string, size = 100) =>
    times(length, (index): Write => [name(index), size]);

  test.for<[string, Write[], string[]]>([
    [
      "goes down to the resource, and to the namespace that stands out",
      [
        ...many(3000, (i) => `/registry/events/shop/${id(i)}`),
        ...many(600, (i) => `/registry/events/team${i % 60}/${id(i)}`),
        ...many(1000, (i) => `/registry/pods/team${i % 60}/${id(i)}`),
        ...many(10, (i) => `/registry/roles/${i}`),
      ],
      ["/registry/events/shop/*", "/registry/pods/team*", "/registry/events/team*", "* (rest)"],
    ],
    ["stops above IDs that are directories", many(5000, (i) => `/jobs/${id(i)}/state`), ["/jobs/*"]],
    ["stops above shards of one size", many(5000, (i) => `data/${i % 10}/${id(i)}`), ["data/*"]],
    [
      "follows other separators",
      [...many(2000, (i) => `cache:user:${i}`), ...many(1000, (i) => `lock.${id(i)}`)],
      ["cache:user:*", "lock.*"],
    ],
    [
      "finds words where there is no separator",
      [...many(2000, (i) => `session${id(i)}`), ...many(1000, (i) => `user${100_000 + i}`)],
      ["session*", "user*"],
    ],
    ["is none for keys with nothing in common", many(5000, (i) => id(i)), ["*"]],
    [
      "finds the first byte of binary keys",
      [...many(2000, (i) => `\xfe${id(i, "latin1")}`), ...many(1000, (i) => `\x01${id(i, "latin1")}`)],
      ["\xfe*", "\x01*"],
    ],
    [
      "reaches one key with much history, and many keys with few bytes",
      [...many(50, () => "/app/state", 100_000), ...many(500, (i) => `/app/locks/${id(i)}`, 0)],
      ["/app/state", "/app/locks/*"],
    ],
    ["is none for an empty database", [], []],
  ])("%s", async ([, writes, labels]) => {
    expect((await measure(writes)).groups.map(labelOf)).toEqual(labels);
  });

  test("gives at most 20 groups", async () => {
    const { groups } = await measure(many(4000, (i) => `/app${i % 40}/${id(i)}`).map(([key]) => [key.slice(4)]));
    expect(groups).toHaveLength(20);
    expect(groups.reduce((sum, { keys }) => sum + keys, 0)).toBe(4000);
  });
});

describe("a file", () => {
  const writes = times(200, (index): Write => [`/a/${index}`, 500]);

  test("counts a freed page as free, though it still holds keys and claims the pages after it", async () => {
    const sound = await databaseOf(writes);
    const [firstLeaf, pages] = [3, sound.length / pageSize];
    const stale = Buffer.from(sound.subarray(firstLeaf * pageSize, (firstLeaf + 1) * pageSize));
    stale.writeBigUInt64LE(BigInt(pages), header.id);
    const file = Buffer.concat([sound, stale]);
    for (const page of [0, 1]) file.writeBigUInt64LE(BigInt(pages + 1), page * pageSize + meta.pages);
    // The free list becomes an empty leaf whose overflow covers the leaves that are in use.
    file.writeUInt16LE(2, 2 * pageSize + header.kind);
    file.writeUInt32LE(10, 2 * pageSize + header.overflow);

    const before = await usageOf(streamOf(sound), folder.path);
    expect(before.keys).toBe(200);
    expect(await usageOf(streamOf(file), folder.path)).toEqual({
      ...before,
      fileBytes: file.length,
      freeBytes: before.freeBytes + pageSize,
    });
  });

  test.for([
    ["is cut short", (file) => file.subarray(0, -pageSize)],
    ["is no etcd database", (file) => file.fill("x")],
    ["neither a branch nor a leaf", (file) => file.fill(0, 4 * pageSize, 5 * pageSize)],
    ["neither a branch nor a leaf", (file) => file.fill(0xff, 4 * pageSize + header.size, 5 * pageSize)],
  ])("is refused with the words: %s", async ([words, damage]) => {
    await expect(usageOf(streamOf(damage(await databaseOf(writes))), folder.path)).rejects.toThrow(words);
    expect(fs.globSync(`${folder.path}/etcd-keys-*`)).toEqual([]);
  });
});

test.for([100, 100_000])("growth tells a leak from churn and from a hot key, with room for %i keys", async (room) => {
  const writes = times(1000, (index): Write[] => [
    [`/leak/${id(index)}`, 100],
    [`/queue/${id(index)}`, 10],
    [`/queue/${id(index)}`, "delete"],
    ...(index % 2 ? [["/state/leader", 1000] as Write] : []),
    ...(index % 100 ? [] : [["/state/epoch", 1] as Write]),
  ]).flat();
  async function* changes() {
    yield* changesOf(writes).map((change, index) => ({ change, revision: index + 2, time: index }));
  }
  const growth = await growthOf(changes(), folder.path, room);

  expect(growth).toMatchObject({ addedKeys: 1002, writes: 3510, from: { revision: 2 }, to: { revision: 3511 } });
  expect(growth.groups.map((group) => [labelOf(group), group.addedKeys, group.writes])).toEqual([
    ["/state/leader", 1, 500],
    ["/leak/*", 1000, 1000],
    ["/queue/*", 0, 2000],
    ["* (rest)", 1, 10],
  ]);
  expect(growth.mostWritten.map(({ writes }) => writes)).toEqual([500, 10, ...Array(8).fill(2)]);
  expect(growth.mostWritten[0]).toMatchObject({ name: btoa("/state/leader"), writtenBytes: 500 * 1013 });
});
