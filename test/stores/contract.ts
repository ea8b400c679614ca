// What the operator relies on in every store. The stores that need the lab run this from e2e/backup.
import { createHash, randomBytes } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { partSize } from "../../src/stores/parts.ts";
import type { PutOptions, Store } from "../../src/stores/store.ts";

const fresh: PutOptions = { metadata: {}, overwrite: false };
const sha256 = (bytes: Buffer) => createHash("sha256").update(bytes).digest("hex");

async function* inPieces(bytes: Buffer, fault?: Error) {
  for (let at = 0; at < bytes.length; at += 100_000) yield bytes.subarray(at, at + 100_000);
  if (fault) throw fault;
}

const keysIn = async (store: Store, prefix: string, pageSize?: number) =>
  (await Array.fromAsync(store.list(prefix, pageSize), ({ key }) => key)).sort();

/** `open` resolves to an empty store, which it closes when the test ends. */
export function storeContract(open: (signal: AbortSignal) => Promise<Store>) {
  const openStore = () => open(new AbortController().signal);

  test("an object comes back with its bytes, size, time and metadata", async () => {
    const [store, before] = [await openStore(), Date.now()];
    const metadata = { revision: "42", owner: "a/b=c d" };
    await store.put("a/b", Buffer.from("text"), { ...fresh, metadata });

    expect(String(await buffer(store.get("a/b")))).toBe("text");
    const stored = await store.stat("a/b");
    expect(stored).toMatchObject({ key: "a/b", size: 4, metadata });
    expect(stored?.modified).toBeGreaterThan(before - 2000);
    expect(await Array.fromAsync(store.list(""))).toEqual([{ key: "a/b", size: 4, modified: expect.any(Number) }]);
  });

  test.for([0, partSize, partSize + 1])("a stream of %i bytes is stored whole", async (size) => {
    const [store, bytes] = [await openStore(), randomBytes(size)];
    await store.put("big", inPieces(bytes), { ...fresh, metadata: { size: "big" } });

    expect(sha256(await buffer(store.get("big")))).toBe(sha256(bytes));
    expect(await store.stat("big")).toMatchObject({ size, metadata: { size: "big" } });
  });

  test("a name may hold any text", async () => {
    const [store, key] = [await openStore(), "é x/a+b&c=d?e#f%20_v1_2026-03-01-14:30:00"];
    await store.put(key, Buffer.from("text"), fresh);

    expect(await keysIn(store, "é x/a+")).toEqual([key]);
    expect(String(await buffer(store.get(key)))).toBe("text");
    await store.remove(key);
    expect(await keysIn(store, "")).toEqual([]);
  });

  test("an object is replaced, with its metadata, only if that is asked for", async () => {
    const store = await openStore();
    await store.put("a", Buffer.from("old"), { ...fresh, metadata: { old: "yes" } });

    await expect(store.put("a", Buffer.from("new"), fresh)).rejects.toMatchObject({ reason: "ObjectExists" });
    expect(String(await buffer(store.get("a")))).toBe("old");
    await store.put("a", Buffer.from("new"), { overwrite: true, metadata: { new: "yes" } });
    expect(String(await buffer(store.get("a")))).toBe("new");
    expect((await store.stat("a"))?.metadata).toEqual({ new: "yes" });
  });

  test("a stream that fails leaves the old object, and its error is passed on", async () => {
    const [store, fault] = [await openStore(), new Error("etcd went away")];
    await store.put("a", Buffer.from("old"), fresh);

    const put = store.put("a", inPieces(Buffer.alloc(partSize + 1), fault), { ...fresh, overwrite: true });
    await expect(put).rejects.toBe(fault);
    await store.discardUnfinished("a");
    expect(await keysIn(store, "")).toEqual(["a"]);
    expect(String(await buffer(store.get("a")))).toBe("old");
  });

  test("a missing object is absent, cannot be read, and counts as removed", async () => {
    const store = await openStore();
    await store.put("folder/a", Buffer.from("text"), fresh);

    for (const key of ["missing", "folder", "folder/missing"]) {
      expect(await store.stat(key)).toBeUndefined();
      await expect(buffer(store.get(key))).rejects.toMatchObject({ reason: "ObjectNotFound" });
      await store.remove(key);
    }
    expect(await keysIn(store, "")).toEqual(["folder/a"]);
  });

  test("a listing takes any prefix and spans pages, and a folder exists while it holds something", async () => {
    const store = await openStore();
    const keys = ["db_changes/w1/1", "db_changes/w1/2", "db_changes/w2/1", "db_v1", "db_v2", "other"];
    for (const key of keys) await store.put(key, Buffer.from(key), fresh);

    expect(await keysIn(store, "db", 2)).toEqual(keys.slice(0, 5));
    expect(await keysIn(store, "db_v")).toEqual(["db_v1", "db_v2"]);
    expect(await keysIn(store, "none/")).toEqual([]);
    expect((await Array.fromAsync(store.folders("db_changes/"))).sort()).toEqual(["w1", "w2"]);
    await store.remove("db_changes/w2/1");
    expect(await Array.fromAsync(store.folders("db_changes/"))).toEqual(["w1"]);
  });
}
