/** The keys that a person asks for. Keys are compared as latin1 strings, which sort as their bytes do. */
import type { KeyPolicy } from "../../api/restore.ts";

export type Selection = Pick<KeyPolicy, "prefixes" | "names" | "patterns">;

/** An undo that names no keys takes all of them. */
export function selectionIn({ undo, ...selection }: KeyPolicy): Selection {
  if (!undo) return selection;
  return (undo.prefixes ?? undo.names ?? undo.patterns) ? undo : { prefixes: [""] };
}

/** `end` is not included. */
export interface KeyRange {
  start: string;
  end: string;
}

/** Sorts after every latin1 string. */
const afterAllKeys = "\u0100";

/** The end of a range as etcd's requests give it. */
export const rangeEnd = (end: string) => (end === afterAllKeys ? Buffer.of(0) : Buffer.from(end, "latin1"));

const bytesOf = (text: string) => Buffer.from(text).toString("latin1");

/** UTF-8 has no byte 0xff, so the last byte can always be raised. */
const prefixEnd = (prefix: string) =>
  prefix ? prefix.slice(0, -1) + String.fromCharCode(prefix.charCodeAt(prefix.length - 1) + 1) : afterAllKeys;

/** The literal texts before, between and after the stars of a pattern. */
type Pattern = string[];

function parsePattern(text: string): Pattern {
  const parts = [""];
  for (const [character, escaped] of bytesOf(text).matchAll(/\\(.)|./gs)) {
    parts.push(character === "*" ? "" : `${parts.pop()}${escaped ?? character}`);
  }
  return parts;
}

const patternsOf = ({ prefixes = [], names = [], patterns = [] }: Selection): Pattern[] => [
  ...prefixes.map((prefix) => [bytesOf(prefix), ""]),
  ...names.map((name) => [bytesOf(name)]),
  ...patterns.map(parsePattern),
];

/** It never backtracks, as a regular expression would, so no pattern can stall the operator. */
function matcherFor([head = "", ...middle]: Pattern): (key: string) => boolean {
  const tail = middle.pop();
  if (tail === undefined) return (key) => key === head;
  return (key) => {
    if (!key.startsWith(head) || !key.endsWith(tail)) return false;
    let at = head.length;
    for (const part of middle) {
      const found = key.indexOf(part, at);
      if (found < 0) return false;
      at = found + part.length;
    }
    return at <= key.length - tail.length;
  };
}

/** Makes a function that says whether a key, as latin1, is selected. */
export function matcherOf(selection: Selection): (key: string) => boolean {
  const matchers = patternsOf(selection).map(matcherFor);
  // etcd has no empty key, but a restored database has an entry without one.
  return (key) => key !== "" && matchers.some((matches) => matches(key));
}

const rangeOf = ([head = "", ...rest]: Pattern): KeyRange =>
  rest.length > 0 ? { start: head || "\0", end: prefixEnd(head) } : { start: head, end: `${head}\0` };

/** The ranges that hold the selected keys, in order and with no overlap. A pattern's range holds other keys too. */
export function rangesOf(selection: Selection): KeyRange[] {
  const all = patternsOf(selection)
    .map(rangeOf)
    .sort((a, b) => (a.start < b.start ? -1 : 1));
  const merged: KeyRange[] = [];
  for (const range of all) {
    const last = merged.at(-1);
    if (!last || last.end < range.start) merged.push(range);
    else if (last.end < range.end) last.end = range.end;
  }
  return merged;
}
