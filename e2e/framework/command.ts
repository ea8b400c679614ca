// Runs `etcd-operator` as a process, from the bundle that is published.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import { bundle } from "../../scripts/bundle.ts";
import { inProject } from "../../scripts/project.ts";

/** Lays the package out in a new folder, which the caller removes. */
export async function bundledCommand() {
  const folder = fs.mkdtempDisposableSync(`${os.tmpdir()}/etcd-operator-run-`);
  await bundle(`${folder.path}/dist`);
  for (const name of ["bin", "package.json"]) fs.cpSync(inProject(name), `${folder.path}/${name}`, { recursive: true });
  fs.symlinkSync(inProject("node_modules"), `${folder.path}/node_modules`);
  return {
    folder: folder.path,
    remove: () => folder.remove(),
    run(args: string[], env: NodeJS.ProcessEnv = {}) {
      return this.start(["run", ...args], env);
    },
    start(args: string[], env: NodeJS.ProcessEnv = {}) {
      const child = spawn(process.execPath, [`${folder.path}/bin/etcd-operator.js`, ...args], {
        env: { ...process.env, ...env },
      });
      let output = "";
      for (const stream of [child.stdout, child.stderr])
        stream.on("data", (text: Buffer) => (output += text.toString()));
      const exited = once(child, "close").then(([code]) => code as number | null);
      return {
        pid: child.pid,
        exited,
        output: () => output,
        stop(signal: NodeJS.Signals = "SIGTERM") {
          child.kill(signal);
          return exited;
        },
      };
    },
  };
}
