// Times `kubectl etcd usage`, with the start of its Pod, against `etcdctl snapshot save` of the same database.
import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { bundledCommand } from "../../framework/command.ts";
import { etcdProgram } from "../../lab/etcd-releases.ts";
import { putMany } from "../../plugin/fill.ts";
import { defer, etcdVersion, run } from "../../support/index.ts";
import type { Operation, Round } from "../operation.ts";
import { peakResident, processRunning } from "../usage.ts";

interface Shape {
  keys: number;
  valueSize: number;
  keyOf: (index: number) => string;
  /** The prefix that must come first. */
  largest: string;
}

const object = (index: number) => `/registry/${index % 4 ? "events" : "pods"}/${randomUUID()}`;

const shapes: Record<string, Shape> = {
  "usage-2gb": { keys: 1_000_000, valueSize: 1800, keyOf: object, largest: "/registry/events/" },
  "usage-2gb-large-values": { keys: 20_000, valueSize: 100_000, keyOf: object, largest: "/registry/events/" },
  "usage-many-prefixes": { keys: 3_000_000, valueSize: 0, keyOf: () => `/${randomUUID()}/state`, largest: "/" },
};

async function secondsFor(work: Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work;
  return (performance.now() - began) / 1000;
}

/** Follows the process in the plugin's Pod until `work` ends. */
async function peakMemoryDuring(work: Promise<unknown>): Promise<number> {
  const ended = Promise.allSettled([work]);
  let [pid, peak]: [number | undefined, number] = [undefined, NaN];
  while (!(await Promise.race([ended, sleep(pid ? 50 : 500)]))) {
    pid ??= processRunning(/^(?!kubectl).*\bread-usage\b/);
    peak = (await Promise.try(() => pid && peakResident(pid)).catch(() => 0)) || peak;
  }
  return peak;
}

async function usage({ ns, time, record }: Round, { keys, valueSize, keyOf, largest }: Shape) {
  const cluster = await ns.createCluster("bench", { size: 1, quota: "4Gi" });
  {
    using connection = await cluster.connect(undefined, 120_000);
    const [value, perTransaction] = [randomBytes(valueSize), Math.min(125, Math.floor(1e6 / valueSize))];
    await putMany(connection.client, keys, (index) => ({ key: keyOf(index), value }), perTransaction);
  }
  const plugin = await bundledCommand();
  defer(async () => plugin.remove());
  const [{ status }] = await cluster.pods();
  const etcdctl = [etcdProgram(etcdVersion(), "etcdctl"), `--endpoints=${status.podIP}:2379`] as const;
  async function save() {
    using folder = fs.mkdtempDisposableSync(`${os.tmpdir()}/bench-`);
    return await secondsFor(run([...etcdctl, "snapshot", "save", `${folder.path}/snapshot`]));
  }

  const before = await save();
  const measuring = time(() =>
    run([process.execPath, `${plugin.folder}/bin/kubectl-etcd.js`, "usage", "-n", ns.name, "-o", "json"]),
  );
  const [output, seconds, peak] = await Promise.all([measuring, secondsFor(measuring), peakMemoryDuring(measuring)]);
  const saving = (before + (await save())) / 2;
  const report = JSON.parse(output) as { keys: number; fileBytes: number; prefixes: { prefix: string }[] };
  assert.deepEqual([report.keys, report.prefixes[0]?.prefix], [keys, largest]);
  assert.ok(peak > 0, "the snapshot was not read in a Pod");
  record("database", report.fileBytes / 1e9, "GB");
  record("etcdctl snapshot save, before and after", saving, "s");
  record("against that (goal for 2 GB: 1.5 or less)", seconds / saving, "x");
  record("the Pod's peak memory", peak, "MiB");
}

export const operations: Operation[] = Object.entries(shapes).map(([name, shape]) => ({
  name,
  needsLab: true,
  run: (round) => usage(round, shape),
}));
