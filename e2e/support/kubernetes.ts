// Prepares a Kubernetes with this checkout's image and CRDs, and runs the scenarios, the demo or a benchmark against
// it.
import { spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { buildImage } from "../../scripts/image/operator.ts";
import { inProject } from "../../scripts/project.ts";
import { eventually } from "../lab/eventually.ts";
import { ipFamily, type Lab, labNamed, readPlan, usualNodes } from "../lab/layout.ts";
import { down, isUp, up } from "../lab/lifetime.ts";
import { insideLab } from "../lab/network.ts";
import { loadImage } from "../lab/nodes.ts";
import { environment, locate, run, runInForeground, type Command } from "../lab/programs.ts";
import { checkRequirements } from "../lab/tools.ts";

const runId = randomBytes(3).toString("hex");

/**
 * Runs the command and exits with its status. With `keep`, its namespaces and any lab started for it are not removed.
 */
export async function runOnKubernetes(command: Command, { keep = false, nodes = usualNodes } = {}): Promise<never> {
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "etcd-operator-e2e-"));
  process.on("exit", () => fs.rmSync(scratch, { recursive: true, force: true }));
  process.env.E2E_RUN = runId;
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));
  try {
    const context = process.env.E2E_CONTEXT;
    process.exit(await (context ? onContext(context, command, scratch, keep) : onLab(command, scratch, keep, nodes)));
  } catch (error) {
    console.error(error instanceof Error ? error.message : error);
    process.exit(1);
  }
}

async function onLab(command: Command, scratch: string, keep: boolean, nodes: number): Promise<number> {
  const lab = chooseLab(keep);
  const attached = isUp(lab);
  if (!attached) checkRequirements();
  else if (readPlan(lab).ipFamily !== ipFamily)
    throw new Error(`lab "${lab.name}" was started with LAB_IP_FAMILY=${readPlan(lab).ipFamily}; set the same here`);
  console.error(attached ? `Using the running lab "${lab.name}".` : `Starting the lab "${lab.name}".`);
  const started = attached ? undefined : await up(lab, nodes);
  const env = { LAB_NAME: lab.name, KUBECONFIG: lab.file("kubeconfig"), KUBECACHEDIR: lab.file("kubectl-cache") };
  const image = await provideImage(scratch, (archive, tag) => loadImage(lab, archive, tag));
  await applyCrds((args) => run(insideLab(lab, ["kubectl", ...args]), { env }));

  const extra = { E2E_IMAGE: image, E2E_OUTSIDE_PID: String(process.pid) };
  if (attached && !keep) deleteNamespacesOnExit(insideLab(lab, ["kubectl"]), env);
  const status = await runInForeground(insideLab(lab, ["setpriv", "--pdeathsig=TERM", ...command]), {
    ...env,
    ...extra,
  });
  if (started) await (keep ? started.keep() : down(lab));
  return status;
}

/** Each run without LAB_NAME starts its own lab, so that it cannot remove another run's. */
function chooseLab(keep: boolean): Lab {
  const named = labNamed();
  return process.env.LAB_NAME || keep || isUp(named) ? named : labNamed(`run-${process.pid}`);
}

async function onContext(context: string, command: Command, scratch: string, keep: boolean): Promise<number> {
  const missing = ["kubectl", "helm"].filter((program) => !locate(program));
  if (missing.length > 0) throw new Error(`E2E_CONTEXT needs ${missing.join(" and ")} on PATH`);
  console.error(`Using the cluster of context "${context}".`);
  // The copied kubeconfig has only this context, so that no command can reach another cluster.
  const env = { KUBECONFIG: `${scratch}/kubeconfig`, E2E_API_SOCKET: `${scratch}/api` };
  fs.writeFileSync(
    env.KUBECONFIG,
    await run(["kubectl", "config", "view", `--context=${context}`, "--minify", "--flatten"]),
  );

  const kind = /^kind-(.+)/.exec(context)?.[1];
  if (!process.env.E2E_IMAGE && !(kind && process.platform === "linux")) {
    throw new Error(`set E2E_IMAGE to an operator image that "${context}" has or can pull; see docs/development.md`);
  }
  const image = await provideImage(scratch, (archive) =>
    run(["kind", "load", "image-archive", `--name=${kind}`, archive]),
  );
  await applyCrds((args) => run(["kubectl", ...args], { env }));

  // kubectl supports every authentication method, so tests send plain HTTP through its proxy.
  const proxy = spawn("kubectl", ["proxy", `--unix-socket=${env.E2E_API_SOCKET}`], {
    env: environment(env),
    stdio: "ignore",
  });
  process.on("exit", () => proxy.kill());
  await eventually(() => fs.existsSync(env.E2E_API_SOCKET), { interval: 50 });
  if (!keep) deleteNamespacesOnExit(["kubectl"], env);
  return runInForeground(command, { ...env, E2E_IMAGE: image });
}

/**
 * Deletes this run's namespaces on exit. An interrupted run would otherwise leave them on a cluster that outlives it.
 */
function deleteNamespacesOnExit([program, ...args]: Command, env: NodeJS.ProcessEnv): void {
  const deletion = [
    "delete",
    "namespaces",
    `--selector=etcd-operator-e2e=${runId}`,
    "--wait=false",
    "--request-timeout=10s",
  ];
  process.prependListener("exit", () => spawnSync(program, [...args, ...deletion], { env: environment(env) }));
}

async function provideImage(
  scratch: string,
  load: (archive: string, tag: string) => Promise<unknown>,
): Promise<string> {
  if (process.env.E2E_IMAGE) return process.env.E2E_IMAGE;
  console.error("Building and loading the operator's image.");
  const archive = `${scratch}/image.tar`;
  const tag = await buildImage(archive);
  await load(archive, tag);
  fs.rmSync(archive);
  return tag;
}

async function applyCrds(kubectl: (args: string[]) => Promise<string>): Promise<void> {
  const files = fs.globSync(inProject("crds/**/*.yaml")).map((file) => `--filename=${file}`);
  if (files.length === 0) return;
  await kubectl(["apply", "--server-side", "--force-conflicts", ...files]);
  await eventually(() => kubectl(["wait", "--for=condition=Established", ...files]), { timeout: 30_000 });
}
