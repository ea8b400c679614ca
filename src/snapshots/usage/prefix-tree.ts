/**
 * Counts changes by each common prefix of their keys. A sample decides which prefixes are common, so memory does not
 * grow with the number of keys. The counts are exact.
 */
import { changeKinds, type EachChange, type ListedChange } from "./change-file.ts";

export interface Tally {
  changes: number;
  bytes: number;
  deletes: number;
  /** The changes that each stand for one key, and their bytes. */
  keys: number;
  keyBytes: number;
}

/** A prefix is worth showing if it has a large share of any of these. */
export const measures = ["bytes", "changes", "keys"] as const;

export const emptyTally = (): Tally => ({ changes: 0, bytes: 0, deletes: 0, keys: 0, keyBytes: 0 });

export function addTo(sum: Tally, more: Tally): Tally {
  for (const field of Object.keys(sum) as (keyof Tally)[]) sum[field] += more[field];
  return sum;
}

export interface PrefixNode {
  prefix: Buffer;
  /** Whether it stands for the one key of exactly that name. */
  isKey: boolean;
  /** By the next byte, or `endOfKey`. */
  children: Map<number, PrefixNode>;
  /** The changes that belong to none of its children. */
  own: Tally;
  total: Tally;
}

export const endOfKey = 256;

const samplesPerMeasure = 2000;
/** A prefix with 2% of one measure is expected in 40 samples, and is all but certain to be in this many. */
const leastSamples = 12;

export type IsKey = (change: ListedChange) => boolean;

function count(tally: Tally, change: ListedChange, isKey: IsKey): void {
  tally.changes++;
  tally.bytes += change.size;
  if (change.kind === changeKinds.delete) tally.deletes++;
  if (!isKey(change)) return;
  tally.keys++;
  tally.keyBytes += change.size;
}

interface Sample {
  name: Buffer;
  isWhole: boolean;
}

/** Takes one sample from each equal stretch of each measure, at a random place, because clients write in cycles. */
function sampleOf(each: EachChange, isKey: IsKey): Sample[] {
  const [total, seen] = [emptyTally(), emptyTally()];
  each((change) => count(total, change, isKey));
  const placeOf = (measure: keyof Tally, taken: number) =>
    ((taken + Math.random()) * total[measure]) / samplesPerMeasure;
  const samplerOf = (measure: keyof Tally) => ({ measure, taken: 0, next: placeOf(measure, 0) });
  const [byBytes, byChanges, byKeys] = [samplerOf("bytes"), samplerOf("changes"), samplerOf("keys")];
  const samples: Sample[] = [];
  each((change) => {
    count(seen, change, isKey);
    // Few changes are sampled, and looking a measure up by its name is slow.
    if (seen.bytes <= byBytes.next && seen.changes <= byChanges.next && seen.keys <= byKeys.next) return;
    for (const sampler of [byBytes, byChanges, byKeys]) {
      for (; sampler.next < seen[sampler.measure]; sampler.next = placeOf(sampler.measure, ++sampler.taken))
        samples.push({ name: change.name(), isWhole: change.isNameWhole });
    }
  });
  return samples;
}

function treeOf(samples: Sample[], prefix: Buffer, isKey = false): PrefixNode {
  const depth = prefix.length;
  const groups = Map.groupBy(isKey ? [] : samples, ({ name, isWhole }) => name[depth] ?? (isWhole ? endOfKey : -1));
  const children = new Map<number, PrefixNode>();
  for (const [next, group] of groups) {
    if (next < 0 || group.length < leastSamples) continue;
    children.set(next, treeOf(group, group[0]?.name.subarray(0, depth + 1) ?? prefix, next === endOfKey));
  }
  return { prefix, isKey, children, own: emptyTally(), total: emptyTally() };
}

/** The deepest node that a change's key belongs to. */
export function nodeOf(root: PrefixNode, change: ListedChange): PrefixNode {
  const { bytes, nameEnd } = change;
  let node = root;
  for (let at = change.nameAt; at < nameEnd; at++) {
    const child = node.children.get(bytes[at] ?? 0);
    if (!child) return node;
    node = child;
  }
  return (change.isNameWhole && node.children.get(endOfKey)) || node;
}

const sumUp = (node: PrefixNode): Tally => [node.own, ...node.children.values().map(sumUp)].reduce(addTo, node.total);

export function prefixTree(each: EachChange, isKey: IsKey): PrefixNode {
  const root = treeOf(sampleOf(each, isKey), Buffer.alloc(0));
  each((change) => count(nodeOf(root, change).own, change, isKey));
  sumUp(root);
  return root;
}
