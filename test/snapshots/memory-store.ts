// An object store in memory, for cases that a real store cannot reproduce or would be too slow for.
import { buffer } from "node:stream/consumers";
import { StorageError } from "../../src/stores/error.ts";

/** `order` sorts a listing, and `now` is the store's own clock. `requests` counts as S3 would. */
export function memoryStore({ order = (keys) => keys.sort(), now = Date.now } = {}) {
  const objects = new Map();
  const store = {
    objects,
    requests: 0,
    async put(key, body, { metadata = {}, overwrite = true } = {}) {
      store.requests++;
      const bytes = Buffer.isBuffer(body) ? body : await buffer(body);
      if (!overwrite && objects.has(key)) throw new StorageError("ObjectExists", key);
      objects.set(key, { key, bytes, metadata, size: bytes.length, modified: now() });
    },
    async *get(key) {
      store.requests++;
      if (!objects.has(key)) throw new StorageError("ObjectNotFound", key);
      yield objects.get(key).bytes;
    },
    async stat(key) {
      store.requests++;
      return objects.get(key);
    },
    async *list(prefix, pageSize = 1000) {
      store.requests++;
      for (const [index, key] of order([...objects.keys()].filter((name) => name.startsWith(prefix))).entries()) {
        if (index > 0 && index % pageSize === 0) store.requests++;
        if (objects.has(key)) yield objects.get(key);
      }
    },
    async *folders(prefix) {
      store.requests++;
      const inside = order([...objects.keys()].filter((key) => key.startsWith(prefix)));
      yield* new Set(inside.flatMap((key) => /^([^/]*)\//.exec(key.slice(prefix.length))?.[1] ?? []));
    },
    async remove(key) {
      store.requests++;
      objects.delete(key);
    },
    async discardUnfinished() {},
    close() {},
  };
  return store;
}
