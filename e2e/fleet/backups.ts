// Measures one replica, or three that share the work, on a fleet in which each cluster has a continuous backup and ten writes a second.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { s3Bucket } from "../backup/buckets.ts";
import { applyBackup } from "../backup/verbs.ts";
import { cpuOver, peakResident } from "../bench/usage.ts";
import { follow, type Json } from "../lab/api.ts";
import { eventually } from "../support/index.ts";
import { api } from "../support/target.ts";
import { currentRevision } from "./fake-writes.ts";
import { clusters, isSettled, ns, type RunningOperator, startOperator } from "./fleet.ts";

const round = (value: number) => Number(value.toPrecision(3));
const patiently = { timeout: 600_000, interval: 200 };

interface Options {
  flushInterval?: string;
  /** Whether to go on with three replicas and three times the last size. */
  shared?: boolean;
  growTo(this: void, size: number): Promise<void>;
  responseTime(this: void, names: string[]): Promise<number>;
}

/** The median of five times, in seconds, from deleting a member's Pod until its cluster has replaced the member. */
async function healingTime(): Promise<number> {
  const times: number[] = [];
  for (const name of [...clusters.keys()].slice(-5)) {
    const [lost] = clusters.get(name).status.members.ready;
    const began = performance.now();
    await ns.delete("pods", lost);
    const isHealed = (cluster: Json) => isSettled(cluster) && !JSON.stringify(cluster.status.members).includes(lost);
    await eventually(() => isHealed(clusters.get(name)), { ...patiently, interval: 10 });
    times.push((performance.now() - began) / 1000);
  }
  return times.toSorted((a, b) => a - b)[2]!;
}

export async function measureBackups(
  first: RunningOperator,
  sizes: number[],
  { growTo, responseTime, flushInterval, shared }: Options,
) {
  const bucket = await s3Bucket(ns);
  const backups = new Map<string, Json>();
  void follow(api, await ns.path("etcdbackups"), ({ metadata, status }) => backups.set(metadata.name, status));
  let replicas = [first];

  /** Waits until every backup has stored the writes up to now, and checks that it has missed none. */
  async function caughtUp(): Promise<void> {
    const revision = currentRevision();
    const isBehind = (name: string) => !(backups.get(name)?.continuous?.windows?.[0]?.to.revision >= revision);
    await eventually(() => {
      const behind = clusters.keys().find(isBehind);
      assert.ok(!behind, `${behind} is behind: ${JSON.stringify(backups.get(behind ?? ""))}`);
    }, patiently);
    for (const { continuous } of backups.values())
      assert.deepEqual([continuous.gaps, continuous.windows.length], [[], 1], JSON.stringify(continuous));
  }

  const managed = () => Promise.all(replicas.map((replica) => replica.managed()));

  const allManaged = () =>
    eventually(async () => {
      const counts = await managed();
      return counts.every(Boolean) && counts.reduce((sum, count) => sum + count) === clusters.size;
    }, patiently);

  async function measure(count: number): Promise<void> {
    await growTo(count);
    if (backups.size === 0) console.log({ "healing s, with no backups": round(await healingTime()) });
    for (const name of clusters.keys().filter((each) => !backups.has(each)))
      await applyBackup(ns, name, { etcdCluster: { name }, continuous: { flushInterval }, ...bucket.storage(name) });
    await caughtUp();
    await sleep(20_000);
    const cpu = await Promise.all(replicas.map(({ pid }) => cpuOver(pid, 60)));
    console.log({
      clusters: await managed(),
      "% of a core": cpu.map(round),
      "peak MiB": replicas.map(({ pid }) => round(peakResident(pid))),
      "longest lag s": Math.max(...backups.values().map(({ continuous }) => continuous.lagSeconds)),
      "p99 ms": round(await responseTime([...clusters.keys()])),
      "healing s": round(await healingTime()),
    });
  }

  async function timeToMove(signal: NodeJS.Signals): Promise<void> {
    const began = performance.now();
    const stopped = replicas.shift()?.stop(signal);
    await allManaged();
    const seconds = round((performance.now() - began) / 1000);
    await stopped;
    await caughtUp();
    console.log(`After ${signal}, the other replicas had every cluster in ${seconds} s, and no backup had a gap`);
  }

  async function upgrade(): Promise<void> {
    const began = performance.now();
    await replicas.shift()?.stop();
    replicas.push(await startOperator());
    await caughtUp();
    const seconds = round((performance.now() - began) / 1000);
    console.log(`After a restart, the status showed every backup caught up in ${seconds} s, and none had a gap`);
  }

  try {
    for (const size of sizes) await measure(size);
    if (!shared) return await upgrade();
    replicas = [first, await startOperator(), await startOperator()];
    await allManaged();
    await measure(3 * clusters.size);
    await timeToMove("SIGTERM");
    replicas.push(await startOperator());
    await allManaged();
    await timeToMove("SIGKILL");
  } finally {
    await Promise.all(replicas.map((replica) => replica.stop()));
  }
}
