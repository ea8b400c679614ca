import { s3Bucket } from "../../backup/buckets.ts";
import { backUp } from "../../restore/verbs.ts";
import { apiVersion, eventually } from "../../support/index.ts";
import { fastPolling, type Operation } from "../operation.ts";

export const operations: Operation[] = [
  {
    name: "restore",
    async run({ ns, time, record }) {
      const cluster = await ns.createCluster("bench");
      await cluster.write("greeting", "hello");
      const spec = { etcdCluster: { name: "bench" }, ...(await backUp(cluster, await s3Bucket(ns), "bench")) };
      await time(async () => {
        const began = performance.now();
        await ns.apply({ apiVersion, kind: "EtcdRestore", metadata: { name: "bench" }, spec });
        await eventually(async () => (await ns.get("etcdrestores", "bench")).status?.succeeded === true, fastPolling);
        record("until succeeded", (performance.now() - began) / 1000, "s");
        await cluster.settled(fastPolling);
      });
    },
  },
];
