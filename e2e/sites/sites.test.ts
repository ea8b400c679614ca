// @module-tag lab
import { expect, test } from "vitest";
import { ownNamespace } from "../support/index.ts";
import { isPrimary, isStandby, missingAt, startSites, turnsOf, twoSites, writerAt } from "./verbs.ts";

test("a switchover keeps every write, lease and certificate, and only one site takes writes", async () => {
  const { paris, lyon } = await twoSites(await ownNamespace("paris"), { spec: { size: 1, TLS: { auto: {} } } });
  await startSites(paris, lyon);
  const [member] = await paris.cluster.pods();
  const [byService, byName] = [writerAt(paris), writerAt(paris, (timeout) => paris.cluster.connect(member, timeout))];
  // This client shows lyon the certificate that it had from paris.
  const certificate = await paris.ns.get("secrets", "main-client-tls");
  await lyon.ns.apply({ ...certificate, metadata: { name: "from-paris" } });
  const atLyon = writerAt(lyon, (timeout) => lyon.cluster.connect(undefined, timeout, "from-paris"));
  const { ID } = await paris.cluster.etcd((client) => client.leaseClient.leaseGrant({ TTL: 600 }));
  await Promise.all([byService.progress(), byName.progress()]);

  await lyon.apply("lyon");
  await paris.cluster.condition("Progressing", "True", /BothPrimary/);
  await byName.progress();
  await paris.apply("lyon");
  const { rebuilds } = await isPrimary(lyon);
  await atLyon.progress();

  expect(await missingAt(lyon.cluster, [byService, byName])).toEqual([]);
  expect(turnsOf({ paris: [byService, byName], lyon: [atLyon] }).map(({ site }) => site)).toEqual(["paris", "lyon"]);
  expect(rebuilds).toMatchObject([{ takeover: "Switchover", revisionBumped: false }]);
  const lease = await lyon.cluster.etcd((client) => client.leaseClient.leaseTimeToLive({ ID, keys: false }));
  expect(lease.grantedTTL).toBe("600");
  await isStandby(paris);
  expect(await paris.cluster.claims()).toHaveLength(1);
});
