import { setTimeout as sleep } from "node:timers/promises";
import { connectedCluster, routine, type Work } from "../../applications/routine.ts";
import type { Operation } from "../operation.ts";

export const operations: Operation[] = Object.entries<Work>(routine).map(([name, work]) => ({
  name: `connected-${name}`,
  needsLab: true,
  async run({ ns, time, record }) {
    const { cluster, applications } = await connectedCluster(ns, work);
    await time(() => work.run(cluster));
    // A lease that is no longer renewed takes this long to end.
    await sleep(7000);
    for (const application of applications) {
      const { failedPuts, missedEvents, lostLeases } = await application.finish();
      for (const failure of failedPuts) console.error(`${application.name}: ${failure}`);
      record(`${application.name}, puts`, application.sent, "sent");
      record(`${application.name}, failed puts`, failedPuts.length, "failed");
      record(`${application.name}, events`, missedEvents, "missed");
      record(`${application.name}, leases`, lostLeases, "lost");
    }
  },
}));
