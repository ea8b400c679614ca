import { followers } from "../../cluster/verbs.ts";
import { fastPolling, type Operation } from "../operation.ts";

export const operations: Operation[] = [
  {
    name: "lost-quorum",
    goal: { floors: 6 },
    async run({ ns, time }) {
      const cluster = await ns.createCluster("bench");
      const writer = await cluster.startWriter();
      const [lost, { clusterID }] = [await followers(cluster), await cluster.status()];
      await time(async () => {
        await Promise.all(lost.map(({ metadata }) => ns.delete("pods", metadata.name)));
        await cluster.settled({ ...fastPolling, each: async () => (await cluster.status()).clusterID !== clusterID });
      });
      await writer.verify();
    },
  },
];
