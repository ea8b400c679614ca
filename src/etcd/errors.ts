/** What etcd's errors mean. gRPC's codes are too coarse and etcd3 drops them, so they are told apart by their text. */
import { messageOf } from "../runtime/kube/errors.ts";

/** The errors that pass by themselves, by their cause. The first match counts. */
const transientErrors = {
  /** etcd refuses membership changes for a few seconds after any member connects. */
  unconnected: /unhealthy cluster/,
  /** An earlier change is still taking effect, as when a learner catches up. */
  notYet: /not enough started members|in sync with leader|too many learner|downgrade job/,
  /** An election or a restart. */
  interrupted: /timed out|Deadline exceeded|UNAVAILABLE|CANCELLED|server stopped|leader changed|no leader|not leader/i,
  /** The request was based on a member list or a token that has since changed. */
  outdated:
    /member not found|(ID|URLs) already exist|ID removed|can only promote a learner|bad leader transferee|revision of auth store is old/i,
};

/** Undefined for an error that a retry is not expected to cure. */
export function transientCause(error: unknown) {
  const causes = Object.keys(transientErrors) as (keyof typeof transientErrors)[];
  return causes.find((cause) => transientErrors[cause].test(messageOf(error)));
}

/** Whether etcd's authentication refused a call. */
export const isDenial = (error: unknown) =>
  /permission denied|user name is empty|user name not found|invalid auth token/.test(String(error));

export const isCompacted = (error: unknown) => /required revision has been compacted/.test(String(error));

/** Whether a request or its answer passed a limit of etcd or gRPC. etcd has then changed nothing. */
export const isTooLarge = (error: unknown) =>
  /request is too large|too many operations|larger than max/.test(String(error));

/** An error's message without gRPC's code, timestamps and timings, so that the same failure always reads the same. */
export const stableMessage = (error: unknown) =>
  messageOf(error)
    .replace(/^\d+ [A-Z_]+: (No connection established\. Last error: )?(Error: )?/, "")
    .replace(/ ?\(\d{4}-\d\d-\d\dT[^)]*\)|\.? Resolution note:.*$/gs, "")
    .replace(/Deadline exceeded.*/s, "no answer in time")
    .slice(0, 300);
