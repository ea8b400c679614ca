// npm run lab -- COMMAND
import { Argument, program } from "commander";
import { startApiServer, stopApiServer } from "./control-plane.ts";
import { installedEtcdVersions } from "./etcd-releases.ts";
import { labNamed, readPlan, usualNodes } from "./layout.ts";
import { down, up } from "./lifetime.ts";
import { insideLab, partitionNode, rejoinNode } from "./network.ts";
import { killNode, loadImage, startNode } from "./nodes.ts";
import { runInForeground, type Command } from "./programs.ts";
import { startStore, stores, type StoreName } from "./stores.ts";
import { ensureTools } from "./tools.ts";

function command(usage: string, description: string) {
  return program.command(usage).description(description);
}

program
  .name("npm run lab --")
  .description("A real Kubernetes on this machine. LAB_NAME names it, so that several can exist.")
  .enablePositionalOptions();

command("up [nodes]", "start the lab, with LAB_NODES or 3 nodes unless told").action(async (nodes = usualNodes) => {
  const lab = labNamed();
  await (await up(lab, Number(nodes))).keep();
  console.error(`lab "${lab.name}" is up after ${process.uptime().toFixed(0)} s; its logs are in ${lab.file("log")}`);
});
command("down", "remove the lab and all its data").action(() => down(labNamed()));
command("run <command...>", "run a command with the lab's network, DNS, tools and KUBECONFIG")
  .passThroughOptions()
  .action(async (words: Command) => {
    const lab = labNamed();
    readPlan(lab);
    process.exitCode = await runInForeground(insideLab(lab, words), { KUBECONFIG: lab.file("kubeconfig") });
  });
command("load <archive>", "import an image on every node").action((file: string) => loadImage(labNamed(), file));
command("kill-node <node>", "cut a node's power").action((node: string) => killNode(labNamed(), node));
command("start-node <node>", "boot it again").action((node: string) => startNode(labNamed(), node));
command("partition <node>", "drop all its traffic").action((node: string) => partitionNode(labNamed(), node));
command("rejoin <node>", "end its partition").action((node: string) => rejoinNode(labNamed(), node));
command("stop-api", "stop the API server").action(() => stopApiServer(labNamed()));
command("start-api", "start it again").action(() => startApiServer(labNamed()));
command("store", "start an object store, and print its URL and account")
  .addArgument(new Argument("<name>").choices(Object.keys(stores)))
  .action(async (name: StoreName) => {
    const lab = labNamed();
    readPlan(lab);
    console.log(await startStore(lab, name), stores[name].env);
  });
command("install", "install the tools, and list the etcd versions").action(async () => {
  await ensureTools();
  console.log(installedEtcdVersions().join("\n"));
});

try {
  await program.parseAsync();
} catch (error) {
  console.error(`lab: ${error instanceof Error ? error.message : String(error)}`);
  process.exit(1);
}
