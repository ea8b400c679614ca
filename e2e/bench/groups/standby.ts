import type { Json } from "../../lab/api.ts";
import { eventually } from "../../lab/eventually.ts";
import { holderOf, replicaOf } from "../../operator/command.ts";
import { killProcess } from "../../support/faults.ts";
import { defer } from "../../support/scope.ts";
import { fastPolling, type Operation, type Round } from "../operation.ts";

/** Times from stopping one of two replicas until the other has its share of the cluster controller's Lease. */
async function takeOver({ ns, time }: Round, end: (leader: Json) => Promise<void>): Promise<void> {
  await eventually(async () => (await holderOf(ns))?.split(",").length === 2);
  const leader = await eventually(async () =>
    ns.get("pods", (await replicaOf(ns, "any")) ?? "none").then((pod) => pod ?? false),
  );
  await time(async () => {
    await end(leader);
    await eventually(async () => ![undefined, leader.metadata.name].includes(await replicaOf(ns, "any")), fastPolling);
  });
}

export const operations: Operation[] = [
  {
    name: "standby-after-sigterm",
    goal: { seconds: 2 },
    operator: { replicas: 2 },
    run: (round) => takeOver(round, (leader) => round.ns.delete("pods", leader.metadata.name)),
  },
  {
    name: "standby-after-kill",
    goal: { seconds: 20 },
    operator: { replicas: 2 },
    needsLab: true,
    // SIGSTOP simulates a crash. After SIGKILL, the kubelet would restart the container and it would resume its own
    // Lease.
    run: (round) =>
      takeOver(round, async (leader) => {
        await killProcess(leader, "SIGSTOP");
        defer(() => killProcess(leader));
      }),
  },
];
