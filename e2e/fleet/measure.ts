// Grows a fleet of three-member clusters to each size, and measures the operator there. Nodes and members are simulated.
import assert from "node:assert/strict";
import os from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { program } from "commander";
import { count } from "../bench/count.ts";
import { cpuOver, cpuSeconds, peakResident } from "../bench/usage.ts";
import { conditionOf, eventually } from "../support/index.ts";
import { watchWrites } from "../support/watch-writes.ts";
import { churn } from "./churn.ts";
import { clusters, create, isSettled, ns, silent, startOperator } from "./fleet.ts";

program
  .name("npm run bench:fleet --")
  .argument("[sizes...]", "numbers of clusters; 100 and 1000 if none")
  .option("--churn <minutes>", "look for leaks instead", count)
  .option("--backups", "give each cluster ten writes a second and a continuous backup")
  .option("--shared", "then measure three replicas with three times as many backups")
  .option("--flush-interval <time>", "the continuous.flushInterval of those backups")
  .parse();
const sizes = (program.args.length > 0 ? program.args.map(count) : [100, 1000]).toSorted((a, b) => a - b);
const round = (value: number) => Number(value.toPrecision(3));
let operator = await startOperator();

async function growTo(size: number): Promise<void> {
  let next = clusters.size;
  const creator = async () => {
    while (next < size) await create(`c${next++}`);
  };
  await Promise.all(Array.from({ length: 20 }, creator));
}

/**
 * Times from sending an edit until a watch shows it in `status.observedGeneration`, which is set after the first step.
 */
async function responseTime(names: string[]): Promise<number> {
  const times: number[] = [];
  for (let edit = 0; edit < 200; edit++) {
    const name = names[(edit * 37) % names.length]!;
    const began = performance.now();
    const { generation } = (await ns.cluster(name).patch({ pod: { annotations: { edited: `${began}` } } })).metadata;
    await eventually(() => clusters.get(name).status.observedGeneration >= generation, { interval: 2 });
    times.push(performance.now() - began);
    await sleep(150);
  }
  return times.toSorted((a, b) => a - b)[197]!;
}

const allSettled = () => eventually(() => clusters.values().every((each) => isSettled(each)), { timeout: 300_000 });

async function besideUnreachable(names: string[]): Promise<number> {
  const [lost, healthy] = [
    names.slice(0, Math.min(100, names.length - 1)),
    names.slice(Math.min(100, names.length - 1)),
  ];
  for (const name of lost) silent.add(name);
  await eventually(() => lost.every((name) => conditionOf(clusters.get(name), "Available").status !== "True"));
  const time = await responseTime(healthy);
  silent.clear();
  await allSettled();
  return time;
}

async function measure(size: number) {
  const [added, cpuBefore] = [size - clusters.size, cpuSeconds(operator.pid)];
  await growTo(size);
  const cpuToCreate = (cpuSeconds(operator.pid) - cpuBefore) / added;
  const names = [...clusters.keys()];
  const response = await responseTime(names);
  const crowded = await besideUnreachable(names);
  await sleep(10_000);
  const written = await watchWrites(ns);
  const idle = await cpuOver(operator.pid, 60);
  const peak = peakResident(operator.pid);
  const { heapMiB } = await operator.probe();

  await operator.stop();
  const began = performance.now();
  operator = await startOperator();
  await eventually(async () => (await operator.reconciles()) >= size);
  const restart = (performance.now() - began) / 1000;
  await sleep(5000);
  assert.deepEqual(await written(), [], "something was written at rest, or by the restart");
  return {
    clusters: size,
    "peak MiB": round(Math.max(peak, peakResident(operator.pid))),
    "live heap MiB": heapMiB,
    "CPU s a creation": round(cpuToCreate),
    "idle % of a core": round(idle),
    "p99 ms": round(response),
    "p99 ms, 100 unreachable": round(crowded),
    "restart s": round(restart),
  };
}

console.log(`Simulated nodes and members, on ${os.availableParallelism()} cores of ${os.cpus()[0]?.model}`);
try {
  const { churn: minutes, backups, ...options } = program.opts<{ churn?: number; backups?: boolean }>();
  if (minutes) await churn(operator, minutes);
  // Importing that module starts the writes, so the other measurements must not.
  else if (backups)
    await (await import("./backups.ts")).measureBackups(operator, sizes, { growTo, responseTime, ...options });
  else for (const size of sizes) console.log(await measure(size));
} catch (error) {
  const unsettled = clusters.values().find((each) => !isSettled(each));
  console.error(operator.output().slice(-4000), JSON.stringify(unsettled?.status), error);
  process.exitCode = 1;
}
await operator.stop();
await ns.remove();
process.exit();
