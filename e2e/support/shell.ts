// A user's shell, with `kubectl etcd` installed and the namespace as the current one.
import fs from "node:fs";
import path from "node:path";
import { bundledCommand } from "../framework/command.ts";
import { toolPath } from "../lab/layout.ts";
import { run } from "../lab/programs.ts";
import type { Objects } from "./objects.ts";
import { kubectl } from "./target.ts";

export async function userShell(namespace: Objects) {
  const bundled = await bundledCommand();
  const { folder } = bundled;
  fs.symlinkSync(`${folder}/bin/kubectl-etcd.js`, `${folder}/bin/kubectl-etcd`);
  const env = {
    KUBECONFIG: `${folder}/kubeconfig`,
    PATH: `${folder}/bin:${path.dirname(process.execPath)}:${toolPath}`,
  };
  fs.writeFileSync(env.KUBECONFIG, await kubectl(["config", "view", "--minify", "--flatten"]));
  await kubectl(["config", "set-context", "--current", `--namespace=${namespace.name}`], { env });
  return {
    /** The shell's working directory. */
    folder,
    /** Stops at the first command that fails. Resolves to both output streams. */
    run: (script: string) => run(["sh", "-ec", `exec 2>&1\n${script}`], { env, cwd: folder }),
    [Symbol.dispose]: () => bundled.remove(),
  };
}
