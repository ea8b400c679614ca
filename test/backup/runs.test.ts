import { setImmediate as turn } from "node:timers/promises";
import { expect, test } from "vitest";
import { Runs } from "../../src/controllers/backup/runs.ts";

function setUp() {
  const lease = new AbortController();
  const runs = new Runs(() => {});
  const started = [];
  const finish = {};
  const start = (name) =>
    runs.start({ name }, { uid: name, generation: 1 }, lease.signal, (signal) => {
      started.push(name);
      return new Promise((resolve, reject) => {
        finish[name] = resolve;
        signal.addEventListener("abort", () => reject(signal.reason));
      });
    });
  return { lease, runs, started, finish, start };
}

test("a backup never has two runs", () => {
  const { started, start } = setUp();
  for (const name of "aab") start(name);

  expect(started).toEqual(["a", "b"]);
});

test("an outcome is kept until it is forgotten, and a run in progress cannot be", async () => {
  const { runs, finish, start } = setUp();
  start("a");
  runs.forget({ name: "a" });
  finish.a(Promise.reject(new Error("it broke")));
  await turn();
  expect(runs.get({ name: "a" }).outcome).toEqual({ fault: { reason: "Failed", message: "it broke" } });
  runs.forget({ name: "a" });
  expect(runs.get({ name: "a" })).toBeUndefined();
});

test.each([
  ["losing the Lease", ({ lease }) => lease.abort()],
  ["closing", ({ runs }) => runs.close()],
  ["stopping each", ({ runs }) => ["c", "b", "a"].forEach((name) => runs.stop({ name }))],
])("%s ends every run with no failure", async (_, end) => {
  const context = setUp();
  for (const name of "abc") context.start(name);
  await end(context);
  await turn();

  for (const name of "abc") expect(context.runs.get({ name })).toMatchObject({ phase: "ended", outcome: undefined });
});
