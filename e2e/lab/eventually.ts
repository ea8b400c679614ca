import { setTimeout as sleep } from "node:timers/promises";

/** Stretches every wait, for a very slow machine. */
const patience = Number(process.env.E2E_PATIENCE || 1);

export interface PollOptions {
  /** Milliseconds. */
  timeout?: number;
  /** Milliseconds between attempts. By default it grows, because polling takes CPU from the work being waited for. */
  interval?: number;
}

/**
 * Repeats `check` until it neither throws nor returns `false`, and resolves to its result. In it, use `assert.rejects`
 * and not `expect(...).rejects`: vitest charges a failed attempt at that to whichever concurrent test ends meanwhile.
 */
export async function eventually<T>(
  check: () => T | false | Promise<T | false>,
  { timeout = 120_000, interval }: PollOptions = {},
): Promise<T> {
  // The error is created before the first await, so that its stack trace includes the caller.
  const failure = new Error();
  const deadline = Date.now() + timeout * patience;
  for (let tries = 1; ; tries++) {
    let problem = `still false: ${check.toString()}`;
    try {
      const result = await check();
      if (result !== false) return result;
    } catch (error) {
      failure.cause = error;
      problem = error instanceof Error ? error.message : String(error);
    }
    if (Date.now() >= deadline) {
      failure.message = `gave up after ${(timeout * patience) / 1000} s: ${problem}`;
      throw failure;
    }
    await sleep(interval ?? Math.min(100 * tries, 750));
  }
}
