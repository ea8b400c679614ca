import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { declare } from "../../src/framework/handlers/declaration.ts";
import { essenceOf, fromStored, toStored } from "../../src/framework/handlers/essence.ts";
import { LiveIndex } from "../../src/framework/handlers/indexes.ts";
import { diff, merged, replacement } from "../../src/framework/handlers/json.ts";
import { select } from "../../src/framework/handlers/selectors.ts";
import { Tasks } from "../../src/framework/handlers/timers-and-daemons.ts";
import { everything, Operator, PermanentError } from "../../src/framework/index.ts";
import { Store } from "../../src/runtime/cache.ts";
import { sleep } from "../../src/runtime/time.ts";
import { pod, silent } from "./mock-server.ts";

const widgets = () => new Operator({ name: "tester", log: silent }).on("widgets");

function useFakeTimers() {
  vi.useFakeTimers({ now: 0 });
  onTestFinished(() => vi.useRealTimers());
}

test.for<[string, object, string]>([
  ["create", { value: 1 }, "need a field"],
  ["update", { field: "a", value: 1, new: 2 }, "either value, or old and new"],
  ["create", { field: "a", old: 1 }, 'no option "old"'],
  ["create", { labels: { a: null } }, "must be a string, present, absent or a function"],
  ["create", { annotations: { a: undefined } }, "must be a string, present, absent or a function"],
  ["create", { retries: 0 }, "1 or more"],
  ["create", { backoff: "5s" }, "backoff must be a number of milliseconds"],
  ["event", { retries: 2 }, 'no option "retries"'],
  ["field", {}, "name the field"],
  ["field", { field: "spec..a" }, "must be a path"],
  ["field", { field: "metadata.resourceVersion" }, "changes with every write"],
  ["timer", { sharp: true }, "sharp needs an interval"],
  ["timer", { interval: 0 }, "more than 0"],
  ["validate", { operations: [] }, "one or more of CREATE"],
])("%s with %j is refused at declaration", ([kind, options, cure]) => {
  expect(() => widgets()[kind](options, () => undefined)).toThrow(cure);
});

test("two functions cannot share an id", () => {
  const handlers = widgets();
  handlers.create(() => 1);
  expect(() => handlers.create(() => 2)).toThrow('have the id "create"');
});

test("a name selects the core resource if there is one, and must otherwise be unambiguous", () => {
  const served = [
    ["", "Pod"],
    ["metrics.k8s.io", "Pod"],
    ["a.io", "Box"],
    ["b.io", "Box"],
    ["", "Event"],
  ].map(([group, kind]) => ({
    group,
    kind,
    version: "v1",
    plural: `${kind.toLowerCase()}s`,
    singular: kind.toLowerCase(),
    shortNames: [],
    categories: [],
    watchable: group !== "metrics.k8s.io",
  }));
  const groups = (selector) => select(selector, served).map(({ group }) => group);
  expect(groups("pods")).toEqual([""]);
  expect(groups("Box.b.io")).toEqual(["b.io"]);
  expect(groups(everything)).toEqual(["", "a.io", "b.io"]);
  expect(() => groups({ kind: "Box" })).toThrow("could mean boxs.a.io or boxs.b.io");
});

test("status, system metadata and bookkeeping are no change, unless a handler names the field", () => {
  const annotations = {
    "other.handlers.local/progress": "{}",
    "kubectl.kubernetes.io/last-applied-configuration": "{}",
  };
  const [before, after] = [pod("a", 1), { ...pod("a", 2, { annotations, finalizers: ["x"] }), status: { a: 1, b: 2 } }];
  const changes = (named) => diff(essenceOf(before, named), essenceOf(after, named)).map((change) => change.new);
  expect(changes([["metadata", "annotations"]])).toEqual([]);
  expect(changes([["status", "a"]])).toEqual([{ a: 1 }]);
});

test("a stored state fits its budget, and reads back as no change", async () => {
  const anyFields = fc.dictionary(fc.string(), fc.jsonValue({ stringUnit: "grapheme" }), {
    size: "medium",
    noNullPrototype: true,
  });
  await fc.assert(
    fc.property(anyFields, fc.boolean(), fc.integer({ min: 1000, max: 4000 }), (fields, secret, budget) => {
      const data = JSON.parse(JSON.stringify(fields));
      const object = { ...pod("a", 1), apiVersion: "v1", kind: secret ? "Secret" : "Other", data };
      const essence = essenceOf(object);
      const text = JSON.stringify(toStored(essence, object, budget));
      expect(Buffer.byteLength(text)).toBeLessThanOrEqual(budget);
      expect(diff(fromStored(JSON.parse(text), essence, object), essence)).toEqual([]);
    }),
    { numRuns: 300 },
  );
});

test("a handler's result replaces the previous one completely", () => {
  const [old, now] = [{ a: 1, b: { c: 1, d: 1 } }, { b: { c: 2 } }];
  expect(merged(old, replacement(old, now))).toEqual(now);
});

test.for<[object, number[]]>([
  [{ interval: 100 }, [0, 130, 260, 390]],
  [{ interval: 100, sharp: true, initialDelay: 50 }, [50, 150, 250, 350]],
  [{ interval: 20, sharp: true, initialDelay: 300 }, [300, 340, 380]],
  [{ idle: 100 }, [100, 350]],
  [{ idle: 100, interval: 50 }, [100, 180, 350]],
])("a 30 ms timer with %j and an edit at 250 starts at %j", async ([options, expected]) => {
  useFakeTimers();
  const starts = [];
  const target = {
    object: pod("a", 1),
    scope: { host: { client: { withSignal: () => undefined } } },
    invoke: () => starts.push(Date.now()) && sleep(30),
  };
  const timer = declare("timer", "pods", undefined, [options, () => undefined]);
  const tasks = new Tasks(target, () => undefined);
  const term = { signal: new AbortController().signal };
  tasks.start([timer], term);
  await vi.advanceTimersByTimeAsync(250);
  target.object = pod("a", 2, { labels: { edited: "" } });
  tasks.start([timer], term);
  await vi.advanceTimersByTimeAsync(150);
  expect(starts).toEqual(expected);
});

test("an index leaves an object out for the delay of a temporary error, and for good after a permanent one", async () => {
  useFakeTimers();
  let error;
  const entries = ({ body }) => {
    if (error) throw error;
    return { key: body.metadata.resourceVersion };
  };
  const index = new LiveIndex(declare("index", "pods", undefined, [{ errors: "temporary", backoff: 100 }, entries]));
  const cache = new Store({}, silent);
  index.follow(cache, silent, new AbortController().signal);
  const edit = (version, failure?) => {
    error = failure;
    cache.watched("MODIFIED", pod("a", version));
    return index.get("key");
  };
  expect([edit(1), edit(2, new Error("x")), edit(3)]).toEqual([["1"], [], []]);
  await vi.advanceTimersByTimeAsync(100);
  expect(index.get("key")).toEqual(["3"]);
  edit(4, new PermanentError("x"));
  await vi.advanceTimersByTimeAsync(1000);
  expect(edit(5)).toEqual([]);
});
