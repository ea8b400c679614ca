// Takes two sites through chosen events.
import { expect, test } from "vitest";
import { reasonNotToPromote } from "../../../src/cli/plugin/promote.ts";
import { annotationKeys } from "../../../src/resources/cluster/annotations.ts";
import { setPassword } from "../access.ts";
import { fencesOf } from "../etcd-keys.ts";
import { edit } from "../faults.ts";
import { lifecycleMoves } from "../lifecycle.ts";
import { randomFrom } from "../random.ts";
import { rounds, secured, twoSites } from "./verbs.ts";
import { World } from "./world.ts";

const secretOf = ({ api }, name) => api.get("secrets", name).data;
const applyUser = ({ api }, name, login) =>
  api.create("etcdusers", {
    metadata: { name },
    spec: { etcdCluster: { name: "db" }, login, permissions: [{ prefix: "/key/", access: "read" }] },
  });

test("a failover takes the newest stored write, and the old primary stores its own and keeps its PVCs", async () => {
  const { world, paris, lyon, want, says } = await twoSites();
  expect(world.promote(lyon)).toBe(false);
  paris.isCutOff = true;
  await says(lyon, "Primary", "PrimarySilent");
  expect(paris.condition("Available").status).toBe("True");

  expect(world.promote(lyon)).toBe(true);
  await says(lyon, "Progressing", "AwaitingOtherSite");
  edit(paris, { paused: true });
  paris.isCutOff = false;
  await world.until(() => !paris.cluster.status.clusterID, "stepped down");

  const revisions = world.leftBehind.map(({ write }) => write.revision);
  expect(paris.cluster.status.site.replaced.outcome).toContain(`--since ${revisions[0]} --until ${revisions.at(-1)}`);
  expect(world.leftBehind.filter(({ write }) => !world.isStored(write))).toEqual([]);
  edit(paris, { paused: null });
  await rounds(world);
  expect(world.records.at(-1).primary.name).toBe("lyon");

  want("lyon");
  await world.settlesAt(lyon);
  want("paris");
  await world.settlesAt(paris);
  await rounds(world, 5, 86_400_000);
  world.checkLeftBehind();
});

test("a handover that arrives after it was called off has no effect", async () => {
  const { world, paris, want } = await twoSites();
  paris.isSlow = true;
  want("lyon");
  await world.until(() => paris.onTheWay.length > 0, "sent");
  const [late] = paris.onTheWay.splice(0);
  want("paris");
  await rounds(world);
  expect(paris.api.list("pods")).toEqual([]);

  paris.isSlow = false;
  await world.settlesAt(paris);
  await late();
  await rounds(world);

  expect(world.records.map(({ kind }) => kind)).toEqual(["Claim", "Cancel"]);
  expect(world.history).toHaveLength(1);
});

test.for(["fenced", "snapshot"])("an alarm that a person disarms at `%s` costs no write", async (field) => {
  const { world, paris, lyon, want } = await twoSites();
  want("lyon");
  await world.until(() => paris.cluster.status.site.handover?.[field], field);
  const owed = world.owed.length;

  paris.live.alarms = [];
  paris.advance(1, 500);

  expect(world.owed.length).toBeGreaterThan(owed);
  await world.settlesAt(lyon);
});

test("a primary that loses its status during a handover takes no write until the store says that it may", async () => {
  const { world, paris, want } = await twoSites();
  want("lyon");
  await world.until(() => paris.cluster.status.site.handover?.snapshot, "saved");
  want("paris");
  paris.isCutOff = true;
  lifecycleMoves["lose the status"](paris);
  await rounds(world);
  expect(fencesOf(paris.live)).toHaveLength(1);

  paris.isCutOff = false;
  await world.settlesAt(paris);
});

test("a site that is created again without its PVCs never starts empty, and never restores the handover again", async () => {
  const { world, lyon, want, says } = await twoSites();
  want("lyon");
  await world.settlesAt(lyon);
  await rounds(world);

  lifecycleMoves["delete the EtcdCluster"](lyon);
  await says(lyon, "Degraded", "PrimaryLost");
  await rounds(world);
  expect(lyon.api.list("pods")).toEqual([]);

  expect(world.promote(lyon)).toBe(true);
  await world.settlesAt(lyon);
  expect(world.leftBehind.length).toBeLessThanOrEqual(1);
});

test("a replaced site that comes back from an old manifest, with only its PVCs, waits for its EtcdBackup", async () => {
  const { world, paris, lyon, says } = await twoSites({ retainClaims: true, ...secured });
  paris.isCutOff = true;
  await says(lyon, "Primary", "PrimarySilent");
  world.promote(lyon);
  await says(lyon, "Progressing", "AwaitingOtherSite");

  edit(paris, { site: null });
  paris.api.remove("etcdbackups", "stream");
  lifecycleMoves["delete the EtcdCluster"](paris);
  paris.isCutOff = false;
  await rounds(world);
  expect(paris.api.list("pods")).toEqual([]);

  paris.applyBackup();
  await says(paris, "Degraded", "SiteLeftOut");
  expect(world.leftBehind.filter(({ write }) => !world.isStored(write))).toEqual([]);
});

