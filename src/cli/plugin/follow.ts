/** Shows what the operator is doing about a request, until it has ended. */
import { setTimeout as sleep } from "node:timers/promises";
import { type Command, Option } from "commander";
import { milliseconds } from "../../api/duration.ts";
import { conditionOf } from "../../api/kind.ts";
import { ApiError, messageOf } from "../../framework/index.ts";
import { checked } from "../flags.ts";
import { type Cluster, Gone } from "./clusters.ts";
import { note, span } from "./output.ts";

export interface Patience {
  wait: boolean;
  /** Milliseconds; 0 is without limit. */
  timeout: number;
}

export type Progress<T> =
  | { ended: T }
  | {
      doing: string;
      /** Nothing is under way, so that only a person, or an operator that starts, would change anything. */
      idle?: boolean;
      /** A change in this is progress, also while some other fault has the last word in status. */
      state?: string;
    };

/** The wait was given up, and the request stands. */
export class Unfinished extends Error {}

const limit = (text: string) => (text === "0" ? 0 : milliseconds(text));

export const withPatience = (command: Command) =>
  command
    .addOption(new Option("--wait").default(true).hideHelp())
    .option("--no-wait", "return once the request is made; --wait=false does the same")
    .addOption(new Option("--timeout <time>", "how long to wait").argParser(checked(limit)).default(0, "no limit"));

const idleLimit = 60_000;
const repeatAfter = 30_000;

const passes = (error: unknown) => !(error instanceof Gone) && !(error instanceof ApiError && error.code < 500);

export async function follow<T>({ timeout }: Patience, look: () => Promise<Progress<T>>, interval = 500): Promise<T> {
  const started = Date.now();
  let busy: { at: number; state?: string } = { at: started };
  let said = { doing: "", at: started };
  for (; ; await sleep(interval)) {
    const progress = await look().catch((error: unknown): Progress<T> => {
      if (passes(error)) return { doing: messageOf(error), idle: true };
      throw error;
    });
    if ("ended" in progress) return progress.ended;
    const { doing, idle, state = busy.state } = progress;
    const now = Date.now();
    if (doing !== said.doing || now - said.at >= repeatAfter) {
      note(`${span(now - started).padStart(4)}  ${doing}`);
      said = { doing, at: now };
    }
    if (!idle || state !== busy.state) busy = { at: now, state };
    if (now - busy.at >= idleLimit) throw new Unfinished(`nothing has happened for ${span(idleLimit)}: ${doing}`);
    if (timeout > 0 && now - started >= timeout) throw new Unfinished(`timed out after ${span(timeout)}: ${doing}`);
  }
}

export const untouched = { doing: "waiting for an operator to take it up (see kubectl etcd doctor)", idle: true };

/** What the cluster controller says that it is doing. */
export function progressOf(cluster: Cluster): Progress<never> {
  const { status, reason, message } = conditionOf(cluster.status, "Progressing") ?? {};
  const { members, rebuild } = cluster.status;
  const state = JSON.stringify([members, rebuild?.phase]);
  return {
    ...(!reason || reason === "Settled" ? untouched : { doing: message ?? reason, idle: status !== "True" }),
    state,
  };
}

/** Ctrl-C ends only the wait, and must not leave a person thinking that it called anything off. */
export function onInterrupt(words: string): void {
  process.once("SIGINT", () => {
    note(words);
    process.exit(130);
  });
}
