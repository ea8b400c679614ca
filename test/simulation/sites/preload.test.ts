// Switchovers of a large database, which the standby restores before the primary stops.
import { expect, test } from "vitest";
import { fencesOf } from "../etcd-keys.ts";
import { lifecycleMoves } from "../lifecycle.ts";
import { rounds, secured, twoSites } from "./verbs.ts";
import { large } from "./world.ts";

async function preloading(spec = {}) {
  const sites = await twoSites(spec, large);
  await rounds(sites.world, 3);
  sites.want("lyon");
  await sites.world.until(() => sites.lyon.cluster.status.rebuild?.snapshot, "preloading");
  return sites;
}

const handoverIn = ({ records }) => records.findLast(({ kind }) => kind === "Handover");
const addRole = ({ live }) =>
  (live.auth = { ...live.auth, roles: { ...live.auth.roles, late: [] }, revision: live.auth.revision + 1 });

test("the standby restores a snapshot while the primary serves, and gets the later writes at the handover", async () => {
  const { world, paris, lyon } = await preloading({ size: 3, ...secured });
  expect(fencesOf(paris.live)).toEqual([]);
  const { snapshot } = paris.cluster.status.site.preload;

  await world.settlesAt(lyon);

  const handover = handoverIn(world);
  expect(handover.catchUp).toBeDefined();
  expect(`bucket/stream${handover.snapshot}`).toBe(snapshot);
  expect(handover.revision).toBeGreaterThan(Number(/_v(\d+)/.exec(snapshot)[1]));
  expect(paris.cluster.status.site.preload).toBeUndefined();
});

test("a role that is added after that snapshot is handed over in a last one", async () => {
  const { world, paris, lyon } = await preloading(secured);
  addRole(paris);

  await world.settlesAt(lyon);

  expect(handoverIn(world).catchUp).toBeUndefined();
  expect(lyon.live.auth.roles).toHaveProperty("late");
});

test.for([
  ["fenced", large],
  ["snapshot", large],
  ["snapshot", undefined],
])("a role that is added at `%s` calls the switchover off, and is kept in the next", async ([field, bulk]) => {
  const { world, paris, lyon, want } = await twoSites(secured, bulk);
  want("lyon");
  await world.until(() => paris.cluster.status.site.handover?.[field], field);
  addRole(paris);

  await world.until(() => paris.cluster.status.site.failedHandover, "called off");
  expect(paris.cluster.status.site.failedHandover.reason).toMatch(/users or roles.*who has the role root/);
  await world.settlesAt(lyon);
  expect(lyon.live.auth.roles).toHaveProperty("late");
});

test("a standby that loses its seed and its status after the handover still gets every write", async () => {
  const { world, lyon } = await preloading();
  await world.until(() => handoverIn(world), "handed over");
  for (const { metadata } of lyon.api.list("pods")) lyon.api.remove("pods", metadata.name);
  lifecycleMoves["lose the status"](lyon);

  await world.settlesAt(lyon);

  expect(world.records.map(({ kind }) => kind)).toEqual(["Claim", "Handover", "Start"]);
  expect(handoverIn(world).catchUp).toBeDefined();
});

test("putting the value back leaves nothing of the preload at either site", async () => {
  const { world, paris, lyon, want } = await preloading();
  want("paris");

  await world.settlesAt(paris);
  await rounds(world);

  expect([paris.cluster.status.site.preload, lyon.api.list("pods"), world.records.length]).toEqual([undefined, [], 1]);
});

test("a snapshot that a silent standby has no use for is replaced, and so is the seed that restored it", async () => {
  const { world, paris, lyon } = await preloading();
  const { snapshot } = paris.cluster.status.site.preload;
  lyon.isCutOff = true;
  await rounds(world, 12, 60_000);
  lyon.isCutOff = false;

  await world.settlesAt(lyon);

  expect(handoverIn(world).catchUp).toBeDefined();
  expect(`bucket/stream${handoverIn(world).snapshot}`).not.toBe(snapshot);
});

test("a standby that takes long to restore the snapshot keeps it", async () => {
  const { world, paris, lyon } = await preloading();
  const { snapshot } = paris.cluster.status.site.preload;
  paris.api.patch("etcdclusters", "db", { status: { site: { preload: { since: "2020-01-01T00:00:00Z" } } } }, "status");

  await world.settlesAt(lyon);

  expect(`bucket/stream${handoverIn(world).snapshot}`).toBe(snapshot);
});

test.for([
  ["the history since would not fit the quota", (paris) => (paris.live.written = 2 ** 30)],
  ["the backup does not store the last writes", (paris) => (paris.bucket.follow = () => undefined)],
])("a whole last snapshot is taken at the first attempt if %s", async ([, spoil]) => {
  const { world, paris, lyon } = await preloading();
  spoil(paris);

  await world.settlesAt(lyon);

  expect(handoverIn(world).catchUp).toBeUndefined();
  expect(paris.steps.flatMap(({ events = [] }) => events)).not.toContain("Switchover Cancelled");
});
