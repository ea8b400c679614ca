// Many clusters in one namespace, and the operator that manages them as a process.
import assert from "node:assert/strict";
import { bundledCommand } from "../framework/command.ts";
import { freePort } from "../framework/widgets.ts";
import { follow, type Json } from "../lab/api.ts";
import { conditionOf, eventually } from "../support/index.ts";
import { Namespace } from "../support/namespace.ts";
import { api } from "../support/target.ts";
import { fakeNodeLabel, startFakeNodes } from "./fake-nodes.ts";

export const ns = Namespace.fresh("fleet");
await ns.create();
export const { silent } = await startFakeNodes(ns.name);

/** The clusters, as last seen on a watch. */
export const clusters = new Map<string, Json>();
void follow(api, await ns.path("etcdclusters"), (cluster, type) => {
  if (type === "DELETED") clusters.delete(cluster.metadata.name);
  else clusters.set(cluster.metadata.name, cluster);
});

export const isSettled = (cluster: Json, generation = cluster?.metadata.generation) =>
  cluster?.status?.observedGeneration >= generation && conditionOf(cluster, "Progressing").reason === "Settled";

export async function create(name: string): Promise<void> {
  await ns.applyCluster(name, { pod: { nodeSelector: fakeNodeLabel } });
  await eventually(() => isSettled(clusters.get(name)), { timeout: 300_000, interval: 100 });
}

const command = await bundledCommand();
process.on("exit", () => command.remove());
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));

export async function startOperator() {
  const address = `127.0.0.1:${await freePort()}`;
  const env = {
    NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ""} --expose-gc --import=${import.meta.dirname}/probe.ts`,
  };
  const child = command.start([`--namespace=${ns.name}`, `--listen-addr=${address}`, "--log-level=warn"], env);
  process.on("exit", () => void child.stop());
  const pid = child.pid ?? assert.fail("the operator did not start");
  const probes = () => [...child.output().matchAll(/^probe (.*)$/gm)];
  async function metric(pattern: RegExp): Promise<number> {
    const metrics = await (await fetch(`http://${address}/metrics`)).text();
    return Number(pattern.exec(metrics)?.[1] ?? 0);
  }
  return {
    ...child,
    pid,
    reconciles: () => metric(/reconciles_total\{controller="cluster",result="success"\} (\d+)/),
    managed: () => metric(/^etcd_operator_controller_clusters (\d+)/m),
    async probe(): Promise<{ heapMiB: number; timers: number }> {
      const before = probes().length;
      process.kill(pid, "SIGUSR2");
      return JSON.parse(await eventually(() => probes()[before]?.[1] ?? false));
    },
  };
}

export type RunningOperator = Awaited<ReturnType<typeof startOperator>>;
