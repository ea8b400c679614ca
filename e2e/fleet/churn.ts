// Looks for leaks: creates, changes and deletes clusters repeatedly, and samples the operator's memory and sockets
// while none exists.
import { setTimeout as sleep } from "node:timers/promises";
import { openSockets, resident } from "../bench/usage.ts";
import { eventually } from "../support/index.ts";
import { clusters, create, isSettled, ns, type RunningOperator } from "./fleet.ts";

async function runLifecycle(name: string): Promise<void> {
  await create(name);
  const cluster = ns.cluster(name);
  for (const edit of [{ size: 5 }, { size: 3 }, { pod: { resources: { requests: { cpu: "1m" } } } }]) {
    const { generation } = (await cluster.patch(edit)).metadata;
    await eventually(() => isSettled(clusters.get(name), generation), { interval: 100 });
  }
  const [{ metadata }] = await cluster.pods();
  await ns.delete("pods", metadata.name);
  await eventually(() => {
    const now = clusters.get(name);
    return isSettled(now) && !now.status.members.ready.includes(metadata.name);
  });
  await cluster.delete();
  await eventually(async () => (await cluster.pods()).length === 0, { interval: 500 });
}

export async function churn(operator: RunningOperator, minutes: number): Promise<void> {
  const began = Date.now();
  let completed = 0;
  for (let sample = 1; sample <= 12; sample++) {
    while (Date.now() < began + (minutes * 60_000 * sample) / 12) await runLifecycle(`churn-${completed++}`);
    await sleep(3000);
    const held = { ...(await operator.probe()), sockets: openSockets(operator.pid) };
    const minute = Math.round((Date.now() - began) / 60_000);
    console.log(
      JSON.stringify({ minute, clusters: completed, residentMiB: Math.round(resident(operator.pid)), ...held }),
    );
  }
}
