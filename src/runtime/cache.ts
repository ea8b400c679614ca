/**
 * An informer-style cache of one resource. An object is never replaced by an older version, and a listener that throws
 * cannot corrupt the cache.
 */
import type { Logger } from "pino";
import { keyOf, type KubeObject, type ObjectRef } from "./kube/objects.ts";

export type Listener<T> = (now: T | undefined, before: T | undefined) => void;

/** Its objects are shared: copy one before changing it. */
export interface Cache<T extends KubeObject = KubeObject> {
  get(ref: ObjectRef): T | undefined;
  list(): T[];
  byIndex(index: string, key: string): T[];
  onChange(listener: Listener<T>): void;
  /** Stores the result of our own write, unless the watch has already delivered a later version or a deletion. */
  remember(object: T): void;
}

export interface StoreOptions<T> {
  /** Drops what is not needed, to save memory. `managedFields` is always dropped. */
  trim?: (object: T) => T;
  indexes?: Record<string, (object: T) => string[]>;
}

interface Index<T> {
  keysOf: (object: T) => string[];
  entries: Map<string, Set<T>>;
}

export class Store<T extends KubeObject> implements Cache<T> {
  /** The resource version up to which the watch has shown every change. */
  position = "";
  readonly #objects = new Map<string, T>();
  /** Remembered objects that the watch has not reached, and when each was remembered. */
  readonly #ahead = new Map<string, number>();
  readonly #indexes = new Map<string, Index<T>>();
  readonly #listeners: Listener<T>[] = [];
  readonly #trim: StoreOptions<T>["trim"];
  readonly #log: Logger;

  constructor({ trim, indexes = {} }: StoreOptions<T>, log: Logger) {
    this.#trim = trim;
    this.#log = log;
    for (const [name, keysOf] of Object.entries(indexes)) this.#indexes.set(name, { keysOf, entries: new Map() });
  }

  get(ref: ObjectRef): T | undefined {
    return this.#objects.get(keyOf(ref));
  }

  list(): T[] {
    return [...this.#objects.values()];
  }

  byIndex(name: string, key: string): T[] {
    const index = this.#indexes.get(name);
    if (!index) throw new Error(`the cache has no index "${name}"; it has: ${[...this.#indexes.keys()].join(", ")}`);
    return [...(index.entries.get(key) ?? [])];
  }

  onChange(listener: Listener<T>): void {
    this.#listeners.push(listener);
  }

  remember(object: T): void {
    const key = keyOf(object.metadata);
    const version = versionOf(object);
    if (!isLater(version, this.position) || !isLater(version, versionOf(this.#objects.get(key)))) return;
    this.#ahead.set(key, performance.now());
    this.#set(key, this.shrink(object));
  }

  shrink(object: T): T {
    const { managedFields: _, ...metadata } = object.metadata;
    const lean = { ...object, metadata };
    const trimmed = this.#guarded(() => this.#trim?.(lean)) ?? lean;
    // The cache cannot work without these, whatever `trim` keeps.
    const { name, namespace, uid, resourceVersion } = metadata;
    if (trimmed.metadata !== metadata) {
      trimmed.metadata = { ...trimmed.metadata, name, namespace, uid, resourceVersion };
    }
    return trimmed;
  }

  /** Replaces the contents with a complete list, requested at `askedAt`, whose objects have been through `shrink`. */
  listed(objects: T[], position: string, askedAt: number): void {
    this.position = position;
    for (const [key, rememberedAt] of this.#ahead) {
      if (rememberedAt < askedAt || !isLater(versionOf(this.#objects.get(key)), position)) this.#ahead.delete(key);
    }
    const listed = new Map(objects.map((object) => [keyOf(object.metadata), object]));
    for (const key of new Set([...this.#objects.keys(), ...listed.keys()])) {
      if (!this.#ahead.has(key)) this.#set(key, listed.get(key));
    }
  }

  watched(type: "ADDED" | "MODIFIED" | "DELETED", object: T): void {
    const key = keyOf(object.metadata);
    this.position = versionOf(object);
    if (this.#ahead.has(key) && isLater(versionOf(this.#objects.get(key)), this.position)) return;
    this.#ahead.delete(key);
    this.#set(key, type === "DELETED" ? undefined : this.shrink(object));
  }

  /** Drops each remembered object that the watch has passed without delivering, since it cannot match the selectors. */
  bookmarked(position: string): void {
    this.position = position;
    for (const key of this.#ahead.keys()) {
      if (isLater(versionOf(this.#objects.get(key)), position)) continue;
      this.#ahead.delete(key);
      this.#set(key, undefined);
    }
  }

  #set(key: string, now: T | undefined): void {
    const before = this.#objects.get(key);
    if (versionOf(now) === versionOf(before) && now?.metadata.uid === before?.metadata.uid) return;
    if (now) this.#objects.set(key, now);
    else this.#objects.delete(key);
    for (const index of this.#indexes.values()) {
      if (before) this.#guarded(() => removeFromIndex(index, before));
      if (now) this.#guarded(() => addToIndex(index, now));
    }
    for (const listener of this.#listeners) this.#guarded(() => listener(now, before));
  }

  #guarded<R>(callback: () => R): R | undefined {
    const report = (err: unknown) => this.#log.error({ err }, "a cache's callback failed");
    try {
      const result = callback();
      if (result instanceof Promise) result.catch(report);
      return result;
    } catch (error) {
      report(error);
      return undefined;
    }
  }
}

function addToIndex<T>({ keysOf, entries }: Index<T>, object: T): void {
  for (const key of keysOf(object)) entries.set(key, (entries.get(key) ?? new Set<T>()).add(object));
}

function removeFromIndex<T>({ keysOf, entries }: Index<T>, object: T): void {
  for (const key of keysOf(object)) {
    const entry = entries.get(key);
    entry?.delete(object);
    if (entry?.size === 0) entries.delete(key);
  }
}

const versionOf = (object: KubeObject | undefined) => object?.metadata.resourceVersion ?? "";

/** Versions of one resource are decimal numbers of any length. */
const isLater = (a: string, b: string) => (a.length === b.length ? a > b : a.length > b.length);
