/** What the plugin needs to run the operator's image in the user's namespace, with the user's own rights. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { messageOf } from "../../../framework/index.ts";
import { assignedIDReader } from "../../../resources/helper-pods/assigned-ids.ts";
import { operatorProgram } from "../../../resources/helper-pods/build.ts";
import { helperContainer, type HelperSettings } from "../../../resources/helper-pods/operator-command.ts";
import { operatorImageIn } from "../../../resources/pod-settings.ts";
import { findBackups } from "./backups.ts";
import { unlessForbidden } from "./clusters.ts";
import { findOperators } from "./operators.ts";
import type { Session } from "./session.ts";

export const imageFlag = ["--image <name>", "the operator's image, if the plugin cannot find it out"] as const;

/** A tenant may not read a cluster-wide operator's Pod, but can read the status that it writes. */
export async function helperSettings(session: Session, given?: string): Promise<HelperSettings> {
  const { running } = await findOperators(session);
  const local = running.find(({ namespace }) => namespace === session.namespace)?.pod;
  const pullSecrets = local?.spec?.imagePullSecrets?.flatMap(({ name }) => name ?? []);
  const pod = local ?? running.find(({ clusterWide, namespaces }) => clusterWide || namespaces)?.pod;
  const fromStatus = async () =>
    (await unlessForbidden(findBackups(session)))?.map(({ status }) => status.operatorImage).find(Boolean);
  const image = given ?? operatorImageIn(pod) ?? (await fromStatus());
  if (!image) throw new Error("cannot find out which image the operator runs; pass it with --image");
  return { image, pullSecrets, assignedIDs: assignedIDReader(session.client) };
}

/** Aborts on Ctrl-C, or when a reader such as `head` closes the pipe, so that the caller can delete what it has created. */
export function interruption(): AbortSignal & Disposable {
  const interrupt = new AbortController();
  const signals = ["SIGINT", "SIGTERM", "SIGHUP"];
  const abort = () => interrupt.abort(new Error("interrupted"));
  for (const signal of signals) process.on(signal, abort);
  process.stdout.on("error", abort);
  function dispose() {
    for (const signal of signals) process.off(signal, abort);
    process.stdout.off("error", abort);
  }
  return Object.assign(interrupt.signal, { [Symbol.dispose]: dispose });
}

/** Runs a command of the operator's image. Data goes through its standard input and output, which nothing logs. */
export function execInHelper({ kubectlFlags }: Session, pod: string, args: string[], signal: AbortSignal) {
  const where = [pod, `--container=${helperContainer}`, "--stdin"];
  const child = spawn("kubectl", [...kubectlFlags, "exec", ...where, "--", operatorProgram, ...args], { signal });
  // If kubectl exits early, its own message says why.
  child.stdin.on("error", () => {});
  const failure = Promise.all([text(child.stderr), once(child, "close")]).then(
    ([errors, [code]]) => (code === 0 ? undefined : errors.trim() || `kubectl exec ended with ${code}`),
    (error: unknown) => (signal.aborted ? "interrupted" : `this command needs kubectl on PATH: ${messageOf(error)}`),
  );
  return { input: child.stdin, output: child.stdout, failure };
}
