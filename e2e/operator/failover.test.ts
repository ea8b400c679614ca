import { expect, test } from "vitest";
import { eventually, killProcess, ownNamespace } from "../support/index.ts";
import { holderOf } from "./command.ts";

test(
  "a standby takes over from a leader that is stopped or frozen, and the frozen one stays idle",
  { tags: ["lab"] },
  async () => {
    const namespace = await ownNamespace("failover", { operator: { replicas: 2 } });
    const cluster = await namespace.createCluster("steady", { size: 1 });
    const writer = await cluster.startWriter();
    const pods = await namespace.operatorPods();
    const holder = await holderOf(namespace);
    const [first, second] = pods[0].metadata.name === holder ? pods : pods.toReversed();
    const leads = (pod) => eventually(async () => (await holderOf(namespace)) === pod.metadata.name);
    const stepsOf = async (pod) => (await namespace.logs(pod.metadata.name)).match(/"step":.*/g) ?? [];
    expect(await stepsOf(second)).toEqual([]);

    // On SIGTERM the leader releases its Lease, so nobody has to wait for it to expire.
    await killProcess(first, "SIGTERM");
    await leads(second);
    await eventually(async () => {
      const [container] = (await namespace.get("pods", first.metadata.name)).status.containerStatuses;
      expect(container).toMatchObject({ ready: true, restartCount: 1, lastState: { terminated: { exitCode: 0 } } });
    });
    expect(await namespace.logs(first.metadata.name, { previous: "true" })).toContain("released the Lease");

    // A frozen leader looks killed to the other replicas, but it later wakes up with work in its queue.
    await killProcess(second, "SIGSTOP");
    const stepsBefore = await stepsOf(second);
    await cluster.patch({ size: 2 });
    await leads(first);
    await killProcess(second, "SIGCONT");
    await eventually(async () => expect(await namespace.logs(second.metadata.name)).toContain("lost the Lease"));
    await cluster.settled();

    expect(await stepsOf(first)).toContainEqual(expect.stringContaining("addMember"));
    expect(await stepsOf(second)).toEqual(stepsBefore);
    expect(await holderOf(namespace)).toBe(first.metadata.name);
    await writer.verify();
  },
);
