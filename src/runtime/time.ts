/** Sleeps, timeouts and backoff that end early when an AbortSignal aborts. */

/** The longest delay that `setTimeout` supports. Node.js fires a longer timer at once. */
export const longestTimer = 2 ** 31 - 1;

/** Resolves after `ms`, or as soon as `signal` is aborted. */
export function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  if (signal?.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    const finish = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", finish);
      resolve();
    };
    const next = ms > longestTimer ? () => void sleep(ms - longestTimer, signal).then(finish) : finish;
    const timer = setTimeout(next, Math.max(0, Math.min(ms, longestTimer)));
    signal?.addEventListener("abort", finish);
  });
}

export const aborted = (signal: AbortSignal) => sleep(Infinity, signal);

/** Whether `work` settled within `ms`, and before `signal` was aborted. It is left running otherwise. */
export async function settlesWithin(ms: number, work: Promise<unknown>, signal?: AbortSignal): Promise<boolean> {
  const over = new AbortController();
  const late = sleep(ms, signal ? AbortSignal.any([signal, over.signal]) : over.signal).then(() => false);
  try {
    return await Promise.race([Promise.allSettled([work]).then(() => true), late]);
  } finally {
    over.abort();
  }
}

/** Up to a fifth more than `ms`, so that timers that start together do not all fire together. */
export const jitter = (ms: number) => ms * (1 + Math.random() / 5);

export const backoff = (failures: number, first: number, longest: number) =>
  jitter(Math.min(first * 2 ** (failures - 1), longest));

/** A sleep that others can cut short. A `wake` while nobody sleeps ends the next sleep, so that none is lost. */
export class InterruptibleSleep {
  #woken = new AbortController();

  readonly wake = (): void => this.#woken.abort();

  async sleep(ms: number, signal: AbortSignal): Promise<void> {
    if (signal.aborted) return;
    signal.addEventListener("abort", this.wake);
    await sleep(ms, this.#woken.signal);
    signal.removeEventListener("abort", this.wake);
    if (this.#woken.signal.aborted) this.#woken = new AbortController();
  }
}

export interface Polling {
  /** The pause between two checks, in milliseconds. */
  every: number;
  timeout?: number;
  signal?: AbortSignal;
}

/**
 * Calls `check` until it returns something, or `signal` aborts. Once the timeout has passed, `check` is told that it is
 * late, and must end the wait, because only it can say what was missing.
 */
export async function poll<T>(
  check: (isLate: boolean) => Promise<T | undefined>,
  { every, timeout = Infinity, signal }: Polling,
): Promise<T> {
  const deadline = Date.now() + timeout;
  for (; ; await sleep(every, signal)) {
    signal?.throwIfAborted();
    const result = await check(Date.now() > deadline);
    if (result !== undefined) return result;
  }
}
