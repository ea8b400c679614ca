import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { expect, test } from "vitest";
import { inProject } from "../../scripts/project.ts";
import { defer, etcdVersions, eventually, outsideLab, run } from "../support/index.ts";
import { labNamed, readPlan } from "./layout.ts";

function processesOf(lab) {
  return fs.globSync("/proc/[0-9]*/environ").filter((file) => {
    try {
      return fs.readFileSync(file, "utf8").split("\0").includes(`LAB_NAME=${lab.name}`);
    } catch {
      return false;
    }
  });
}

test("a lab leaves nothing behind when its owner is killed", { tags: ["lab", "long"] }, async () => {
  const lab = labNamed(`doomed-${process.pid}`);
  const script = `
    import { labNamed } from "./layout.ts";
    import { up } from "./lifetime.ts";
    await up(labNamed("${lab.name}"), 1);
    console.log("up");
    process.stdin.resume();`;
  const [program, ...args] = outsideLab(
    [process.execPath, "--input-type=module", "--eval", script],
    import.meta.dirname,
  );
  const owner = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
  defer(() => owner.kill());
  await once(owner.stdout, "readable");
  const networks = () => fs.globSync(`/run/netns/${lab.network}*`);
  const folders = [lab.file(), ...readPlan(lab).cgroups];
  expect(folders.filter(fs.existsSync)).toEqual(folders);
  expect(networks()).toHaveLength(2);
  expect(processesOf(lab)).not.toEqual([]);

  owner.kill("SIGKILL");

  await eventually(() => expect([...folders.filter(fs.existsSync), ...networks(), ...processesOf(lab)]).toEqual([]));
});

test("the demo runs on the cluster that E2E_CONTEXT names, and cleans up", { tags: ["lab", "long"] }, async () => {
  // No lab has this name, so the demo can only succeed by using the context.
  const env = { E2E_CONTEXT: "lab", LAB_NAME: "absent", E2E_ETCD_VERSIONS: etcdVersions().join() };

  const output = await run([process.execPath, inProject("e2e/demo/main.ts")], { env });

  expect(output).toMatch(/greeting is still hello, and all \d+ acknowledged writes are there/);
  const [namespace] = /demo-\w+/.exec(output);
  const phase = await run([
    "kubectl",
    "get",
    "namespace",
    namespace,
    "--ignore-not-found",
    "-ojsonpath={.status.phase}",
  ]);
  expect(phase).not.toBe("Active");
});
