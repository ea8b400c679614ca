// @module-tag long
// @module-tag lab
import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { durable, followers, nameOf, namesOf } from "../cluster/verbs.ts";
import { etcdVersion, etcdVersions, eventually, isolatePod, sharedNamespace } from "../support/index.ts";
import { contentsOf, follow } from "./continuous.ts";
import { everyKey } from "./loopback.ts";
import { applyRestore, backUp, destroy, rebuilt } from "./verbs.ts";

const ns = sharedNamespace("newest");

test.for([
  ["answers", { policy: "FromBackup", backupName: "answers" }],
  ["restarted", undefined],
] as const)("a stale survivor that %s loses to the continuous backup", async ([name, recovery]) => {
  const cluster = await ns.createCluster(name, { pod: durable, recovery });
  const backup = await follow(cluster, await s3Bucket(ns));
  await backup.write("first", "1");
  const [leader, [stale, other]] = [await cluster.leader(), await followers(cluster)];
  const heal = await isolatePod(stale, { ports: [2380] });
  // The Service may still lead to the stale member.
  const { header, kvs: contents } = await cluster.etcd(async (client) => {
    for (let index = 0; index < 99; index++) await client.put(`key-${index}`).value("later");
    return client.kv.range(everyKey);
  }, leader);
  const revision = Number(header.revision);
  await backup.reached(revision);

  await destroy(cluster, [leader, other], {}, async () => {
    await heal();
    // Without quorum, a restarted etcd does not answer, and its revision is known only from its file.
    if (name === "restarted") await ns.delete("pods", nameOf(stale), { gracePeriodSeconds: 1 });
  });

  const passedOver = expect.stringContaining(nameOf(stale));
  expect(await rebuilt(cluster)).toMatchObject({ backup: name, sourceRevision: revision, passedOver });
  expect(await contentsOf(cluster)).toEqual(contents);
  expect(contents).toHaveLength(100);
});

test("with retainClaims, a cluster that is deleted during Opening comes back with the restored data", async () => {
  const spec = { size: 3, retainClaims: true, pod: durable };
  const cluster = await ns.createCluster("kept", spec);
  await cluster.write("fruit", "apple");
  const source = await backUp(cluster, await s3Bucket(ns), "kept");
  await cluster.write("fruit", "pear");

  await applyRestore(ns, "kept", "kept", source);
  const { seed } = await eventually(
    async () => {
      const { rebuild } = await cluster.status();
      return rebuild?.phase === "Opening" && rebuild;
    },
    { interval: 5, timeout: 240_000 },
  );
  await cluster.delete();
  await eventually(async () => !(await cluster.object()));
  await ns.applyCluster("kept", spec);

  expect(namesOf(await cluster.settled())).toContain(seed.name);
  expect(await cluster.read("fruit")).toBe("apple");
});

test.skipIf(etcdVersions("3.6").length === 0)(
  "after a downgrade, a recovery restores the newer release's snapshot, and downgrades again",
  async () => {
    const recovery = { policy: "FromBackup", backupName: "down" };
    const cluster = await ns.createCluster("down", { size: 1, version: etcdVersion("3.6"), pod: durable, recovery });
    const backup = await follow(cluster, await s3Bucket(ns));
    await cluster.patch({ version: etcdVersion("3.5") });
    await cluster.settled();
    const { contents } = await backup.write("fruit", "apple");

    await destroy(cluster, await cluster.pods());

    await rebuilt(cluster);
    await cluster.settled();
    expect((await cluster.status()).rebuilds).toHaveLength(1);
    expect(await contentsOf(cluster)).toEqual(contents);
  },
);

test.for(["3.5", "3.6"].filter((line) => etcdVersions(line).length > 0))(
  "with passwords and the operator's peer TLS, etcd %s is bootstrapped from 3.5, restored and recovered",
  async (line) => {
    const name = `peers-${line.replace(".", "")}`;
    const original = await ns.createCluster(`${name}-original`, { size: 1 });
    await original.write("fruit", "apple");
    const bootstrap = await backUp(original, await s3Bucket(ns), name);
    await original.delete();
    await ns.applySecret(name, { password: "secret" });
    const auth = { rootPasswordSecret: name };
    const cluster = await ns.applyCluster(name, { version: etcdVersion(line), auth, bootstrap });
    cluster.rootPassword = "secret";
    async function expectRebuilt(count: number) {
      await eventually(async () => expect((await cluster.status()).rebuilds).toHaveLength(count), { timeout: 240_000 });
      expect(await rebuilt(cluster)).not.toHaveProperty("singleSeed");
      await cluster.settled();
      expect(await cluster.read("fruit")).toBe("apple");
      for (const { peerURLs } of await cluster.members()) expect(peerURLs[0]).toMatch(/^https:/);
    }
    await expectRebuilt(1);

    await cluster.write("fruit", "pear");
    await (await applyRestore(ns, name, name, bootstrap)).succeeded();
    await expectRebuilt(2);

    await destroy(cluster, await followers(cluster));
    await expectRebuilt(3);
  },
);

test("a field that the CRD lacks reaches the operator, which refuses the restore", async () => {
  const cluster = await ns.createCluster("typo", { size: 1 });
  const source = await backUp(cluster, await s3Bucket(ns), "typo");
  await cluster.write("fruit", "apple");

  const misspelt = { key: { prefixes: ["/a/"] }, target: { revison: 1 } };
  const { reason } = await (await applyRestore(ns, "typo", "typo", { ...source, ...misspelt })).reaches("Refused");

  expect(reason).toContain("spec.key, spec.target.revison");
  expect(await cluster.read("fruit")).toBe("apple");
});
