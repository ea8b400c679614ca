/** Keeps the process small, by tuning V8's heap and by collecting garbage while data streams. */
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { MiB } from "./budget.ts";

const bytesBetweenCollections = 2 * 1024 * 1024;

function garbageCollector(): NodeJS.GCFunction {
  setFlagsFromString("--expose-gc");
  return runInNewContext("gc") as NodeJS.GCFunction;
}

/**
 * Gives a function that counts one stream's bytes, and now and then collects the young generation, which is cheap. A
 * stream's used buffers lie outside the JavaScript heap, where V8 would let about 100 MiB gather.
 */
export function streamCollector(): (bytes: number) => void {
  let collect: NodeJS.GCFunction | undefined;
  let uncollected = 0;
  return (bytes) => {
    uncollected += bytes;
    if (uncollected < bytesBetweenCollections) return;
    uncollected = 0;
    (collect ??= garbageCollector())({ type: "minor" });
  };
}

/** Frees large buffers that have lived too long to be in the young generation. */
export const collectGarbage = (): void => garbageCollector()();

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

/** Shares of the event loop's time. They are far apart, because saving memory makes the same work take longer. */
const load = { quiet: 0.05, busy: 0.3 };

/** While the process has little to do, V8 gives memory back and compiles only the hottest code. */
export function saveMemoryWhileQuiet(): void {
  let [last, isSaving] = [performance.eventLoopUtilization(), false];
  setInterval(() => {
    const { utilization } = performance.eventLoopUtilization(last);
    last = performance.eventLoopUtilization();
    if (isSaving ? utilization < load.busy : utilization > load.quiet) return;
    isSaving = !isSaving;
    const [on, off] = isSaving ? ["--", "--no-"] : ["--no-", "--"];
    for (const flag of [`${on}optimize-for-size`, `${off}sparkplug`, `${off}maglev`]) setFlagsFromString(flag);
  }, 1000).unref();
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
