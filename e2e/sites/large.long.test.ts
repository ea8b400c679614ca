// @module-tag long
// @module-tag lab
import { expect, test } from "vitest";
import { fill } from "../bench/large-data.ts";
import { claimSpec, eventually, ownNamespace } from "../support/index.ts";
import { isPrimary, isStandby, missingAt, startSites, turnsOf, twoSites, writerAt } from "./verbs.ts";

test(
  "a large database is restored while the primary serves, and keeps its later writes, history and leases",
  { timeout: 900_000 },
  async () => {
    const spec = { auth: {}, TLS: { auto: {} }, quota: "1Gi", pod: { persistentVolumeClaimSpec: claimSpec("4Gi") } };
    const { paris, lyon, bucket } = await twoSites(await ownNamespace("large"), { spec, direct: true });
    await (await paris.apply()).settled();
    await fill(paris.cluster, 280e6);
    await startSites(paris, lyon);
    // The last writes must not wait for this.
    await paris.ns.patch("etcdbackups", "stream", { spec: { continuous: { flushInterval: "1m" } } });
    const writers = { paris: [writerAt(paris)], lyon: [writerAt(lyon)] };
    const grant = (TTL: number) =>
      paris.cluster.etcd(async ({ leaseClient }) => (await leaseClient.leaseGrant({ TTL })).ID);
    const [kept, revoked] = [await grant(600), await grant(700)];
    await paris.cluster.etcd((client) => client.put("leased").value("").lease(revoked).exec());

    await Promise.all([lyon.apply("lyon"), paris.apply("lyon")]);
    await paris.until(({ site }) => site.preload?.snapshot);
    const late = await grant(800);
    await paris.cluster.etcd(({ leaseClient }) => leaseClient.leaseRevoke({ ID: revoked }));
    const { header } = await paris.cluster.etcd((client) => client.put("late").value("first").exec());
    await paris.cluster.write("late", "second");
    // A seed that starts again must still end up with everything.
    const [seed] = await lyon.ns.list("pods", "etcd.database.coreos.com/seed-of");
    await lyon.ns.delete("pods", seed.metadata.name, { gracePeriodSeconds: 1 });
    const { rebuilds } = await isPrimary(lyon);
    await writers.lyon[0]!.progress();

    expect(rebuilds[0]).toMatchObject({ takeover: "Switchover", revisionBumped: false });
    expect(await bucket.keys("main/stream_sites/leases_")).toHaveLength(1);
    expect(await missingAt(lyon.cluster, writers.paris)).toEqual([]);
    expect(turnsOf(writers).map(({ site }) => site)).toEqual(["paris", "lyon"]);
    expect(await lyon.cluster.etcd((client) => client.get("late").revision(header.revision).string())).toBe("first");
    expect([await lyon.cluster.read("late"), await lyon.cluster.read("leased")]).toEqual(["second", null]);
    const { leases } = await lyon.cluster.etcd(({ leaseClient }) => leaseClient.leaseLeases());
    expect(leases.map(({ ID }) => ID).sort()).toEqual([kept, late].sort());
    await Promise.all([isStandby(paris), lyon.cluster.settled()]);
    await eventually(async () => (await lyon.ns.get("etcdbackups", "stream")).status.lastBackup.term > 1);
  },
);