test("a replaced site does not take the new primary's snapshot for proof that its own writes are stored", async () => {
  const { world, paris, lyon, says } = await twoSites();
  paris.isCutOff = true;
  await says(lyon, "Primary", "PrimarySilent");
  world.promote(lyon);
  await says(lyon, "Progressing", "AwaitingOtherSite");
  await rounds(world);

  const { status } = lyon.api.get("etcdbackups", "stream");
  paris.bucket.reconcile = async () =>
    paris.api.update("etcdbackups", "stream", (old) => ({ ...old, status }), "status");
  paris.isCutOff = false;
  await world.until(() => paris.cluster.status.site.replaced?.revision, "fenced");
  await rounds(world, 5);

  expect(paris.cluster.status.site.replaced.outcome).toBeUndefined();
});

test("a standby that names itself does not start empty on a mistyped path", async () => {
  const { world, lyon, says } = await twoSites();
  lyon.wantPrimary("lyon");
  lyon.api.patch("etcdbackups", "stream", { spec: { s3: { path: "bucket/steam" } } });

  await says(lyon, "Degraded", "SiteConflict");
  await rounds(world);

  expect(lyon.api.list("pods")).toEqual([]);
});

test("a primary whose Kubernetes cluster gets a new CA goes on, and a copy of it elsewhere stops", async () => {
  const { world, paris, says } = await twoSites();
  paris.kubernetesID = "renewed";
  await rounds(world, 20, 5000);
  await world.settlesAt(paris);
  expect(world.records.at(-1).primary.id).toContain("renewed");
  const snapshots = () => [...world.store.objects.keys()].filter((key) => key.includes("_v"));
  const before = snapshots();

  paris.kubernetesID = "drill";
  lifecycleMoves["create the EtcdCluster again"](paris);
  paris.applyBackup();
  await says(paris, "Promotable", "SiteNameTaken");

  expect(paris.api.list("pods")).toEqual([]);
  expect(snapshots()).toEqual(before);
});

test("a site that is built anew after a failover does not take the role back by its old manifest", async () => {
  const { world, paris, lyon, says } = await twoSites();
  paris.isOff = true;
  await says(lyon, "Primary", "PrimarySilent");
  world.promote(lyon);

  const rebuilt = world.addSite("rebuilt", { size: 1, site: paris.cluster.spec.site });
  await says(rebuilt, "Progressing", "BothPrimary");
  await rounds(world, 40);

  expect(world.records.map(({ kind }) => kind)).toEqual(["Claim", "Promotion", "Start"]);
});

test("a cluster that gains `site` again takes a higher term than its snapshots, although the records are gone", async () => {
  const { world, paris, lyon, want } = await twoSites();
  want("lyon");
  await world.settlesAt(lyon);
  paris.isOff = true;
  edit(lyon, { site: null });
  await world.until(() => !lyon.cluster.status.site, "alone");
  for (const key of world.store.objects.keys()) if (key.includes("_sites/")) world.store.objects.delete(key);

  lyon.wantPrimary("lyon");
  await rounds(world);

  expect(world.records).toMatchObject([{ kind: "Claim", term: 3 }]);
});

test("if the new primary cannot restore, both sites advise a promotion, which loses nothing", async () => {
  const { world, paris, lyon, want, says } = await twoSites();
  want("lyon");
  await world.until(() => paris.cluster.status.site.handover?.snapshot, "saved");
  await rounds(world, 1);
  world.store.objects.delete(paris.cluster.status.site.handover.snapshot.replace("bucket/", ""));
  await says(lyon, "Degraded", "TakeoverFailed");
  expect(lyon.condition("Degraded").message).toContain("kubectl etcd promote");
  want("paris");
  await world.until(
    () => paris.condition("Progressing").message?.includes("kubectl etcd promote db --force"),
    "advised",
  );

  expect(world.promote(paris, true)).toBe(true);
  await world.settlesAt(paris);
  expect(world.leftBehind).toEqual([]);
});

test("a switchover does not skip to a newer minor version", async () => {
  const { paris, lyon, want, says } = await twoSites();
  edit(lyon, { version: "3.7.1" });
  want("lyon");

  await says(lyon, "Degraded", "ReleaseDiffers");

  expect(paris.condition("Available").status).toBe("True");
});

test("of two new sites that both name themselves, only one starts", async () => {
  const world = new World(randomFrom(1), { size: 1, ...secured });
  const [paris, lyon] = world.sites;
  lyon.wantPrimary("lyon");

  await world.until(() => world.sites.every((site) => site.condition("Progressing")?.reason === "BothPrimary"), "told");

  expect([world.history.length, lyon.api.list("pods")]).toEqual([1, []]);
  expect(secretOf(lyon, "db-ca")).toEqual(secretOf(paris, "db-ca"));
});

