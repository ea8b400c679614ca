/** The look-up table of an index handler. It follows the caches even on a standby replica or while paused. */
import type { Logger } from "pino";
import type { Cache } from "../../runtime/cache.ts";
import { keyOf, type KubeObject } from "../../runtime/kube/objects.ts";
import { sleep } from "../../runtime/time.ts";
import { type Attempts, describeFailure, decideRetry } from "../retry.ts";
import type { Handler } from "./declaration.ts";
import { hasValue, parsed, selects } from "./filters.ts";
import { isFields } from "./json.ts";
import type { Index } from "./options.ts";

export class LiveIndex implements Index<unknown> {
  readonly handler: Handler;
  /** By key, then by the UID of the object that gave the value. */
  readonly #values = new Map<string, Map<string, unknown>>();
  readonly #keysByUid = new Map<string, string[]>();
  readonly #failing = new Map<string, Attempts & { excluded: boolean }>();

  constructor(handler: Handler) {
    this.handler = handler;
  }

  get(key: string): unknown[] {
    return [...(this.#values.get(key)?.values() ?? [])];
  }

  keys(): string[] {
    return [...this.#values.keys()];
  }

  follow(cache: Cache, log: Logger, signal: AbortSignal): void {
    const update = (object: KubeObject) => {
      const uid = uidOf(object);
      if (this.#failing.get(uid)?.excluded) return;
      try {
        const entries = this.#entriesOf(object);
        if (entries) this.#setEntries(uid, entries);
        this.#failing.delete(uid);
      } catch (err) {
        const { failures = 0, started = Date.now() } = this.#failing.get(uid) ?? {};
        const state = { failures: failures + 1, started, excluded: true };
        const verdict = decideRetry(err, { errors: "ignored", ...this.handler }, state);
        log.warn({ err, object: keyOf(object.metadata) }, describeFailure(`index "${this.handler.id}"`, err, verdict));
        if (verdict.next === "ignore") return;
        this.#setEntries(uid, []);
        this.#failing.set(uid, state);
        if (verdict.next !== "retry") return;
        void sleep(verdict.delay, signal).then(() => {
          state.excluded = false;
          const current = cache.get(object.metadata);
          if (current && !signal.aborted) update(current);
        });
      }
    };
    const forget = (object: KubeObject) => {
      this.#setEntries(uidOf(object), []);
      this.#failing.delete(uidOf(object));
    };
    cache.onChange((now, before) => {
      if (before && before.metadata.uid !== now?.metadata.uid) forget(before);
      if (now) update(now);
    });
    signal.addEventListener("abort", () => cache.list().forEach(forget));
  }

  #entriesOf(object: KubeObject): [string, unknown][] | undefined {
    const { handler } = this;
    if (!hasValue(handler, object) || !selects(handler, object)) return [];
    const result = handler.run({ body: parsed(handler.schema, structuredClone(object)), param: handler.param });
    if (result == null) return undefined;
    if (result instanceof Map) return [...(result as Map<string, unknown>)];
    if (result instanceof Promise) result.catch(() => undefined);
    else if (isFields(result)) return Object.entries(result);
    throw new Error("an index function must give an object or a Map of values by key, and must not be async");
  }

  #setEntries(uid: string, entries: [string, unknown][]): void {
    for (const key of this.#keysByUid.get(uid) ?? []) {
      const values = this.#values.get(key);
      values?.delete(uid);
      if (values?.size === 0) this.#values.delete(key);
    }
    for (const [key, value] of entries) this.#values.set(key, (this.#values.get(key) ?? new Map()).set(uid, value));
    if (entries.length === 0) this.#keysByUid.delete(uid);
    else
      this.#keysByUid.set(
        uid,
        entries.map(([key]) => key),
      );
  }
}

const uidOf = ({ metadata }: KubeObject) => metadata.uid ?? keyOf(metadata);
