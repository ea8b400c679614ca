import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { applyBackup, keyOf } from "../backup/verbs.ts";
import { atRest, durable, followers, nameOf, namesOf, uidsOf } from "../cluster/verbs.ts";
import { eventually, isolatePod, sharedNamespace } from "../support/index.ts";
import { destroy, rebuilt, revisionOf } from "./verbs.ts";

const ns = sharedNamespace("quorum");

test(
  "a partition rebuilds nothing; two members lost for good are rebuilt from the survivor",
  { tags: ["lab"] },
  async () => {
    const cluster = await ns.createCluster("lost");
    const writer = await cluster.startWriter();
    const pods = await cluster.pods();
    const heals = await Promise.all(pods.slice(1).map((pod) => isolatePod(pod)));
    await cluster.condition("Available", "False", /NoQuorum/);
    await eventually(async () => (await cluster.pods()).every(({ status }) => !status.containerStatuses[0].ready));
    for (const heal of heals) await heal();
    expect(uidsOf(await cluster.settled())).toEqual(uidsOf(pods));
    expect((await atRest(cluster)).rebuilds).toBeUndefined();
    await writer.progress();

    // The leader has every acknowledged write. After a forced deletion no kubelet confirms that the members have
    // stopped, so the operator has to start witness Pods.
    const [survivor, seen] = [await cluster.leader(), await revisionOf(cluster)];
    await writer.stop();
    await destroy(cluster, await followers(cluster), { gracePeriodSeconds: 0 });
    expect(await rebuilt(cluster)).toMatchObject({ cause: "LostQuorum", source: `the survivor ${nameOf(survivor)}` });
    expect(namesOf(await cluster.settled())).not.toContain(nameOf(survivor));
    expect((await cluster.status()).rebuilds[0]).not.toHaveProperty("singleSeed");
    expect(await writer.lost()).toEqual([]);
    expect(await revisionOf(cluster)).toBeGreaterThan(seen);
    await cluster.condition("Recovering", "False", /recovered from the survivor .*the last writes may be lost/);
    const told = await ns.event("lost", "Recovered");
    expect(told.message).toMatch(/the last writes may be lost/);
    await eventually(async () =>
      expect(await ns.list("pods", "etcd.database.coreos.com/sentinel-of=lost")).toEqual([]),
    );
  },
);

test(
  "the manual policy waits for a person, then reads a survivor that restarted without quorum",
  { tags: ["long"] },
  async () => {
    const cluster = await ns.createCluster("manual", { size: 2, recovery: { policy: "Manual" }, pod: durable });
    await cluster.write("fruit", "apple");
    const [lost, survivor] = await cluster.pods();
    await destroy(cluster, [lost]);
    await cluster.condition("Degraded", "True", /QuorumLost/);
    await ns.delete("pods", nameOf(survivor), { gracePeriodSeconds: 1 });
    await eventually(async () => {
      const pod = await ns.get("pods", nameOf(survivor));
      return Boolean(
        pod && pod.metadata.uid !== survivor.metadata.uid && pod.status.containerStatuses?.[0].state.running,
      );
    });
    const { message } = await cluster.condition("Degraded", "True", /QuorumLost/);
    expect((await cluster.status()).rebuild).toBeUndefined();

    await ns.kubectl(message.split("run: kubectl ")[1].split(" "));
    await rebuilt(cluster);
    await cluster.settled();
    expect(await cluster.read("fruit")).toBe("apple");
    expect(namesOf(await cluster.claims())).toContain(nameOf(survivor));
  },
);

test(
  "with no member left it never starts empty, and FromBackup takes the newest undamaged backup",
  { tags: ["long"] },
  async () => {
    const bucket = await s3Bucket(ns);
    const cluster = await ns.createCluster("gone", { size: 1, pod: durable });
    await cluster.write("fruit", "apple");
    const backupPolicy = { backupIntervalInSecond: 2 };
    const backup = await applyBackup(ns, "gone", {
      etcdCluster: { name: "gone" },
      backupPolicy,
      ...bucket.storage("gone"),
    });
    await backup.succeededAfter(await backup.succeeded());
    const newest = keyOf(await backup.suspend());
    await bucket.write(newest, (await bucket.read(newest)).fill(7, 9000, 9004));

    await destroy(cluster, await cluster.pods());
    await cluster.condition("Degraded", "True", /NoDataLeft/);
    await cluster.condition("Available", "False");
    expect(await cluster.pods()).toEqual([]);

    await cluster.patch({ recovery: { policy: "FromBackup", backupName: "gone" } });
    expect((await rebuilt(cluster)).source).not.toContain(newest);
    expect(await cluster.read("fruit")).toBe("apple");
    expect((await cluster.status()).rebuilds[1]).toMatchObject({
      badSnapshot: true,
      source: `${bucket.name}/${newest}`,
    });
  },
);
