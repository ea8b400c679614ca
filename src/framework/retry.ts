/** Decides what follows a failed attempt, for handlers, timers, daemons, indexes and hooks alike. */
import type { Logger } from "pino";
import { messageOf } from "../runtime/kube/errors.ts";
import { sleep } from "../runtime/time.ts";

/** Asks for another attempt, after `delay` milliseconds or else the handler's `backoff`. */
export class TemporaryError extends Error {
  override name = "TemporaryError";
  readonly delay?: number;

  constructor(message: string, { delay, ...options }: ErrorOptions & { delay?: number } = {}) {
    super(message, options);
    this.delay = delay;
  }
}

/** Says that no further attempt can help. */
export class PermanentError extends Error {
  override name = "PermanentError";
}

export interface RetryOptions {
  /** How errors other than `TemporaryError` and `PermanentError` count. */
  errors?: "temporary" | "permanent" | "ignored";
  /** Milliseconds between attempts; a minute by default. */
  backoff?: number;
  /** Attempts in all, the first included; unlimited by default. */
  retries?: number;
  /** Milliseconds from the first attempt after which none starts. It never interrupts one. */
  timeout?: number;
}

export interface Attempts {
  failures: number;
  /** When the first one started, in milliseconds since the epoch. */
  started: number;
}

export type Verdict = { next: "retry"; delay: number } | { next: "giveUp" | "ignore" };

/** `failures` includes the one that `error` ended. */
export function decideRetry(error: unknown, options: RetryOptions, { failures, started }: Attempts): Verdict {
  const { errors = "temporary", backoff = 60_000, retries = Infinity, timeout = Infinity } = options;
  const temporary = error instanceof TemporaryError;
  if (error instanceof PermanentError || (!temporary && errors === "permanent")) return { next: "giveUp" };
  if (!temporary && errors === "ignored") return { next: "ignore" };
  const delay = (temporary ? error.delay : undefined) ?? backoff;
  return failures >= retries || Date.now() + delay - started > timeout ? { next: "giveUp" } : { next: "retry", delay };
}

export function describeFailure(what: string, error: unknown, verdict: Verdict): string {
  const sequel = verdict.next === "retry" ? `will be retried in ${verdict.delay / 1000} s` : "will not be retried";
  return `${what} failed and ${sequel}: ${messageOf(error)}`;
}

/** Repeats a startup or cleanup hook as its options say. Without any, only a `TemporaryError` is retried. */
export async function runHook(hook: () => unknown, options: RetryOptions, log: Logger, signal?: AbortSignal) {
  const retrying = [options.retries, options.backoff, options.timeout].some((option) => option !== undefined);
  const policy: RetryOptions = { errors: retrying ? "temporary" : "permanent", ...options };
  const started = Date.now();
  for (let failures = 1; !signal?.aborted; failures++) {
    try {
      await hook();
      return;
    } catch (error) {
      const verdict = decideRetry(error, policy, { failures, started });
      if (verdict.next === "giveUp") throw error;
      log.warn(describeFailure("a hook", error, verdict));
      if (verdict.next !== "retry") return;
      await sleep(verdict.delay, signal);
    }
  }
}
