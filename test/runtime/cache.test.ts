import { describe, expect, test } from "vitest";
import { pods } from "../../src/framework/index.ts";
import { Store } from "../../src/runtime/cache.ts";
import { mockServer, pod, silent, until } from "../framework/mock-server.ts";

const contents = (cache) => cache.list().map(({ metadata }) => `${metadata.name}@${metadata.resourceVersion}`);

describe("a watch", () => {
  test.for<[string, (call) => unknown]>([
    ["a reset", ({ request }) => request.socket.resetAndDestroy()],
    ["a 500", ({ json }) => json(500, { message: "broken" })],
    ["a 500 in the stream", ({ send }) => send("ERROR", { code: 500, message: "broken" })],
    ["a silent socket", ({ response }) => response.flushHeaders()],
    ["half a line", ({ response }) => response.end('{"type":"ADD')],
    ["a line that is not JSON", ({ response }) => response.write("<html>\n")],
  ])("resumes from its bookmark after %s", async ([name, fault]) => {
    const server = await mockServer((call, count) => {
      if (!call.query.watch) return call.list([pod("a", 1)], 1);
      if (count === 2) return call.send("BOOKMARK", { metadata: { resourceVersion: "7" } }) && call.response.end();
      return count === 3 ? fault(call) : call.send("ADDED", pod("b", 8));
    });
    const operator = server.operator({ requestTimeout: name === "a silent socket" ? 4000 : 3_600_000 });
    const cache = operator.cache(pods);
    await operator.start();
    await until(() => expect(contents(cache)).toEqual(["a@1", "b@8"]));
    expect(server.calls.slice(0, 4).map(({ query }) => query.resourceVersion)).toEqual([undefined, "1", "7", "7"]);
  });

  test.for<[string, (call) => unknown]>([
    ["as a status", ({ json }) => json(410, { message: "too old" })],
    ["in the stream", ({ send }) => send("ERROR", { code: 410, message: "too old" })],
  ])("lists again after a 410 %s, and reports only what changed", async ([, expire]) => {
    const server = await mockServer((call, count) => {
      if (count === 1) call.json(503, { message: "starting" });
      if (count === 2) call.list([pod("same", 1), pod("edited", 2), pod("gone", 3)], 3);
      if (count === 3) expire(call);
      if (count === 4) call.list([pod("same", 1), pod("edited", 5), pod("new", 6)], 6);
    });
    const operator = server.operator();
    const changes = [];
    operator.cache(pods).onChange((now, before) => changes.push([before?.metadata.name, now?.metadata.name]));
    await operator.start();
    await until(() =>
      expect(changes.slice(3)).toEqual([
        ["edited", "edited"],
        ["gone", undefined],
        [undefined, "new"],
      ]),
    );
  });

  test("reads a character that is split between packets", async () => {
    const line = Buffer.from(`${JSON.stringify({ type: "ADDED", object: pod("a", 2, { labels: { a: "€" } }) })}\n`);
    const cut = line.indexOf("€") + 1;
    const server = await mockServer(({ query, list, response }) =>
      query.watch
        ? response.write(line.subarray(0, cut), () => setTimeout(() => response.write(line.subarray(cut)), 20))
        : list([], 1),
    );
    const operator = server.operator();
    const cache = operator.cache(pods);
    await operator.start();
    await until(() => expect(cache.list()[0].metadata.labels).toEqual({ a: "€" }));
  });
});

describe("a store", () => {
  const storeAt = (position, options = {}) => {
    const store = new Store(options, silent);
    store.listed([], String(position), 0);
    return store;
  };

  test("keeps our own write until the watch has caught up", () => {
    const store = storeAt(8);
    store.remember(pod("a", 10));
    store.watched("ADDED", pod("a", 9));
    expect(contents(store)).toEqual(["a@10"]);
    store.listed([], "9", 0);
    expect(contents(store)).toEqual(["a@10"]);
    store.watched("DELETED", pod("a", 11));
    expect(contents(store)).toEqual([]);
  });

  test("does not bring back an object that was seen deleted", () => {
    const store = storeAt(1);
    store.watched("ADDED", pod("a", 2));
    store.watched("DELETED", pod("a", 3));
    store.remember(pod("a", 2));
    expect(contents(store)).toEqual([]);
  });

  test("drops a remembered object that the watch passes without delivering", () => {
    const store = storeAt(1);
    store.remember(pod("unselected", 5));
    store.bookmarked("4");
    expect(contents(store)).toEqual(["unselected@5"]);
    store.bookmarked("5");
    expect(contents(store)).toEqual([]);
  });

  test("accepts a later list whose versions went back", () => {
    const store = storeAt(100);
    store.remember(pod("a", 101));
    store.listed([pod("a", 7)], "9", performance.now() + 1);
    expect(contents(store)).toEqual(["a@7"]);
  });

  test("keeps its indexes right, whatever its callbacks throw", () => {
    const store = storeAt(1, { indexes: { app: ({ metadata }) => [metadata.labels.app] } });
    let heard = 0;
    store.onChange(() => JSON.parse("{"));
    store.onChange((): unknown => Promise.reject(new Error("async")));
    store.onChange(() => heard++);
    store.watched("ADDED", pod("unlabelled", 2));
    store.watched("ADDED", pod("a", 3, { labels: { app: "x" } }));
    store.watched("MODIFIED", pod("a", 4, { labels: { app: "y" }, managedFields: [{}] }));
    expect([store.byIndex("app", "x"), store.byIndex("app", "y")]).toEqual([
      [],
      [pod("a", 4, { labels: { app: "y" } })],
    ]);
    expect(heard).toBe(3);
    expect(() => store.byIndex("ap", "x")).toThrow('no index "ap"; it has: app');
  });
});
