/** The keys that a person asks for. Keys are compared as latin1 strings, which sort as their bytes do. */
import type { KeyPolicy } from "../../api/restore.ts";

export type Selection = Pick<KeyPolicy, "prefixes" | "names">;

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

/** In order, and with no overlap. */
export function rangesOf({ prefixes = [], names = [] }: Selection): KeyRange[] {
  const all = [
    // etcd has no empty key.
    ...prefixes.map(bytesOf).map((prefix) => ({ start: prefix || "\0", end: prefixEnd(prefix) })),
    ...names.map(bytesOf).map((name) => ({ start: name, end: `${name}\0` })),
  ].sort((a, b) => (a.start < b.start ? -1 : 1));
  const merged: KeyRange[] = [];
  for (const range of all) {
    const last = merged.at(-1);
    if (!last || last.end < range.start) merged.push(range);
    else if (last.end < range.end) last.end = range.end;
  }
  return merged;
}

export const includes = (ranges: KeyRange[], key: string) => ranges.some(({ start, end }) => start <= key && key < end);
