// @module-tag long
// @module-tag lab
// A restore starts all members together, or falls back to a single seed.
import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { durable, nameOf, stepsTaken } from "../cluster/verbs.ts";
import { etcdVersions, eventually, isolatePod, ownNamespace, sharedNamespace } from "../support/index.ts";
import { applyRestore, backUp, destroy, rebuilt } from "./verbs.ts";

const ns = sharedNamespace("seeds");

/** Resolves to the record of the restore. */
async function restored(cluster) {
  const { namespace, name } = cluster;
  await cluster.write("fruit", "apple");
  const source = await backUp(cluster, await s3Bucket(namespace), name);
  await cluster.write("fruit", "pear");
  await (await applyRestore(namespace, name, name, source)).succeeded();
  for (const pod of await cluster.settled())
    expect(await cluster.etcd((client) => client.get("fruit").serializable(true).string(), pod)).toBe("apple");
  return rebuilt(cluster);
}

const releases = [etcdVersions("3.5")[0], ...["3.6", "3.7"].flatMap((minor) => etcdVersions(minor).slice(-1))];

test.for(releases)(
  "members of %s with TLS and logins are restored together, and then heal as usual",
  async (version) => {
    const spec = {
      version,
      TLS: { auto: {} },
      auth: { enabled: true },
      networkPolicy: { enabled: true },
      pod: durable,
    };
    const cluster = await ns.createCluster(`v${version.replaceAll(".", "-")}`, spec);
    expect(await restored(cluster)).not.toHaveProperty("singleSeed");
    expect((await stepsTaken(ns, cluster)).join()).not.toContain("learner");
    await eventually(async () => {
      for (const { name, peerURLs } of await cluster.members())
        expect(peerURLs).toEqual([expect.stringContaining(`//${name}.`)]);
    });

    const writer = await cluster.startWriter();
    const [moved, lost] = await cluster.pods();
    await ns.delete("pods", nameOf(moved));
    await cluster.settled({ each: ({ metadata }) => metadata.uid !== moved.metadata.uid });
    await destroy(cluster, [lost]);
    await cluster.settled({ each: (pod) => nameOf(pod) !== nameOf(lost) });
    await writer.verify();
  },
);

test("a quota with room for one more Pod gets a single seed, which the others join", async () => {
  const tight = await ownNamespace("tight");
  const cluster = await tight.createCluster("db", { pod: durable });
  const hard = { pods: String((await tight.list("pods")).length + 1) };
  await tight.apply({ apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "tight" }, spec: { hard } });

  expect((await restored(cluster)).singleSeed).toContain("exceeded quota: tight");
  expect(await tight.list("persistentvolumeclaims")).toHaveLength(6);
});

test("seeds that cannot reach each other give way to a single seed", async () => {
  // The pause leaves time to close the peer port of each seed, as a NetworkPolicy would, before its etcd starts.
  const initContainers = [{ name: "pause", image: "busybox:1.35", command: ["sleep", "8"] }];
  const cluster = await ns.createCluster("apart", { size: 2, pod: { initContainers } });
  const outcome = restored(cluster);
  const seed = await eventually(
    async () =>
      (await ns.list("pods", "etcd.database.coreos.com/seed-of=apart")).find(
        ({ status }) => status.initContainerStatuses?.[0].state.running,
      ) ?? false,
  );
  await isolatePod({ ...seed, status: { containerStatuses: seed.status.initContainerStatuses } }, { ports: [2380] });

  expect((await outcome).singleSeed).toContain("reach each other on port 2380");
});
