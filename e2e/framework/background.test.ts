import { beforeAll, expect, test } from "vitest";
import { absent, present } from "../../src/framework/index.ts";
import { finalizer, installKind, playground, soon } from "./verbs.ts";

beforeAll(() => installKind("Widget"));

test("event handlers see every change in order, write nothing, and outlive their errors", async () => {
  const { start, applyWidget, namespace, widget } = await playground();
  await applyWidget("a", { size: 1 });
  const calls = [];
  await start((operator) =>
    operator.on("widgets").event(({ type, body }) => {
      calls.push(`${type} ${body.metadata.name} ${body.spec.size}`);
      throw new Error("dropped");
    }),
  );
  for (const size of [2, 3]) await applyWidget("a", { size });
  expect((await widget("a")).metadata.annotations).toBeUndefined();
  await namespace.delete("widgets", "a");
  await soon(() => calls.length === 4);
  await applyWidget("b", { size: 1 });
  await soon(() => expect(calls).toEqual(["LISTED a 1", "MODIFIED a 2", "MODIFIED a 3", "DELETED a 3", "ADDED b 1"]));
});

test("an index is filled before handlers run, and follows edits, filters, errors and deletions", async () => {
  const { start, applyWidget, namespace } = await playground();
  for (const name of ["a", "b", "c"]) await applyWidget(name, { colour: "red" });
  let byColour;
  const counted = [];
  await start((operator) => {
    byColour = operator
      .on("widgets")
      .index({ labels: { hidden: absent } }, ({ body }) => ({ [body.spec.colour.trim()]: body.metadata.name }));
    operator.on("serviceaccounts").resume(() => void counted.push(byColour.get("red").length));
  });
  await soon(() => expect(counted).toEqual([3]));

  await applyWidget("c", { colour: 5 });
  await applyWidget("a", { colour: "blue" });
  await applyWidget("b", { colour: "red" }, { labels: { hidden: "" } });
  await soon(() => expect([byColour.get("red"), byColour.get("blue")]).toEqual([["c"], ["a"]]));
  await namespace.delete("widgets", "c");
  await soon(() => expect(byColour.keys()).toEqual(["blue"]));
});

test("a timer repeats without overlapping, and it and its finalizer are removed when the object stops matching", async () => {
  const { start, applyWidget, widget } = await playground();
  const count = { ticks: 0, running: 0, most: 0, once: 0, idle: 0 };
  await start((operator) => {
    const widgets = operator.on("widgets");
    const labels = { on: present };
    widgets.timer({ id: "tick", labels, interval: 10, sharp: true, initialDelay: () => 10 }, async () => {
      count.most = Math.max(count.most, ++count.running);
      await new Promise((done) => setTimeout(done, 50));
      count.running--;
      return { many: ++count.ticks >= 3 };
    });
    widgets.timer({ id: "once", labels }, () => ++count.once);
    widgets.timer({ id: "idle", labels, idle: 50 }, () => ++count.idle);
  });
  await applyWidget("a", { size: 1 }, { labels: { on: "" } });
  await soon(async () =>
    expect(await widget("a")).toMatchObject({
      metadata: { finalizers: [finalizer] },
      status: { tick: { many: true } },
    }),
  );
  await soon(() => count.idle === 1);
  await applyWidget("a", { size: 2 }, { labels: { on: "" } });
  await soon(() => count.idle === 2);
  await applyWidget("a", { size: 2 });
  await soon(async () => !(await widget("a")).metadata.finalizers);
  expect(count).toMatchObject({ running: 0, most: 1, once: 1, idle: 2 });
});

test("a daemon sees the live object, holds up its deletion, and is stopped in stages", async () => {
  const { start, applyWidget, namespace, widget, gone } = await playground();
  const stages = [];
  const release = Promise.withResolvers();
  const { said } = await start((operator) => {
    const widgets = operator.on("widgets");
    widgets.daemon({ id: "polite", backoff: 10 }, async ({ retry, current, sleep }) => {
      if (retry === 0) throw new Error("a false start");
      while (await sleep(20)) if (current().spec.size === 2 && stages.length === 0) stages.push("saw the edit");
      await release.promise;
    });
    widgets.daemon({ id: "deaf", cancellationBackoff: 50, cancellationTimeout: 50 }, ({ stopping, signal }) => {
      stopping.addEventListener("abort", () => stages.push(`asked, aborted: ${signal.aborted}`));
      signal.addEventListener("abort", () => stages.push("aborted"));
      return new Promise(() => undefined);
    });
  });
  await applyWidget("a", { size: 1 });
  await soon(() => said(/a false start/));
  await applyWidget("a", { size: 2 });
  await soon(() => stages.length === 1);
  await namespace.delete("widgets", "a");
  await soon(() => said(/daemon "deaf" ignored its signal .* abandoned/));
  expect(stages).toEqual(["saw the edit", "asked, aborted: false", "aborted"]);
  expect((await widget("a")).metadata.finalizers).toEqual([finalizer]);
  release.resolve();
  await gone("a");
});