test("a second site with a standby's name is told so, and the first takes over", async () => {
  const { world, lyon, want, says } = await twoSites();
  const twin = world.addSite("twin", { size: 1, site: { name: "lyon", primary: "lyon", backupName: "stream" } });
  await says(twin, "Degraded", "SiteNameTaken");
  expect(reasonNotToPromote({ name: "db", status: twin.cluster.status }, true)).toContain("already the site lyon");

  twin.name = "lyon";
  want("lyon");
  await says(lyon, "Progressing", "Settled");

  expect(twin.api.list("pods")).toEqual([]);
});

test("a cluster with data of its own is not stopped by a path that has another primary", async () => {
  const { world, says } = await twoSites();
  const stranger = world.addSite("stranger", { size: 1 });
  stranger.clients.write = () => undefined;
  await says(stranger, "Progressing", "Settled");

  stranger.wantPrimary("paris");
  await says(stranger, "Degraded", "SiteConflict");

  expect(stranger.condition("Available").status).toBe("True");
  expect(stranger.api.get("etcdbackups", "stream").status.succeeded).not.toBe(true);
});

test("the primary writes the records again if the store loses them, and an old primary still steps down", async () => {
  const { world, paris, lyon, want, says } = await twoSites();
  paris.isOff = true;
  await says(lyon, "Primary", "PrimarySilent");
  world.promote(lyon);
  await says(lyon, "Progressing", "AwaitingOtherSite");

  for (const key of world.store.objects.keys()) if (key.includes("record_")) world.store.objects.delete(key);
  await rounds(world);
  paris.isOff = false;
  want("lyon");

  await world.settlesAt(lyon);
});

test("the standby follows a rotation of the CA and a new password, and keeps the primary's logins", async () => {
  const { world, paris, lyon, want, says } = await twoSites(secured);
  const rotate = { metadata: { annotations: { [annotationKeys.rotateCa]: "1" } } };
  for (const site of world.sites) site.api.patch("etcdclusters", "db", rotate);
  setPassword(paris, "db-root", "a new one");
  applyUser(paris, "shop", "Password");
  await says(lyon, "Promotable", "UsersDiffer");
  applyUser(lyon, "shop", "Password");
  await world.settlesAt(paris);
  const { username, password } = secretOf(paris, "shop");

  expect(Object.keys(secretOf(lyon, "db-ca"))).toContain("next-client.key");
  for (const name of ["db-ca", "db-root"]) expect(secretOf(lyon, name)).toEqual(secretOf(paris, name));
  want("lyon");
  await world.settlesAt(lyon);
  await rounds(world);
  expect(lyon.live.auth.users[atob(username)].password).toBe(atob(password));

  // A name is never used twice.
  lyon.api.remove("etcdusers", "shop");
  applyUser(lyon, "shop", "Password");
  await rounds(world);
  expect(Object.keys(lyon.live.auth.users)).not.toContain(atob(username));
});

test.for([
  { what: "lacks TLS", change: (lyon) => edit(lyon, { TLS: null }) },
  { what: "lacks authentication", change: (lyon) => edit(lyon, { auth: null }) },
  { what: "has an older release", change: (lyon) => edit(lyon, { version: "3.4.30" }) },
  {
    what: "has another password",
    change(lyon) {
      lyon.api.remove("secrets", "app");
      setPassword(lyon, "app", "another");
    },
  },
])("the primary does not hand over to a standby that $what", async ({ change }) => {
  const world = new World(randomFrom(1), {
    size: 1,
    ...secured,
    auth: { users: [{ name: "app", passwordSecret: "app" }] },
  });
  const [paris, lyon] = world.sites;
  setPassword(paris, "app", "the password");
  await world.settlesAt(paris);

  change(lyon);
  for (const site of world.sites) site.wantPrimary("lyon");
  await rounds(world, 30);

  expect(lyon.condition("Degraded").reason).toBe("SiteDiffers");
  expect(paris.condition("Progressing").message).toContain("lyon cannot take over");
  expect(world.records).toHaveLength(1);
});

test("the new primary keeps the old one's release, quota and lack of compaction", async () => {
  const { world, paris, lyon, want } = await twoSites();
  edit(lyon, { version: null });
  paris.api.patch("etcdclusters", "db", { status: { defaultQuota: 123_456_789, compacts: null } }, "status");
  for (const plural of ["pods", "persistentvolumeclaims"])
    for (const { metadata } of paris.api.list(plural))
      paris.api.patch(plural, metadata.name, { metadata: { annotations: { [annotationKeys.compacts]: null } } });
  await rounds(world);

  want("lyon");
  await world.settlesAt(lyon);

  expect(lyon.cluster.status).toMatchObject({ currentVersion: "3.5.40", defaultQuota: 123_456_789 });
  expect(lyon.cluster.status.compacts).toBeUndefined();
});

test("once the primary has dropped `site`, a standby that was cut off cannot be promoted", async () => {
  const { world, paris, lyon, says } = await twoSites();
  edit(paris, { site: null });
  await says(paris, "Degraded", "SiteLeftOut");
  lyon.isCutOff = true;
  await world.until(() => !paris.cluster.status.site, "alone");

  lyon.isCutOff = false;
  await says(lyon, "Promotable", "SiteConflict");
  expect(world.promote(lyon, true)).toBe(false);

  paris.wantPrimary("paris");
  await world.settlesAt(paris);
});
