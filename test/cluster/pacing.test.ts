import { expect, test } from "vitest";
import { pollIntervals } from "../../src/controllers/cluster/poll-interval.ts";

function paceOf(clusters, after) {
  const pace = pollIntervals();
  for (let index = 0; index < clusters; index++) pace.nextLook(`c${index}`, after);
  return pace;
}

test.each([
  [4, 200],
  [20, 1000],
  [1000, 3000],
])("of %d clusters that ask for a poll in 200 ms, each gets one in %d", (clusters, after) => {
  expect(paceOf(clusters, 200).nextLook("c0", 200)).toBe(after);
});

test.each([0, 1000, undefined])("a wait of %s is not a poll, and is not stretched", (after) => {
  expect(paceOf(100, 200).nextLook("c0", after)).toBe(after);
});

test("clusters that have settled or gone slow no poll", () => {
  const pace = paceOf(20, 200);
  for (let index = 1; index < 10; index++) pace.nextLook(`c${index}`, undefined);
  for (let index = 10; index < 20; index++) pace.forget(`c${index}`);
  expect(pace.nextLook("c0", 200)).toBe(200);
});

test.each([
  [1, 30_000],
  [20, 40_000],
  [1000, 60_000],
])("%d clusters at rest are each looked at every %d ms", (clusters, resync) => {
  expect(paceOf(clusters, undefined).resync()).toBe(resync);
});
