// @module-tag long
import { spawn } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { expect, test } from "vitest";
import { inProject } from "../../scripts/project.ts";
import { defer, outsideLab, ownNamespace, run } from "../support/index.ts";

/** As in a person's shell: with the machine's own Node.js, and nothing that `npm test` has put in the environment. */
function shell(command, cwd) {
  const PATH = process.env.PATH.split(":").filter((folder) => !folder.includes("node_modules"));
  const inherited = Object.keys(process.env).filter((name) =>
    /^(npm_(?!config_)|npm_config_local_prefix|NODE_ENV)/.test(name),
  );
  return run(
    outsideLab(["env", ...inherited.map((name) => `--unset=${name}`), `PATH=${PATH.join(":")}`, ...command], cwd),
  );
}

function scratchFolder() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "etcd-operator-package-"));
  defer(() => fs.promises.rm(folder, { recursive: true }));
  return folder;
}

/** The working tree as it is now, committed or not. */
async function copyOfCheckout() {
  const copy = scratchFolder();
  const files = await run(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
    cwd: inProject(),
  });
  for (const file of files.split("\0").filter((name) => name && fs.existsSync(inProject(name)))) {
    fs.cpSync(inProject(file), path.join(copy, file));
  }
  return copy;
}

const sources = {
  async "npm pack"(checkout) {
    fs.symlinkSync(inProject("node_modules"), `${checkout}/node_modules`);
    await shell(["npm", "pack"], checkout);
    return fs.globSync(`${checkout}/*.tgz`)[0];
  },
  async "a git URL"(checkout) {
    const git = (...args) =>
      run(["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", ...args], { cwd: checkout });
    await git("init");
    await git("add", ".");
    await git("commit", "--message=Snapshot");
    return `git+file://${checkout}`;
  },
};

// An operator outside a Pod must reach Pod addresses, as it does in the lab.
test.for(Object.keys(sources))("installed from %s, it runs against a kubeconfig", { tags: ["lab"] }, async (source) => {
  const project = scratchFolder();
  fs.writeFileSync(`${project}/package.json`, "{}");
  await shell(
    ["npm", "install", "--prefer-offline", "--no-audit", await sources[source](await copyOfCheckout())],
    project,
  );
  const ns = await ownNamespace("installed", { operator: false });

  const flags = [`--kubeconfig=${process.env.KUBECONFIG}`, `--namespace=${ns.name}`, "--listen-addr=127.0.0.1:0"];
  const operator = spawn(process.execPath, [`${project}/node_modules/.bin/etcd-operator`, ...flags], {
    cwd: project,
    env: {},
    stdio: ["ignore", "ignore", "inherit"],
  });
  defer(() => operator.kill());

  const cluster = await ns.createCluster("outside", { size: 1 });
  await cluster.condition("Available", "True");
  const importer =
    'import "etcd-operator/testing"; import { Operator } from "etcd-operator/framework"; console.log(typeof Operator)';
  expect(await run([process.execPath, "--input-type=module", "--eval", importer], { cwd: project })).toBe("function\n");
  expect(fs.existsSync(`${project}/node_modules/etcd-operator/dist/framework/index.d.ts`)).toBe(true);
});
