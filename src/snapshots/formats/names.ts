/** The names of stored objects, as docs/formats.md specifies them. */
import { randomBytes } from "node:crypto";

export interface PeriodicName {
  revision: number;
  time: number;
}

/** Uses the CoreOS operator's format: `<base>_v<revision>_<YYYY-MM-DD-HH:MM:SS>`, in UTC. */
export function periodicName(base: string, { revision, time }: PeriodicName): string {
  return `${base}_v${revision}_${new Date(time).toISOString().slice(0, 19).replace("T", "-")}`;
}

/** Undefined for any name that `periodicName` could not have made from `base`. */
export function parsePeriodicName(base: string, name: string): PeriodicName | undefined {
  const [, revision, day, clock] = /^_v(\d+)_(\d{4}-\d\d-\d\d)-(\d\d:\d\d:\d\d)$/.exec(name.slice(base.length)) ?? [];
  const parsed = { revision: Number(revision), time: Date.parse(`${day}T${clock}Z`) };
  return Number.isFinite(parsed.time) && periodicName(base, parsed) === name ? parsed : undefined;
}

/** The path of the periodic backup that wrote this name, or else the name itself. */
export function baseOf(name: string): string {
  const base = name.slice(0, Math.max(0, name.lastIndexOf("_v")));
  return parsePeriodicName(base, name) ? base : name;
}

/** Whether a backup with this path, one-shot or periodic, writes such a name. */
export const belongsTo = (base: string, name: string) => name === base || parsePeriodicName(base, name) !== undefined;

export const newestFirst = (a: PeriodicName, b: PeriodicName) => b.time - a.time || b.revision - a.revision;

const randomHex = (bytes: number) => randomBytes(bytes).toString("hex");

/** Makes the ID of a window that starts at `revision`, on a new timeline unless one is given. */
export const newWindowID = (revision: number, timeline = randomHex(6)) => `${timeline}-${revision}-${randomHex(2)}`;

export function parseWindowID(id: string): { timeline: string; start: number } | undefined {
  const [, timeline, start] = /^([0-9a-f]{12})-(\d{1,16})-[0-9a-f]{4}$/.exec(id) ?? [];
  return timeline ? { timeline, start: Number(start) } : undefined;
}

export const clusterCopyName = (snapshot: string) => `${snapshot}.cluster`;

export const changesFolder = (base: string) => `${base}_changes/`;
export const windowFolder = (base: string, window: string) => `${changesFolder(base)}${window}/`;

export interface SegmentName {
  first: number;
  last: number;
  firstTime: number;
  lastTime: number;
}

/** Inverts a revision's digits. Stores list in ascending order only, so this puts the newest segment first. */
export const countdown = (revision: number) =>
  String(revision)
    .padStart(16, "0")
    .replace(/\d/g, (digit) => String(9 - Number(digit)));

export const segmentName = ({ first, last, firstTime, lastTime }: SegmentName) =>
  `${countdown(last)}_${first}-${last}_${firstTime}-${lastTime}`;

export function parseSegmentName(name: string): SegmentName | undefined {
  const [, first = 0, last = 0, firstTime = 0, lastTime = 0] = name.split(/[_-]/).map(Number);
  const parsed = { first, last, firstTime, lastTime };
  return first > 0 && first <= last && segmentName(parsed) === name ? parsed : undefined;
}
