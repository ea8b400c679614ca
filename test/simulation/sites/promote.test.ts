import { expect, test } from "vitest";
import { reasonNotToPromote } from "../../../src/cli/plugin/promote.ts";
import { randomFrom } from "../random.ts";
import { World } from "./world.ts";

test("a primary that still reports is replaced only by force, even if it was not serving at its last report", async () => {
  const world = new World(randomFrom(1), { size: 1 });
  const [paris, lyon] = world.sites;
  await world.settlesAt(paris);
  const { status } = lyon.cluster;
  const standby = { name: "db", status: { ...status, site: { ...status.site, primaryRevision: undefined } } };

  expect(reasonNotToPromote(standby)).toMatch(/may be serving.*--force/);
  expect(reasonNotToPromote(standby, true)).toBeUndefined();
});
