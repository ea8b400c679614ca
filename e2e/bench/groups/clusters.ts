import { setTimeout as sleep } from "node:timers/promises";
import { staticTls } from "../../support/certificates.ts";
import type { Cluster } from "../../support/cluster.ts";
import { etcdVersion } from "../../support/target.ts";
import { fastPolling, type Operation, type Round } from "../operation.ts";

async function create({ ns, time }: Round, spec: object): Promise<void> {
  await time(async () => (await ns.applyCluster("bench", spec)).settled(fastPolling));
}

/** Times a change to a settled cluster while a client writes to it. A lost write fails the run. */
async function change({ ns, time, record }: Round, spec: object, make: (cluster: Cluster) => Promise<unknown>) {
  const cluster = await ns.createCluster("bench", spec);
  const writer = await cluster.startWriter();
  // etcd refuses to add a member until the others have been connected for 5 s.
  await sleep(5000);
  writer.longestPause = 0;
  await time(async () => {
    await make(cluster);
    await cluster.settled(fastPolling);
  });
  await writer.verify();
  record("longest write pause", writer.longestPause / 1000, "s");
}

async function deleteFollower(cluster: Cluster): Promise<void> {
  const [leader, pods] = await Promise.all([cluster.leader(), cluster.pods()]);
  const follower = pods.find(({ metadata }) => metadata.name !== leader.metadata.name);
  await cluster.namespace.delete("pods", follower.metadata.name);
}

export const operations: Operation[] = [
  { name: "create-3", goal: { floors: 1.2 }, run: (round) => create(round, { size: 3 }) },
  {
    name: "create-3-tls",
    run: async (round) => create(round, { size: 3, TLS: await staticTls(round.ns, "bench") }),
  },
  {
    name: "3-to-5",
    goal: { floors: 2 },
    run: (round) => change(round, { size: 3 }, (cluster) => cluster.patch({ size: 5 })),
  },
  {
    name: "5-to-3",
    goal: { seconds: 1 },
    run: (round) => change(round, { size: 5 }, (cluster) => cluster.patch({ size: 3 })),
  },
  { name: "replace", goal: { floors: 1.3 }, run: (round) => change(round, { size: 3 }, deleteFollower) },
  {
    name: "upgrade",
    goal: { floors: 3 },
    run: (round) =>
      change(round, { size: 3, version: etcdVersion("3.4") }, (cluster) =>
        cluster.patch({ version: etcdVersion("3.5") }),
      ),
  },
];
