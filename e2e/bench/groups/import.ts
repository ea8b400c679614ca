import { statefulSet } from "../../import/sources.ts";
import { Writer } from "../../support/writer.ts";
import { fastPolling, type Operation } from "../operation.ts";

export const operations: Operation[] = [
  {
    name: "import",
    /** One client writes to the source until the new members have joined, and another to the new Service after that. */
    async run({ ns, time, record }) {
      const { endpoints, connect } = await statefulSet(ns, "old");
      const early = await Writer.start(connect);
      const late = await time(async () => {
        const cluster = await ns.applyCluster("bench", { import: { endpoints }, pod: { emptyDir: {} } });
        await cluster.condition("Importing", "True", /^AwaitingCutover/, fastPolling);
        const writer = await cluster.startWriter();
        await early.verify();
        await cluster.patch({ import: { cutover: true } });
        await cluster.condition("Importing", "False", /^Imported/, fastPolling);
        return writer;
      });
      await late.verify();
      record("longest write pause", Math.max(early.longestPause, late.longestPause) / 1000, "s");
    },
  },
];
