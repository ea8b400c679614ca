import { expect, test } from "vitest";
import { eventually, killProcess, ownNamespace } from "../support/index.ts";
import { holderOf, replicaOf } from "./command.ts";

test(
  "a replica takes over the share of one that is frozen or stopped, and the frozen one does none of its stale work",
  { tags: ["lab"] },
  async () => {
    const namespace = await ownNamespace("failover", { operator: { replicas: 2 } });
    await eventually(async () => (await holderOf(namespace))?.split(",").length === 2);
    const cluster = await namespace.createCluster("steady", { size: 1 });
    const writer = await cluster.startWriter();
    const pods = await namespace.operatorPods();
    const owner = await replicaOf(namespace, "steady");
    const [first, second] = pods[0].metadata.name === owner ? pods : pods.toReversed();
    const manages = (pod) => eventually(async () => (await replicaOf(namespace, "steady")) === pod.metadata.name);
    const stepsOf = async (pod) => (await namespace.logs(pod.metadata.name)).match(/"step":.*/g) ?? [];
    expect(await stepsOf(second)).toEqual([]);

    // A frozen replica looks killed to the others, but it later wakes up with work in its queue.
    await killProcess(first, "SIGSTOP");
    const stepsBefore = await stepsOf(first);
    await cluster.patch({ size: 2 });
    await manages(second);
    await cluster.settled();
    await killProcess(first, "SIGCONT");
    await eventually(async () => expect(await namespace.logs(first.metadata.name)).toContain("lost the Lease"));
    await manages(first);
    await cluster.settled();
    expect(await stepsOf(second)).toContainEqual(expect.stringContaining("addMember"));
    expect(await stepsOf(first)).toEqual(stepsBefore);

    // On SIGTERM a replica releases its share, so nobody has to wait for it to expire.
    await killProcess(first, "SIGTERM");
    await eventually(async () => {
      const [container] = (await namespace.get("pods", first.metadata.name)).status.containerStatuses;
      expect(container).toMatchObject({ ready: true, restartCount: 1, lastState: { terminated: { exitCode: 0 } } });
    });
    expect(await namespace.logs(first.metadata.name, { previous: "true" })).toContain('"released the Lease"');
    await writer.verify();
  },
);
