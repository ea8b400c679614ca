/** Waits for the operator to finish a request, and prints its progress meanwhile. */
import { type Command, Option } from "commander";
import { conditionOf } from "../../../api/kind.ts";
import { milliseconds } from "../../../api/units.ts";
import { ApiError, messageOf } from "../../../framework/index.ts";
import type { EtcdCluster } from "../../../resources/kinds.ts";
import { poll } from "../../../runtime/time.ts";
import { checked } from "../../command-line.ts";
import { note, plain, print, span } from "../../output.ts";
import { type Cluster, RequestFailed, rereadCluster } from "./clusters.ts";
import type { Session } from "./session.ts";

export interface WaitFlags {
  wait: boolean;
  /** In milliseconds. 0 means no limit. */
  timeout: number;
}

export type Progress<T> =
  | { ended: T }
  | {
      doing: string;
      /** True if nothing is in progress, so that nothing will change until a person acts or an operator starts. */
      idle?: boolean;
      /** A change in this value counts as progress, even while the status reports an unrelated fault. */
      state?: string;
    };

/** The plugin stopped waiting, but the request is still in place. */
export class WaitTimedOut extends Error {}

const limit = (text: string) => (text === "0" ? 0 : milliseconds(text));

export const withWaitFlags = (command: Command) =>
  command
    .addOption(new Option("--wait").default(true).hideHelp())
    .option("--no-wait", "return once the request is made; --wait=false does the same")
    .addOption(new Option("--timeout <time>", "how long to wait").argParser(checked(limit)).default(0, "no limit"));

const idleLimit = 60_000;
const repeatAfter = 30_000;

const isTransient = (error: unknown) =>
  !(error instanceof RequestFailed) && !(error instanceof ApiError && error.code < 500);

export async function follow<T>({ timeout }: WaitFlags, read: () => Promise<Progress<T>>, interval = 500): Promise<T> {
  const started = Date.now();
  let lastActive: { at: number; state?: string } = { at: started };
  let printed = { doing: "", at: started };
  async function check() {
    const progress = await read().catch((error: unknown): Progress<T> => {
      if (isTransient(error)) return { doing: messageOf(error), idle: true };
      throw error;
    });
    if ("ended" in progress) return progress;
    const { doing, idle, state = lastActive.state } = progress;
    const now = Date.now();
    if (doing !== printed.doing || now - printed.at >= repeatAfter) {
      note(`${span(now - started).padStart(4)}  ${doing}`);
      printed = { doing, at: now };
    }
    if (!idle || state !== lastActive.state) lastActive = { at: now, state };
    if (now - lastActive.at >= idleLimit)
      throw new WaitTimedOut(`nothing has happened for ${span(idleLimit)}: ${doing}`);
    if (timeout > 0 && now - started >= timeout) throw new WaitTimedOut(`timed out after ${span(timeout)}: ${doing}`);
    return undefined;
  }
  return (await poll(check, { every: interval })).ended;
}

export const notReconciled = { doing: "waiting for an operator to reconcile it (see kubectl etcd doctor)", idle: true };

/** Says what the operator is doing and, if that holds a request back, which request waits for what. */
export function progressOf({ status }: Cluster): Progress<never> {
  const { status: isUnderWay, reason = "Settled", message = reason } = conditionOf(status, "Progressing") ?? {};
  const waiting = conditionOf(status, "Waiting");
  const doing = [waiting?.status === "True" && waiting.message, reason !== "Settled" && message].filter(Boolean);
  const state = JSON.stringify([status.members, status.rebuild?.phase]);
  return { ...(doing.length > 0 ? { doing: doing.join("; "), idle: isUnderWay !== "True" } : notReconciled), state };
}

/** Ctrl-C only stops the wait, so this tells the user that the request has not been cancelled. */
export function onInterrupt(description: string): void {
  process.once("SIGINT", () => {
    note(description);
    process.exit(130);
  });
}

interface ClusterRequest {
  /** The EtcdCluster as it was once the request had been made. */
  object: EtcdCluster;
  /** What `--no-wait` prints. */
  made: string;
  /** What Ctrl-C leaves running, such as `restart`. */
  work: string;
  /** Says what was done, or nothing while it is not. It throws `RequestFailed` if it never will be. */
  outcomeIn(now: Cluster): Promise<string | undefined> | string | undefined;
}

/** Waits until the cluster controller has carried out a request, and prints the outcome. */
export async function followCluster(session: Session, flags: WaitFlags, request: ClusterRequest): Promise<void> {
  if (!flags.wait) return print(session, request.object, [request.made]);
  onInterrupt(`The ${request.work} continues in the cluster.`);
  const { object, outcome } = await follow(flags, async () => {
    const now = await rereadCluster(session, request);
    if ((now.status.observedGeneration ?? 0) < (request.object.metadata.generation ?? 0)) return notReconciled;
    const outcome = await request.outcomeIn(now);
    return outcome ? { ended: { object: now.object, outcome } } : progressOf(now);
  });
  return print(session, object, [plain(outcome)]);
}
