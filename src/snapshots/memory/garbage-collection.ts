/**
 * Keeps a fast stream from inflating the process. Its used buffers lie outside the JavaScript heap, where V8 lets
 * about 100 MiB gather before it collects them.
 */
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const bytesBetweenCollections = 2 * 1024 * 1024;

function garbageCollector(): NodeJS.GCFunction {
  setFlagsFromString("--expose-gc");
  return runInNewContext("gc") as NodeJS.GCFunction;
}

/** Gives a function that counts one stream's bytes, and now and then collects the young generation, which is cheap. */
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
