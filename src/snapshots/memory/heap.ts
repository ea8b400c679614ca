/** Trades the size of V8's heap against how often it is collected. */
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { MiB } from "./budget.ts";

const usualGrowth = 30;
const roomForStreams = 40 * MiB;

let isKeptSmall = false;
let streams = 0;

/** Tells V8 by what percentage the heap may grow between two full collections. */
function setGrowth(): void {
  const forStreams = streams > 0 ? Math.ceil((100 * roomForStreams) / getHeapStatistics().used_heap_size) : 0;
  if (isKeptSmall) setFlagsFromString(`--heap-growing-percent=${Math.max(usualGrowth, forStreams)}`);
}

/**
 * Tunes V8 to keep the process small. Under load, V8 would by default use up to 128 MiB for new objects, and let the
 * rest of the heap grow to four times its live data.
 */
export function keepHeapSmall(): void {
  setFlagsFromString("--semi-space-growth-factor=1");
  isKeptSmall = true;
  setGrowth();
}

/**
 * Lets the heap grow further until the result is disposed of. A stream's buffers count as growth, so a small heap
 * would be collected in full after every few of them.
 */
export function makeRoomForStream(): Disposable {
  streams++;
  setGrowth();
  return {
    [Symbol.dispose]() {
      streams--;
      setGrowth();
    },
  };
}
