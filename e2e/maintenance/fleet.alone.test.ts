// @module-tag long
import { expect, test } from "vitest";
import { durable } from "../cluster/verbs.ts";
import { ownNamespace } from "../support/index.ts";
import { overwrite } from "./verbs.ts";

test("in a fleet that is checked only once a minute, history fills no database", { timeout: 900_000 }, async () => {
  const ns = await ownNamespace("fleet");
  const names = Array.from({ length: 32 }, (_, index) => `db${index}`);
  const clusters = await Promise.all(names.map((name) => ns.createCluster(name, { size: 1, pod: durable })));

  const errors = await Promise.all(clusters.slice(-5).map((cluster) => overwrite(cluster, { seconds: 150 })));

  expect(errors.flat()).toEqual([]);
});
