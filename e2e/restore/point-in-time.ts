// The point-in-time restore scenario, which is run once for each store.
import { expect } from "vitest";
import { eventually } from "../support/index.ts";
import { uidsOf } from "../cluster/verbs.ts";
import { contentsOf, damage, follow, rehearsalMetric, rehearsalParts, rehearsed, encryptedWith } from "./continuous.ts";
import { applyRestore, revisionOf } from "./verbs.ts";

export async function restoreToPointInTime(ns, name, bucket) {
  const cluster = await ns.createCluster(name, { size: 1 });
  await cluster.write("fruit", "apple");
  const backup = await follow(cluster, bucket, await encryptedWith(ns, `${name}-key`));
  const restore = (what, spec) => applyRestore(ns, `${name}-${what}`, name, { ...backup.source, ...spec });
  const lease = await cluster.etcd(async ({ kv, leaseClient }) => {
    const { ID } = await leaseClient.leaseGrant({ TTL: 900 });
    await kv.put({ key: Buffer.of(0xff, 0, 0x80), value: Buffer.of(0), lease: ID });
    return ID;
  });
  const good = await backup.write("fruit", "pear");
  await cluster.etcd((client) => client.delete().all().exec());
  const mistake = await backup.stored();
  const last = await backup.write("fruit", "plum");

  await backup.patch({ verify: { schedule: "@yearly" } });
  const verification = await rehearsed(ns, name);
  expect(verification.last).toMatchObject({ succeeded: true, revision: last.revision, keys: 1 });
  await eventually(async () => {
    expect(await rehearsalMetric(ns, name, "succeeded")).toBe(1);
    expect(await rehearsalMetric(ns, name, "duration_seconds")).toBe(parseFloat(verification.last.duration));
  });
  const { uid } = (await ns.get("etcdbackups", name)).metadata;
  await eventually(async () => expect(await rehearsalParts(ns, uid)).toEqual([]));

  const pods = await cluster.pods();
  const refusal = async (what, spec) => (await (await restore(what, spec)).failed()).reason;
  const nearest = ({ revision }) => `The nearest point that can be restored is revision ${revision} (`;
  expect(await refusal("future", { target: { revision: last.revision + 1 } })).toContain(nearest(last));
  const { encryption } = await encryptedWith(ns, `${name}-other-key`);
  expect(await refusal("wrong-key", { encryption })).toContain(`no key in Secret "${encryption.secret}" decrypts`);
  await damage(bucket, mistake.segment);
  expect(await refusal("damaged", {})).toContain(nearest(good));
  await bucket.remove(mistake.segment);
  expect(await refusal("missing", {})).toContain(nearest(good));
  expect(uidsOf(await cluster.settled())).toEqual(uidsOf(pods));
  expect(await contentsOf(cluster)).toEqual(last.contents);

  const { restoredTo } = await (await restore("undo", { target: { revision: good.revision } })).succeeded();
  expect(restoredTo.revision).toBe(good.revision);
  expect(await contentsOf(cluster)).toEqual(good.contents);
  expect(await revisionOf(cluster)).toBeGreaterThan(last.revision);
  const left = await cluster.etcd(({ leaseClient }) => leaseClient.leaseTimeToLive({ ID: lease, keys: true }));
  expect(left).toMatchObject({ grantedTTL: "900", keys: [Buffer.of(0xff, 0, 0x80)] });
}
