import { Registry } from "prom-client";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Store } from "../../src/runtime/cache.ts";
import { ReconcileLoop } from "../../src/runtime/controller.ts";
import { Recorder } from "../../src/runtime/events.ts";
import { createMetrics } from "../../src/runtime/metrics.ts";
import { sleep } from "../../src/runtime/time.ts";
import { pod, silent } from "../framework/mock-server.ts";

beforeEach(() => void vi.useFakeTimers({ now: 0 }));
afterEach(() => void vi.useRealTimers());

const advance = (ms = 1) => vi.advanceTimersByTimeAsync(ms);
const a = { namespace: "ns", name: "a" };

function controller(reconcile: (ref) => unknown = () => undefined, options = {}) {
  const cache = new Store({}, silent);
  const registry = new Registry();
  const calls = [];
  const counted = async (ref) => calls.push([ref.name, Date.now()]) && reconcile(ref);
  const loop = new ReconcileLoop(
    { name: "c", cache, reconcile: counted, ...options },
    silent,
    createMetrics("t", registry),
  );
  const lead = () => {
    const term = new AbortController();
    void loop.run(term.signal);
    return term;
  };
  return {
    cache,
    loop,
    lead,
    registry,
    names: () => calls.map(([name]) => name),
    times: () => calls.map(([, time]) => time),
  };
}

test("duplicates merge, an object is reconciled once at a time, and workers bound the rest", async () => {
  const { loop, lead, names } = controller(() => sleep(100), { workers: 2 });
  lead();
  for (const name of "aabc") loop.enqueue({ name });
  await advance(10);
  for (const name of "aaa") loop.enqueue({ name });
  await advance(10);
  expect(names()).toEqual(["a", "b"]);
  await advance(1000);
  expect(names()).toEqual(["a", "b", "c", "a"]);
});

test("a hundred objects that hang do not hold up one that is quick, and all of them are still reconciled", async () => {
  const hang = async ({ name }) => (name === "a" ? undefined : sleep(2000).then(() => ({ after: 200 })));
  const { cache, loop, lead, names, times } = controller(hang, { workers: 8 });
  for (let i = 0; i < 100; i++) cache.watched("ADDED", pod(`hung-${i}`, i + 1));
  lead();

  for (const moment of [500, 100_500]) {
    await advance(moment - Date.now());
    loop.enqueue(a);
    await advance(5);
    expect(times()[names().lastIndexOf("a")]).toBeCloseTo(moment, -1);
  }
  expect(names().filter((name) => name === "hung-99").length).toBeGreaterThan(1);
});

test("the earliest of several delays holds, and a very long one is not cut short", async () => {
  const { loop, lead, names, times } = controller();
  lead();
  for (const delay of [500, 100, 300]) loop.enqueue(a, delay);
  loop.enqueue({ name: "next year" }, 365 * 86_400_000);
  await advance(86_400_000);
  expect(names()).toEqual(["a"]);
  expect(times()[0]).toBeCloseTo(100, -1);
});

test("a throw backs off up to a bound, and harms no other object", async () => {
  const { loop, lead, names, times, registry } = controller(({ name }) => name === "a" && JSON.parse("{"));
  lead();
  loop.enqueue(a);
  await advance(600_000);
  const gaps = times()
    .slice(1)
    .map((time, index) => time - times()[index]);
  expect(gaps.slice(0, 9)).toEqual(gaps.slice(0, 9).toSorted((x, y) => x - y));
  expect([gaps[0] < 200, gaps.at(-1) >= 30_000, gaps.at(-1) < 37_000]).toEqual([true, true, true]);
  loop.enqueue({ name: "b" });
  await advance();
  expect(names()).toContain("b");
  expect(await registry.metrics()).toContain('t_reconciles_total{controller="c",result="success"} 1');
});

test("an object is resynced while it exists, and reconciled once after it has gone", async () => {
  const { cache, lead, names } = controller(undefined, { resync: 1000 });
  cache.watched("ADDED", pod("a", 1));
  lead();
  await advance(2500);
  expect(names()).toHaveLength(3);
  cache.watched("DELETED", pod("a", 2));
  await advance(60_000);
  expect(names()).toHaveLength(4);
});

test("an object that is deleted during its reconcile leaves no timer behind", async () => {
  const slowly = async (ref) => cache.get(ref) && sleep(100).then(() => ({ after: 3_600_000 }));
  const { cache, lead, names } = controller(slowly);
  lead();
  cache.watched("ADDED", pod("a", 1));
  await advance(50);
  cache.watched("DELETED", pod("a", 2));
  await advance(1000);
  expect([names(), vi.getTimerCount()]).toEqual([["a", "a"], 0]);
});

test("nothing runs between terms, and the next one catches up on deletions and followed objects", async () => {
  const { cache, loop, lead, names } = controller();
  const children = new Store({}, silent);
  loop.follow(children, ({ metadata }) => [{ name: metadata.labels.owner }]);
  cache.watched("ADDED", pod("a", 1));
  const first = lead();
  await advance();
  first.abort();
  cache.watched("DELETED", pod("a", 2));
  children.watched("ADDED", pod("unlabelled", 3));
  children.watched("ADDED", pod("child", 4, { labels: { owner: "b" } }));
  await advance();
  expect([names(), loop.leading]).toEqual([["a"], false]);
  lead();
  await advance();
  expect(names()).toEqual(["a", "b", "a"]);
});

test("a term that begins as another ends loses no work, and does not double a reconcile in progress", async () => {
  const { cache, lead, times } = controller(() => sleep(100));
  cache.watched("ADDED", pod("a", 1));
  const first = lead();
  await advance();
  first.abort();
  lead();
  await advance(1000);
  expect(times()).toHaveLength(2);
  expect(times()[1]).toBeGreaterThanOrEqual(100);
});

test("a flood of Events is cut off without blocking new messages or other objects", async () => {
  const posted = [];
  const client = { create: async (_, event) => posted.push(event.message), patch: async () => posted.push("repeat") };
  const recorder = new Recorder(client, silent, { component: "t", host: "h" });
  const record = (name, message) => recorder.record(pod(name, 1), { type: "Normal", reason: "R", message });
  for (let i = 0; i < 100; i++) {
    record("a", "again");
    await advance(20);
  }
  expect(posted.length).toBeLessThan(15);
  for (let i = 0; i < 1000; i++) record("a", `news ${i}`);
  record("b", `start${"x".repeat(5000)}end`);
  await advance(2000);
  expect(posted).toContain("news 30");
  expect(posted).toHaveLength(51);
  expect(posted.at(-1)).toMatch(/^startx{505}\.\.\. x{507}end$/);
});
