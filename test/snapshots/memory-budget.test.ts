import { setImmediate as turn } from "node:timers/promises";
import { zstdCompressSync } from "node:zlib";
import { expect, test } from "vitest";
import { sleep } from "../../src/runtime/time.ts";
import { readSegment } from "../../src/snapshots/catalog/read-segment.ts";
import { encodeSegment } from "./encode-segment.ts";
import { MemoryBudget, memoryFor, MiB } from "../../src/snapshots/memory/budget.ts";
import { memoryStore } from "./memory-store.ts";

function setUp() {
  const budget = new MemoryBudget();
  const granted = new Map();
  const stop = new AbortController();
  const ask = (holder, name, bytes = memoryFor.snapshot, lock?) =>
    budget
      .shareOf(holder, stop.signal)
      .reserve(bytes, lock)
      .then(
        (reservation) => granted.set(name, reservation),
        () => {},
      );
  const release = (name) => (granted.get(name)[Symbol.dispose](), granted.delete(name), turn());
  return { budget, granted, ask, release, stop };
}

test("eight backups of one namespace that never end leave memory for another namespace's", async () => {
  const { granted, ask } = setUp();
  for (let count = 0; count < 8; count++) void ask("hung", count);
  void ask("other", "theirs");
  await turn();

  expect([...granted.keys()]).toEqual([0, 1, 2, "theirs"]);
});

test("a namespace that holds nothing is served before those that came earlier and hold some", async () => {
  const { granted, ask, release } = setUp();
  for (const name of ["a1", "a2", "a3", "a4", "b1", "c1", "d1"]) void ask(name[0], name);
  await turn();
  expect(granted.has("d1")).toBe(false);

  await release("a1");

  expect([granted.has("d1"), granted.has("a4")]).toEqual([true, false]);
});

test("reservations with the same lock are granted one at a time", async () => {
  const { granted, ask, release } = setUp();
  for (const name of ["a", "b"]) void ask(name, name, 0, "lock");
  await turn();
  expect([...granted.keys()]).toEqual(["a"]);

  await release("a");

  expect([...granted.keys()]).toEqual(["b"]);
});

test("a wait that is aborted takes nothing", async () => {
  const { budget, granted, ask, release, stop } = setUp();
  for (let count = 0; count < 8; count++) void ask("ns", count);
  await turn();

  stop.abort();
  for (const name of Array.from(granted.keys())) await release(name);

  expect(budget.used).toBe(0);
});

test("large segments are loaded one at a time", async () => {
  const [store, budget] = [memoryStore(), new MemoryBudget()];
  const changes = [{ type: "delete", key: Buffer.alloc(7 * MiB) }];
  const segment = encodeSegment({ window: "w", leases: new Map(), revisions: [{ revision: 2, time: 0, changes }] });
  await store.put("key", zstdCompressSync(segment));
  const read = () =>
    readSegment(
      store,
      { key: "key", window: "w", first: 2, last: 2 },
      undefined,
      budget.shareOf("ns", AbortSignal.timeout(30_000)),
    );

  const first = await read();
  const requests = store.requests;
  const second = read();
  expect(await Promise.race([second, sleep(500).then(() => "waits")])).toBe("waits");
  expect(store.requests).toBe(requests + 1);
  first[Symbol.dispose]();

  expect((await second).bytes.equals(segment)).toBe(true);
});
