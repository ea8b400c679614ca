// Scenarios rely on these checks to detect failures, so each check is shown to fail when it should.
import { expect, test } from "vitest";
import {
  etcdVersion,
  eventually,
  isolatePod,
  killProcess,
  prepareUnmanagedEtcd,
  sharedNamespace,
} from "../support/index.ts";

const ns = sharedNamespace("verbs", { operator: false });

test("the writer notices an acknowledged write that is gone", async () => {
  const cluster = await (await prepareUnmanagedEtcd(ns, "forgetful", { size: 1, version: etcdVersion("3.2") })).start();
  const writer = await cluster.startWriter();
  const [first] = writer.acknowledged;

  await cluster.etcd((client) => client.delete().key(first).exec());

  await expect(writer.verify()).rejects.toThrow(`are lost, from ${first}`);
});

test(
  "a cluster is not settled while a member is cut off, and a killed member restarts",
  { tags: ["lab"] },
  async () => {
    const cluster = await (await prepareUnmanagedEtcd(ns, "split", { size: 2 })).start();
    const writer = await cluster.startWriter();
    const [pod] = await cluster.pods();

    const rejoin = await isolatePod(pod, { ports: [2380] });
    await expect(cluster.checkSettled({ size: 2 })).rejects.toThrow();
    await rejoin();
    await killProcess(pod);

    await eventually(
      async () => (await ns.get("pods", pod.metadata.name)).status.containerStatuses[0].restartCount === 1,
    );
    await eventually(() => cluster.checkSettled({ size: 2 }));
    await writer.verify();
  },
);
