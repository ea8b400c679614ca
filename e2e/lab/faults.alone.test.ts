// @module-tag long
// A scenario that survives a fault proves nothing unless the fault really happened.
import { expect, test } from "vitest";
import * as verbs from "../support/index.ts";

const ns = verbs.sharedNamespace("faults", { operator: false });

test("a partition, a power cut and an API outage each take effect, and end", async () => {
  const cluster = await (await verbs.prepareUnmanagedEtcd(ns, "lone", { size: 1 })).start();
  await cluster.write("key", "value");
  const [pod] = await cluster.pods();
  const health = () => fetch(`http://${pod.status.podIP}:2379/health`, { signal: AbortSignal.timeout(1000) });
  const restarts = async () => (await cluster.pods())[0].status.containerStatuses[0].restartCount;

  await verbs.partitionNode(pod.spec.nodeName);
  await expect(health()).rejects.toThrow();
  await verbs.rejoinNode(pod.spec.nodeName);
  await verbs.eventually(health);
  expect(await restarts()).toBe(0);

  await verbs.killNode(pod.spec.nodeName);
  await expect(health()).rejects.toThrow();
  await verbs.startNode(pod.spec.nodeName);
  await verbs.eventually(async () => (await restarts()) > 0);
  // The Service must learn the Pod's new address first. After an outage, its controllers can back off for minutes.
  expect(await cluster.read("key")).toBe("value");

  await verbs.stopApiServer();
  await expect(cluster.pods()).rejects.toThrow();
  await verbs.startApiServer();
  expect(await cluster.read("key")).toBe("value");
});
