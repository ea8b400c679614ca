import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readClusterStatus } from "../../src/api/cluster-status.ts";
import { clusterSpec } from "../../src/api/cluster.ts";
import { kinds } from "../../src/api/crd.ts";
import { datedConditions, parseSpec } from "../../src/api/kind.ts";

test("nulls and fields that no longer exist are read as absent", () => {
  const stored = { size: 3, TLS: null, selfHosted: {}, pod: { etcdEnv: null, pv: { volumeSizeInMB: 512 } } };
  expect(parseSpec(clusterSpec, stored)).toEqual({ ok: true, value: { size: 3, pod: {} } });
});

test("every problem of a stored spec is named by its path", () => {
  expect(parseSpec(clusterSpec, { size: 0, pod: { labels: { etcd_node: "a" } } })).toEqual({
    ok: false,
    problem: expect.stringMatching(/^spec.size: must be from 1 to 9.*; spec.pod.labels: .*use other keys$/),
  });
});

test("no stored value makes reading throw", async () => {
  const key = fc.constantFrom("size", "pod", "TLS", "static", "version", "conditions", "roster", "s3", "backupPolicy");
  await fc.assert(
    fc.property(fc.oneof(fc.jsonValue(), fc.object({ key })), (stored) => {
      for (const { spec } of kinds) expect(parseSpec(spec, stored)).toHaveProperty("ok");
      expect(readClusterStatus(stored)).toBeTypeOf("object");
    }),
  );
});

test("an old status keeps the fields that can be read", () => {
  const stored = { phase: "Failed", size: 3, members: { ready: null }, conditions: [{ type: "Ready" }], gone: 1 };
  expect(readClusterStatus(stored)).toEqual({ phase: "Failed", size: 3, members: {} });
});

test("a stored key that every object inherits is ignored like any other", () => {
  expect(readClusterStatus({ toString: 1, constructor: {}, size: 3 })).toEqual({ size: 3 });
});

test("a condition's times change only when its status, reason or message does", () => {
  const [early, late] = ["1970-01-01T00:00:01Z", "1970-01-01T00:00:02Z"];
  const down = { type: "Available", status: "False", reason: "NoQuorum" };
  const stored = datedConditions(undefined, [down], 1000);
  const timesOf = (change) =>
    datedConditions(stored, [{ ...down, ...change }], 2000).flatMap((c) => [c.lastTransitionTime, c.lastUpdateTime]);
  expect(timesOf({})).toEqual([early, early]);
  expect(timesOf({ reason: "Hibernated" })).toEqual([early, late]);
  expect(timesOf({ status: "True" })).toEqual([late, late]);
});
