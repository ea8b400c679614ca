/** Chooses the few prefixes that say the most about a key space, each at its own depth. */
import { isUtf8 } from "node:buffer";
import { addTo, emptyTally, endOfKey, measures, type PrefixNode, type Tally } from "./prefix-tree.ts";

/** Every key belongs to exactly one group. */
export interface KeyGroup {
  /** In base64. */
  name: string;
  /** `rest` is the keys with this prefix that no other group has. */
  covers: "key" | "prefix" | "rest";
}

const mostGroups = 20;
const leastShare = 0.02;
/** A smaller group is not divided, though it is still named as exactly as it can be. */
const leastShareToDivide = 0.1;

const shareOf = (part: Tally, whole: Tally) =>
  Math.max(...measures.map((measure) => part[measure] / whole[measure] || 0));

const isDigit = (byte: number) => byte >= 0x30 && byte <= 0x39;
const isLetter = (byte: number) => /[a-z\x80-\xff]/i.test(String.fromCharCode(byte));

/** Text that stops in the middle of a character is not binary. */
function isBinary(prefix: Buffer): boolean {
  try {
    new TextDecoder("utf-8", { fatal: true }).decode(prefix, { stream: true });
    return false;
  } catch {
    return true;
  }
}

/**
 * Whether a person would end a prefix here: after a separator such as `/` or `:`, or where a shared word gives way to
 * an ID, as in `session4f9c`. `above` are the node's ancestors, nearest first.
 */
function isBoundary(node: PrefixNode, above: PrefixNode[]): boolean {
  const { prefix, isKey, children, total } = node;
  const last = prefix.at(-1) ?? 0;
  if (isKey || !(isLetter(last) || isDigit(last)) || isBinary(prefix)) return true;
  const wordStart = above[1];
  if (prefix.length < 3 || !wordStart || !prefix.subarray(-3).every(isLetter) || !isUtf8(prefix)) return false;
  const goesOn = children
    .entries()
    .some(([next, child]) => (next === endOfKey || !isDigit(next)) && shareOf(child.total, total) > 1 / 3);
  return !goesOn && measures.every((measure) => total[measure] >= 0.9 * wordStart.total[measure]);
}

/** The nearest boundaries below a node that are large enough to show. */
const partsOf = (node: PrefixNode, whole: Tally, above: PrefixNode[] = []): PrefixNode[] =>
  [...node.children.values()]
    .filter((child) => shareOf(child.total, whole) >= leastShare)
    .flatMap((child) => (isBoundary(child, [node, ...above]) ? child : partsOf(child, whole, [node, ...above])));

/** Many parts of one size are shards or IDs, and one part that is hardly larger than the rest explains nothing. */
function isWorthDividing({ prefix, total }: PrefixNode, parts: PrefixNode[], whole: Tally): boolean {
  if (!prefix.some((byte) => isLetter(byte) || isDigit(byte))) return true;
  const shares = parts.map((part) => shareOf(part.total, total));
  const largest = Math.max(...shares);
  const median = shares.toSorted((a, b) => a - b)[shares.length >> 1] ?? 0;
  if (shareOf(total, whole) < leastShareToDivide || (parts.length >= 8 && largest < 1.5 * median)) return false;
  return largest >= 0.2 || shareOf(total, whole) > 0.5;
}

function remainderOf({ total }: PrefixNode, parts: PrefixNode[]): Tally {
  const remainder = { ...total };
  for (const part of parts) for (const measure of measures) remainder[measure] -= part.total[measure];
  return remainder;
}

/** Divides the largest group first. A group whose parts leave next to nothing gives its place up to them. */
function chosenNodes(root: PrefixNode): Set<PrefixNode> {
  const whole = root.total;
  const largestFirst = (a: PrefixNode, b: PrefixNode) => shareOf(b.total, whole) - shareOf(a.total, whole);
  const [chosen, waiting] = [new Set([root]), [root]];
  for (let node = waiting.shift(); node; node = waiting.sort(largestFirst).shift()) {
    const parts = partsOf(node, whole)
      .sort(largestFirst)
      .slice(0, Math.max(1, mostGroups - chosen.size));
    const remainder = remainderOf(node, parts);
    const isRenamed = parts.length === 1 && remainder.changes === 0;
    if (!isRenamed && (parts.length === 0 || chosen.size >= mostGroups || !isWorthDividing(node, parts, whole)))
      continue;
    if (node !== root && shareOf(remainder, whole) < leastShare) chosen.delete(node);
    for (const part of parts) chosen.add(part);
    waiting.push(...parts);
  }
  return chosen;
}

/** `groupOf` gives the place in `groups` for each node of the tree. */
export function groupsOf(root: PrefixNode) {
  const chosen = chosenNodes(root);
  const groups: (KeyGroup & { tally: Tally })[] = [];
  const groupOf = new Map<PrefixNode, number>();
  function assign(node: PrefixNode, place: number) {
    if (chosen.has(node)) {
      const outer = groups[place];
      if (outer) outer.covers = "rest";
      const name = node.prefix.toString("base64");
      place = groups.push({ name, covers: node.isKey ? "key" : "prefix", tally: emptyTally() }) - 1;
    }
    groupOf.set(node, place);
    addTo(groups[place]?.tally ?? emptyTally(), node.own);
    for (const child of node.children.values()) assign(child, place);
  }
  assign(root, -1);
  return { groups, groupOf };
}
