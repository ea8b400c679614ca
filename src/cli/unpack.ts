/** `etcd-operator unpack`: turns a backup's downloaded objects into a snapshot that etcd's own tools can read. */
import { mkdtempSync, rmSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { Command, Option } from "commander";
import { parseKeys } from "../snapshots/formats/encryption-keys.ts";
import { openDirectory } from "../stores/directory.ts";
import { readingCommands } from "./backup-reader/commands.ts";
import { parseRevision, parseTime } from "./backup-reader/points.ts";
import { printAnswer } from "./backup-reader/print-keys.ts";
import type { Query } from "./backup-reader/query.ts";
import { collect } from "./command-line.ts";

interface Flags {
  key?: string[];
  changes?: string;
  revision?: number;
  time?: number;
  skipHashCheck?: boolean;
}

async function keysIn(files: string[]) {
  const entries = await Promise.all(files.map(async (file) => [file, await readFile(file)] as const));
  return parseKeys("--key", Object.fromEntries(entries));
}

async function askFiles(path: string, query: Query, command: Command) {
  const { key, lineage, clusterId, ...flags } = command.optsWithGlobals<
    Flags & { output?: string; lineage?: string; clusterId?: string }
  >();
  if ((flags.changes ?? flags.revision ?? flags.time) !== undefined) {
    throw new Error(`${command.name()} takes no --changes, --revision or --time; see its --help`);
  }
  // The scratch files hold the backup's data unencrypted, so they must not be left behind.
  const scratch = mkdtempSync(join(tmpdir(), "etcd-unpack-"));
  process.once("exit", () => rmSync(scratch, { recursive: true, force: true }));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => process.exit(130));
  process.stdout.on("error", () => process.exit(1));
  const { answer } = await import("./backup-reader/answer.ts");
  const backup = {
    store: openDirectory(dirname(path), "the download"),
    path: { bucket: dirname(path), key: basename(path) },
    keys: key && (await keysIn(key)),
    wanted: { subject: `"${path}"`, asked: { lineage, clusterID: clusterId }, target: {} },
    skipHashCheck: flags.skipHashCheck,
  };
  await printAnswer((emit) => answer(backup, query, scratch, emit), flags);
}

export function unpackCommand(): Command {
  const unpack = snapshotCommand();
  const subject = ["<path>", "a downloaded snapshot, or a backup's path within a copy of its folder"] as const;
  for (const command of readingCommands(subject, askFiles)) {
    unpack.addCommand(
      command
        .addOption(new Option("-o, --output <format>").choices(["json"]))
        .configureHelp({ showGlobalOptions: true }),
    );
  }
  return unpack;
}

const snapshotCommand = () =>
  new Command("unpack")
    .description("turn a downloaded backup into a plain snapshot")
    .argument("<snapshot>", "the stored object: plain, compressed, encrypted or in an archive")
    .argument("<output>", "the file to create")
    .option("--key <file>", "age keys to decrypt with; may be repeated", collect)
    .option("--skip-hash-check", "accept a database that has no checksum, if its pages can be read")
    .option("--changes <folder>", "a copy of a continuous backup's _changes folder, to apply to the snapshot")
    .option("--revision <number>", "the last revision to apply; by default, the last there is", parseRevision)
    .addOption(
      new Option("--time <time>", "apply the writes up to this time").argParser(parseTime).conflicts("revision"),
    )
    .action(async (snapshot: string, output: string, { key, ...flags }: Flags) => {
      if (!flags.changes && (flags.revision ?? flags.time) !== undefined) {
        throw new Error("--revision and --time need --changes");
      }
      const { unpack } = await import("../snapshots/replay/unpack.ts");
      const revision = await unpack(snapshot, output, { ...flags, keys: key && (await keysIn(key)) });
      console.log(`${output} holds revision ${revision}`);
    });
