import assert from "node:assert/strict";
import { eventually } from "../../lab/eventually.ts";
import { containersOf, fill, quota, takesWrites, fragmentDatabase } from "../../maintenance/verbs.ts";
import type { Operation } from "../operation.ts";

export const operations: Operation[] = [
  {
    name: "no-space",
    goal: { seconds: 8 },
    async run({ ns, time }) {
      const cluster = await ns.createCluster("bench", { pod: { etcdEnv: [quota(64)] } });
      const containers = await containersOf(cluster);
      await fill(cluster, "history");
      await time(() => takesWrites(cluster));
      assert.deepEqual(await containersOf(cluster), containers);
    },
  },
  {
    name: "defragment",
    async run({ ns, time, record }) {
      const cluster = await ns.createCluster("bench", { maintenance: { defragmentation: { enabled: false } } });
      await fragmentDatabase(cluster, 110);
      const writer = await cluster.startWriter();
      await time(async () => {
        await cluster.patch({ maintenance: null });
        await eventually(async () => (await cluster.status()).maintenance?.defragmented?.length === 3);
      });
      await writer.verify();
      record("longest write pause", writer.longestPause / 1000, "s");
    },
  },
];
