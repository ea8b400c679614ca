/** What this process has measured of a cluster over the last minutes. It is empty after the operator restarts. */

export const slowCauses = ["SlowCPU", "SlowDisk", "SlowNetwork"] as const;
export type SlowCause = (typeof slowCauses)[number];

/** In milliseconds. A cause is absent until it has been measured several times. */
export type Delays = Partial<Record<SlowCause, number>>;

export interface MemberVitals {
  /** The medians of the last measurements. */
  delays: Delays;
  /** The least of the last measurements in bytes, because the rest is garbage. */
  heap?: number;
}

export interface SizeSample {
  time: number;
  revision: number;
  inUse: number;
}

export interface Vitals {
  members: Map<string, MemberVitals>;
  /** What the passes of the last minute saw, and the one before those, oldest first. */
  sizes: SizeSample[];
}
