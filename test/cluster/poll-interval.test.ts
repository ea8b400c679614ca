import { expect, test } from "vitest";
import { pollIntervals } from "../../src/controllers/cluster/poll-interval.ts";

function pollingOf(clusters, after) {
  const polling = pollIntervals();
  for (let index = 0; index < clusters; index++) polling.nextDelay(`c${index}`, after);
  return polling;
}

test.each([
  [4, 200],
  [20, 1000],
  [1000, 3000],
])("of %d clusters that ask for a poll in 200 ms, each gets one in %d", (clusters, after) => {
  expect(pollingOf(clusters, 200).nextDelay("c0", 200)).toBe(after);
});

test.each([0, 1000, undefined])("a wait of %s is not a poll, and is not stretched", (after) => {
  expect(pollingOf(100, 200).nextDelay("c0", after)).toBe(after);
});

test("clusters that have settled or gone slow no poll", () => {
  const polling = pollingOf(20, 200);
  for (let index = 1; index < 10; index++) polling.nextDelay(`c${index}`, undefined);
  for (let index = 10; index < 20; index++) polling.forget(`c${index}`);
  expect(polling.nextDelay("c0", 200)).toBe(200);
});

test.each([
  [1, 30_000],
  [20, 40_000],
  [1000, 60_000],
])("%d clusters at rest are each looked at every %d ms", (clusters, resync) => {
  expect(pollingOf(clusters, undefined).resync()).toBe(resync);
});
