import { setTimeout as sleep } from "node:timers/promises";
import { startApiServer } from "../../applications/api-server.ts";
import { connectedCluster, routine, type Work } from "../../applications/routine.ts";
import { s3Bucket } from "../../backup/buckets.ts";
import { applyRestore, backUp } from "../../restore/verbs.ts";
import { claimSpec, etcdVersions, eventually } from "../../support/index.ts";
import { fastPolling, type Operation } from "../operation.ts";

const routineWork: Operation[] = Object.entries<Work>(routine).map(([name, work]) => ({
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

/** The API server has only the client Service's address, and so has no other connection to fall back on. */
const restore: Operation = {
  name: "connected-restore",
  needsLab: true,
  async run({ ns, time, record }) {
    const pod = { persistentVolumeClaimSpec: claimSpec() };
    const cluster = await ns.createCluster("main", {
      version: etcdVersions().at(-1),
      TLS: { auto: {} },
      auth: {},
      pod,
    });
    const kubectl = await startApiServer(ns, "tenant");
    const source = await backUp(cluster, await s3Bucket(ns), "before");
    await kubectl("create configmap later");
    await time(async () => {
      await applyRestore(ns, "back", "main", source);
      await eventually(async () => Boolean((await ns.get("etcdrestores", "back")).status?.succeeded), fastPolling);
    });
    const succeeded = performance.now();
    await eventually(async () => (await kubectl("get configmaps -o name")) === "", fastPolling);
    await eventually(() => kubectl("create configmap later"), fastPolling);
    record("until kube-apiserver lists and writes", (performance.now() - succeeded) / 1000, "s");
  },
};

export const operations = [...routineWork, restore];
