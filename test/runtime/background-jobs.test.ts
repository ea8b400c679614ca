import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { expect, test } from "vitest";
import { BackgroundJobs } from "../../src/runtime/background-jobs.ts";

const ref = { name: "a" };

function setUp() {
  const [lease, work, ended] = [new AbortController(), Promise.withResolvers(), []];
  const jobs = new BackgroundJobs((of) => ended.push(of.name));
  jobs.start(ref, "data", lease.signal, (signal) => {
    signal.addEventListener("abort", () => work.reject(signal.reason));
    return work.promise;
  });
  return { lease, work, ended, jobs };
}

test("a job's error is kept until the job is forgotten", async () => {
  const { jobs, work, ended } = setUp();
  expect([jobs.get(ref).ended, jobs.running]).toEqual([undefined, 1]);

  work.reject("it broke");
  await yieldToEventLoop();

  expect([jobs.get(ref).ended.error, jobs.running, ended]).toEqual(["it broke", 0, ["a"]]);
  jobs.forget(ref);
  expect(jobs.get(ref)).toBeUndefined();
});

test("a result from before the Lease was lost is discarded", async () => {
  const { jobs, work, lease } = setUp();
  work.resolve("result");
  await yieldToEventLoop();
  expect(jobs.get(ref).ended.result).toBe("result");

  lease.abort();

  expect(jobs.get(ref).ended.result).toBeUndefined();
});

test.each([
  ["losing the Lease", ({ lease }) => lease.abort()],
  ["closing", ({ jobs }) => jobs.close()],
  ["stopping it", ({ jobs }) => jobs.stop(ref)],
])("%s ends a job with no error", async (_, end) => {
  const context = setUp();

  await end(context);
  await yieldToEventLoop();

  expect(context.jobs.get(ref).ended).toEqual({ time: expect.any(Number) });
});
