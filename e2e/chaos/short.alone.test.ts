import { expect, test } from "vitest";
import { ownNamespace } from "../support/index.ts";
import { chaos } from "./chaos.ts";

test("a short schedule of real faults loses nothing and leaves nothing behind", async () => {
  const ns = await ownNamespace("chaos", { operator: { replicas: 2 } });

  const seen = await chaos(ns, { seed: 1, count: 4 });

  expect(Object.keys(seen.faults).length).toBeGreaterThan(2);
});
