import type { Namespace } from "../support/namespace.ts";

export interface Round {
  /** A new namespace for this operation, with the chart installed. */
  ns: Namespace;
  /** Times the operation itself. What comes before and after is set-up and checking. */
  time<T>(this: void, work: () => Promise<T>): Promise<T>;
  /** Reports one more figure, such as `record("longest write pause", 0.1, "s")`. */
  record(this: void, figure: string, value: number, unit: string): void;
}

export interface Operation {
  /** As typed on the command line. */
  name: string;
  /** The goal for the timed part. */
  goal?: { floors: number } | { seconds: number };
  /** The chart's values, or `false` for no operator. */
  operator?: Record<string, unknown> | false;
  /** Left out under E2E_CONTEXT. */
  needsLab?: boolean;
  /** Runs only if its own name is given, because it needs so much time or disk. */
  onRequest?: boolean;
  run(round: Round): Promise<void>;
}

/** A polling interval that is short enough not to distort the measured time. */
export const fastPolling = { interval: 100 };
