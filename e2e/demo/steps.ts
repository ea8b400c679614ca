import assert from "node:assert/strict";
import { styleText } from "node:util";
import { applyBackup } from "../backup/verbs.ts";
import { backupVolume } from "../backup/volumes.ts";
import type { Cluster } from "../support/cluster.ts";
import { userShell } from "../support/shell.ts";
import { closeAllRoutes } from "../support/dial.ts";
import { dump } from "../support/dump.ts";
import { Namespace } from "../support/namespace.ts";
import { hasLab, theLab } from "../support/target.ts";

const keep = process.argv.includes("--keep");
const ns = Namespace.fresh("demo");
const printed = new Set<string>();

async function printNewEvents(): Promise<void> {
  const events = (await ns.events("example")).sort((a, b) => a.metadata.resourceVersion - b.metadata.resourceVersion);
  for (const { metadata, reason, message } of events.filter((event) => !printed.has(event.metadata.uid))) {
    printed.add(metadata.uid);
    console.log(`  ${reason}: ${message}`);
  }
}

async function step<T>(title: string, work: () => Promise<T>): Promise<T> {
  console.log(styleText("bold", `\n${title}`));
  const began = performance.now();
  const timer = setInterval(() => void printNewEvents().catch(console.error), 500);
  const result = await work().finally(() => clearInterval(timer));
  await printNewEvents();
  console.log(`  done in ${((performance.now() - began) / 1000).toFixed(1)} s`);
  return result;
}

async function show(...args: string[]): Promise<void> {
  console.log(`\n$ kubectl ${args.join(" ")}\n${(await ns.kubectl(args)).trimEnd()}`);
}

async function runDemo(): Promise<void> {
  await step(`Installing the chart in the namespace ${ns.name}`, async () => {
    await ns.create();
    await ns.installOperator({ crds: { install: true } });
  });

  const cluster = await step("Creating a cluster of three members", () => ns.createCluster("example"));
  await show("get", "pods", "--selector=etcd_cluster=example");

  await step("Writing greeting=hello through the Service example-client", () => cluster.write("greeting", "hello"));

  const writer = await cluster.startWriter();
  const leader = (await cluster.leader()).metadata.name;
  await step(`Killing the leader, ${leader}, and its data, while a client keeps writing`, async () => {
    await ns.delete("pods", leader, { gracePeriodSeconds: 1 });
    await cluster.settled({ each: (pod) => pod.metadata.name !== leader });
  });
  await show("get", "pods", "--selector=etcd_cluster=example");

  await step("Checking the data", async () => {
    assert.equal(await cluster.read("greeting"), "hello");
    await writer.verify();
    console.log(`  greeting is still hello, and all ${writer.acknowledged.length} acknowledged writes are there`);
  });
  await show("get", "etcdclusters");

  await undoMistake(cluster);
}

async function undoMistake(cluster: Cluster): Promise<void> {
  using shell = await userShell(ns);
  const type = async (line: string) => console.log(`\n$ ${line}\n${(await shell.run(line)).trimEnd()}`);

  const backup = await step("Backing up continuously to a PersistentVolumeClaim", async () => {
    const storage = (await backupVolume(ns, "backups")).storage("example");
    const applied = await applyBackup(ns, "stream", { etcdCluster: { name: "example" }, continuous: {}, ...storage });
    await applied.succeeded();
    return applied;
  });

  const orders = { "/orders/1": "tea", "/orders/2": "milk", "/orders/3": "bread" };
  const deletedAt = await step("Writing three orders, and deleting them by mistake", async () => {
    for (const [key, value] of Object.entries(orders)) await cluster.write(key, value);
    const { header } = await cluster.etcd((client) => client.delete().prefix("/orders/").exec());
    await backup.reached(Number(header.revision));
    return Number(header.revision);
  });
  await type("kubectl etcd history example /orders/ --prefix");
  await type(`kubectl etcd restore example --prefix /orders/ --to ${deletedAt - 1} --yes`);

  await step("Checking the orders", async () => {
    assert.deepEqual(await cluster.etcd((client) => client.getAll().prefix("/orders/").strings()), orders);
    console.log("  all three are back");
  });
}

function nextCommands(): string {
  if (!hasLab) {
    const kubectl = `kubectl --context ${process.env.E2E_CONTEXT}`;
    return `  ${kubectl} --namespace ${ns.name} get etcdclusters,pods\n  ${kubectl} delete namespace ${ns.name}`;
  }
  const { name } = theLab();
  const lab = `${name === "default" ? "" : `LAB_NAME=${name} `}npm run -s lab --`;
  return `  ${lab} run kubectl --namespace ${ns.name} get etcdclusters,pods\n  ${lab} down`;
}

try {
  await runDemo();
  if (keep) console.log(`\nIt is all still running. To look around, and then to remove it:\n${nextCommands()}`);
} catch (error) {
  console.error(await dump(ns), "\n", error);
  process.exitCode = 1;
}
closeAllRoutes();
process.exit();
