// Runs `kubectl etcd` as a process, from the bundle that is published.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, expect } from "vitest";
import { inProject } from "../../scripts/project.ts";
import { bundledCommand } from "../framework/command.ts";
import type { Json } from "../lab/api.ts";
import { type Command, environment } from "../lab/programs.ts";
import { defer, kubectl, run } from "../support/index.ts";
import type { Objects } from "../support/objects.ts";

/**
 * The lab can reach Pods and stores, and a laptop cannot. So the plugin may connect only to the API server, and
 * to a loopback port on which it listens itself.
 */
const laptop = (server: URL) => `
import { Server, Socket } from "node:net";
const routes = new Set(["${server.hostname} ${server.port || 443}"]);
const { listen } = Server.prototype;
Server.prototype.listen = function (...args) {
  return listen.apply(this, args).on("listening", () => routes.add("127.0.0.1 " + this.address().port));
};
const { connect } = Socket.prototype;
Socket.prototype.connect = function (...args) {
  const { host, port } = [args[0]].flat()[0];
  if (!routes.has(host + " " + port)) throw new Error("no route to " + host);
  return connect.apply(this, args);
};`;

export interface Outcome {
  code: number;
  stdout: string;
  stderr: string;
}

/** Runs the plugin in any Kubernetes cluster, with no check of what it connects to. It resolves to all its output. */
export async function pluginAt({ name, place }: Objects, line: string): Promise<string> {
  const { folder, remove } = await bundledCommand();
  const command = [process.execPath, `${folder}/bin/kubectl-etcd.js`, "-n", name, ...line.split(" ")];
  return run(["sh", "-c", '"$@" 2>&1; echo "exit $?"', "sh", ...command], { env: place.env }).finally(remove);
}

/** Call this at the top of a test file. The command lines that its methods take are split at spaces. */
export function pluginIn(namespace: Objects) {
  let bundled: Awaited<ReturnType<typeof bundledCommand>>;
  let program: Command;
  beforeAll(async () => {
    bundled = await bundledCommand();
    const server = await kubectl(["config", "view", "--minify", "--output=jsonpath={.clusters[0].cluster.server}"]);
    fs.writeFileSync(`${bundled.folder}/laptop.js`, laptop(new URL(server)));
    program = [process.execPath, `--import=${bundled.folder}/laptop.js`, `${bundled.folder}/bin/kubectl-etcd.js`];
  });
  afterAll(() => bundled.remove());

  async function execute([command, ...args]: Command, input = "", env: NodeJS.ProcessEnv = {}): Promise<Outcome> {
    const child = spawn(command, args, { env: environment({ NO_COLOR: undefined, FORCE_COLOR: undefined, ...env }) });
    child.stdin.on("error", () => undefined).end(input);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
    return { code, stdout, stderr };
  }
  const commandOf = (line: string): Command => [...program, "-n", namespace.name, ...line.split(" ")];
  const attempt = (line: string, input?: string, env?: NodeJS.ProcessEnv) => execute(commandOf(line), input, env);

  async function succeeds(line: string, input?: string): Promise<Outcome> {
    const outcome = await attempt(line, input);
    expect(outcome.code, `kubectl etcd ${line}\n${outcome.stderr}`).toBe(0);
    return outcome;
  }

  return {
    attempt,
    succeeds,
    json: async (line: string): Promise<Json> => JSON.parse((await succeeds(`${line} -o json`)).stdout),
    /** Expects the command to fail, and resolves to its stderr. */
    async fails(line: string): Promise<string> {
      const { code, stdout, stderr } = await attempt(line);
      expect({ code, stdout }, `kubectl etcd ${line}\n${stderr}`).toEqual({ code: 1, stdout: "" });
      return stderr;
    },
    /**
     * Runs the command on a terminal, and types `answer` if it asks for confirmation. Both streams come back as
     * `stdout`.
     */
    async onTerminal(line: string, answer = async () => "") {
      const env = environment({ NO_COLOR: undefined, CI: undefined, TERM: "xterm-256color" });
      const child = spawn("script", ["-qec", commandOf(line).join(" "), "/dev/null"], { env });
      defer(() => child.kill());
      let stdout = "";
      const asked = new Promise<void>((resolve) =>
        child.stdout
          .setEncoding("utf8")
          .on("data", (more: string) => (stdout += more).includes('" to go ahead') && resolve()),
      );
      const closed = once(child, "close");
      await Promise.race([closed, asked.then(answer).then((typed) => child.stdin.write(typed))]);
      return { code: (await closed)[0] as number, stdout };
    },
    /** Runs the plugin through kubectl, which finds it on PATH. */
    byKubectl(...args: string[]) {
      const path = `${bundled.folder}/path`;
      fs.mkdirSync(path, { recursive: true });
      fs.symlinkSync(`${bundled.folder}/bin/kubectl-etcd.js`, `${path}/kubectl-etcd`);
      return execute(["kubectl", "etcd", ...args], "", {
        PATH: `${path}:${inProject("node_modules/.bin")}:${environment().PATH}`,
      });
    },
  };
}

/** Gives a user a ClusterRole in the namespace. */
export const grant = (namespace: Objects, user: string, role: string) =>
  namespace.apply({
    apiVersion: "rbac.authorization.k8s.io/v1",
    kind: "RoleBinding",
    metadata: { name: `${user}-${role}` },
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: role },
    subjects: [{ apiGroup: "rbac.authorization.k8s.io", kind: "User", name: user }],
  });
