import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { Json } from "../../lab/api.ts";
import { conditionOf, eventually } from "../../support/index.ts";
import { watchWrites } from "../../support/watch-writes.ts";
import type { Operation } from "../operation.ts";
import { cpuOver, peakResident, processOf, resident } from "../usage.ts";

export const operations: Operation[] = [
  {
    name: "30-clusters",
    goal: { seconds: 35 },
    needsLab: true,
    async run({ ns, time, record }) {
      const isAvailable = (cluster: Json) => conditionOf(cluster, "Available")?.status === "True";
      await time(async () => {
        const applied = await Promise.all(Array.from({ length: 30 }, (_, i) => ns.applyCluster(`c${i}`, { size: 1 })));
        await eventually(async () => (await ns.list("etcdclusters")).every(isAvailable), { interval: 250 });
        await Promise.all(applied.map((cluster) => cluster.settled()));
      });
      await sleep(30_000);
      const pid = processOf((await ns.operatorPods())[0]);
      const written = await watchWrites(ns);
      record("idle CPU", await cpuOver(pid, 60), "% of a core");
      record("idle memory", resident(pid), "MiB");
      record("peak memory", peakResident(pid), "MiB");
      assert.deepEqual(await written(), [], "something was written at rest");
    },
  },
];
