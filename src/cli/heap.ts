import { setFlagsFromString } from "node:v8";

/**
 * Tunes V8 to keep the process small. Under load, V8 would by default use up to 128 MiB for new objects, and let the
 * rest of the heap grow to four times its live data.
 */
export function keepHeapSmall(): void {
  setFlagsFromString("--semi-space-growth-factor=1");
  setFlagsFromString("--heap-growing-percent=30");
}
