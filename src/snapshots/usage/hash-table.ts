/** Groups millions of things by a 64-bit hash, in a fixed amount of memory. */
import { randomInt } from "node:crypto";

/** Two unsigned halves. */
export interface Hash {
  high: number;
  low: number;
}

function scramble(number: number): number {
  number = Math.imul(number ^ (number >>> 16), 0x85ebca6b);
  number = Math.imul(number ^ (number >>> 13), 0xc2b2ae35);
  return (number ^ (number >>> 16)) >>> 0;
}

/** The seed is random, so that no client can choose keys that collide. node:crypto would take longer than the scan. */
export function hasher() {
  const [highSeed, lowSeed] = [randomInt(2 ** 31), randomInt(2 ** 31)];
  return (bytes: Buffer, at: number, end: number): Hash => {
    let high = highSeed ^ (end - at);
    let low = lowSeed;
    while (at < end) {
      let word = 0;
      if (at + 4 > end) while (at < end) word = (word << 8) | (bytes[at++] ?? 0);
      else
        word = (bytes[at++] ?? 0) | ((bytes[at++] ?? 0) << 8) | ((bytes[at++] ?? 0) << 16) | ((bytes[at++] ?? 0) << 24);
      high = Math.imul(high ^ word, 0x9e3779b1);
      high ^= high >>> 15;
      // Adding `high` keeps a difference in a word's top bit from passing through both halves unchanged.
      low = Math.imul(low ^ word, 0x5bd1e995) + high;
      low ^= low >>> 13;
    }
    return { high: scramble(high), low: scramble(low) };
  };
}

/** The hash of a thing together with a number. */
export const combined = ({ high, low }: Hash, number: number): Hash => ({
  high: scramble(high ^ scramble(number)),
  low: scramble(low + number),
});

/** Holds a positive number for each hash in its share. */
export interface HashTable {
  covers(hash: Hash): boolean;
  /** Returns 0 for a hash that it lacks. */
  get(hash: Hash): number;
  /** Keeps the greater number, and returns the one that it had. */
  raise(hash: Hash, number: number): number;
}

/** A table for this many hashes takes 64 MiB. */
export const hashesPerTable = 2 ** 21;

/** Yields an empty table for each share of at most `count` hashes. The caller goes through its data once for each. */
export function* tablesFor(count: number, capacity = hashesPerTable): Generator<HashTable> {
  const shares = Math.ceil(count / capacity) || 1;
  const slots = Math.ceil((2 * count) / shares) + 1024;
  const [hashes, numbers] = [new Uint32Array(2 * slots), new Float64Array(slots)];
  function slotOf({ high, low }: Hash): number {
    let slot = low % slots;
    while (numbers[slot] && (hashes[2 * slot] !== high || hashes[2 * slot + 1] !== low)) slot = (slot + 1) % slots;
    return slot;
  }
  function raise(hash: Hash, number: number): number {
    const slot = slotOf(hash);
    const before = numbers[slot] ?? 0;
    hashes[2 * slot] = hash.high;
    hashes[2 * slot + 1] = hash.low;
    numbers[slot] = Math.max(before, number);
    return before;
  }
  for (let share = 0; share < shares; share++) {
    numbers.fill(0);
    yield { covers: ({ high }) => high % shares === share, get: (hash) => numbers[slotOf(hash)] ?? 0, raise };
  }
}
