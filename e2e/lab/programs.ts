import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { toolPath } from "./layout.ts";

export type Command = [program: string, ...args: string[]];

export interface RunOptions {
  input?: string;
  cwd?: string;
  env?: NodeJS.ProcessEnv;
}

export function environment(extra?: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return { ...process.env, PATH: toolPath, ...extra };
}

/** Resolves to the program's stdout, or rejects with its error output. */
export function run([program, ...args]: Command, { input, cwd, env }: RunOptions = {}): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { cwd, env: environment(env) });
    const output = { stdout: "", stderr: "" };
    child.stdout.setEncoding("utf8").on("data", (text: string) => (output.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text: string) => (output.stderr += text));
    // Writing fails if the program exits without reading its input. That is ignored, and its exit status decides.
    child.stdin.on("error", () => undefined).end(input);
    child.on("error", reject).on("close", (code, signal) => {
      if (code === 0) return resolve(output.stdout);
      const errorOutput = (output.stderr || output.stdout).trim();
      reject(new Error(`${program} ${args.join(" ")} ended with ${code ?? signal}: ${errorOutput}`));
    });
  });
}

/** Runs a program on this terminal, and resolves to its exit status. */
export function runInForeground([program, ...args]: Command, env?: NodeJS.ProcessEnv): Promise<number> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { stdio: "inherit", env: environment(env) });
    process.once("exit", () => child.kill());
    child.on("error", reject).on("close", (code) => resolve(code ?? 1));
  });
}

export function locate(program: string): string | undefined {
  return toolPath
    .split(":")
    .map((folder) => path.join(folder, program))
    .find((file) => fs.existsSync(file));
}

/** The command that runs one of the lab's own scripts. */
export function script(name: string, ...args: string[]): Command {
  return [process.execPath, "--no-warnings", path.join(import.meta.dirname, name), ...args];
}

export function flags(values: Record<string, string | number | boolean>): string[] {
  return Object.entries(values).map(([name, value]) => `--${name}=${value}`);
}
