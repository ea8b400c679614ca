/** `etcd-operator unpack`: turns a backup's downloaded objects into a snapshot that etcd's own tools can read. */
import { readFile } from "node:fs/promises";
import { Command, InvalidArgumentError, Option } from "commander";
import { z } from "zod";
import { parseKeys } from "../snapshots/formats/keys.ts";

interface Flags {
  key?: string[];
  changes?: string;
  revision?: number;
  time?: number;
}

function revisionOf(text: string): number {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Use a whole number, 1 or more.");
}

function timeOf(text: string): number {
  if (z.iso.datetime({ offset: true }).safeParse(text.toUpperCase()).success) return Date.parse(text.toUpperCase());
  throw new InvalidArgumentError("Use an RFC 3339 time with its zone, such as 2026-03-01T14:30:00Z.");
}

async function keysIn(files: string[]) {
  const entries = await Promise.all(files.map(async (file) => [file, await readFile(file)] as const));
  return parseKeys("--key", Object.fromEntries(entries));
}

export const unpackCommand = () =>
  new Command("unpack")
    .description("turn a downloaded backup into a plain snapshot")
    .argument("<snapshot>", "the stored object: plain, compressed or encrypted")
    .argument("<output>", "the file to create")
    .option("--key <file>", "age keys to decrypt with; may be repeated", (file, all?: string[]) => [
      ...(all ?? []),
      file,
    ])
    .option("--changes <folder>", "a copy of a continuous backup's _changes folder, to apply to the snapshot")
    .option("--revision <number>", "the last revision to apply; by default, the last there is", revisionOf)
    .addOption(new Option("--time <time>", "apply the writes up to this time").argParser(timeOf).conflicts("revision"))
    .action(async (snapshot: string, output: string, { key, ...flags }: Flags) => {
      if (!flags.changes && (flags.revision ?? flags.time) !== undefined) {
        throw new Error("--revision and --time need --changes");
      }
      const { unpack } = await import("../snapshots/replay/unpack.ts");
      const revision = await unpack(snapshot, output, { ...flags, keys: key && (await keysIn(key)) });
      console.log(`${output} holds revision ${revision}`);
    });
