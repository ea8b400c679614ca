/** `history`, `get` and `diff`, which both `kubectl etcd` and `etcd-operator unpack` have. */
import { Command, InvalidArgumentError, Option } from "commander";
import type { Selection } from "../../snapshots/keys/selection.ts";
import type { RestoreTarget } from "../../snapshots/replay/restore-point.ts";
import { collect } from "../command-line.ts";
import { parsePoint, requirePast } from "./points.ts";
import type { Query } from "./query.ts";

const point = (text: string) => parsePoint(text);

export const lineageOption = () => new Option("--lineage <id>", "whose data, where a backup holds several clusters'");
export const clusterIDOption = () =>
  new Option("--cluster-id <id>", "whose data, where clusters of one lineage share a path");

function collectPattern(text: string, all?: string[]) {
  if (text === "") throw new InvalidArgumentError("etcd has no empty key. Use '*' for all keys.");
  return collect(text, all);
}

export const patternOption = () =>
  new Option("--pattern <pattern>", "the keys that match, where * stands for any text; may be repeated").argParser(
    collectPattern,
  );

/** The flags of every command that prints keys with their values. */
export const withPrintFlags = (command: Command) =>
  command
    .addOption(new Option("--keys-only", "print no values").conflicts(["showBinary", "printValueOnly"]))
    .option("--show-binary", "print binary values escaped, instead of their size");

interface KeyFlags {
  prefix?: boolean;
  pattern?: string[];
}

function selectionOf(key: string | undefined, { prefix, pattern: patterns }: KeyFlags): Selection {
  if (key === "" && !prefix) throw new Error("etcd has no empty key; pass --prefix for all keys");
  if (key === undefined) return patterns ? { patterns } : { prefixes: [""] };
  return prefix ? { prefixes: [key], patterns } : { names: [key], patterns };
}

type Points = Partial<Record<"since" | "until" | "at" | "from" | "to", RestoreTarget>>;
type HistoryFlags = Points & KeyFlags & { deletesOnly?: boolean };

/** `subject` is the first argument of each command, which says where the backup is. */
export function readingCommands(
  subject: readonly [name: string, description: string],
  ask: (subject: string, query: Query, command: Command) => Promise<void>,
): Command[] {
  const history = new Command("history")
    .description("list each put and delete in a continuous backup")
    .argument(...subject)
    .argument("[key]", "default: every key")
    .option("--prefix", "take every key that starts with the key")
    .option("--since <point>", "the first revision, time or age (default: the oldest there is)", point)
    .option("--until <point>", "the last revision, time or age (default: now)", point)
    .option("--deletes-only", "list no puts")
    .action((name: string, key: string | undefined, flags: HistoryFlags, command: Command) => {
      const { since, until, deletesOnly } = flags;
      requirePast(since);
      return ask(name, { kind: "history", selection: selectionOf(key, flags), since, until, deletesOnly }, command);
    });

  const get = new Command("get")
    .description("print keys as a backup has them")
    .argument(...subject)
    .argument("[key]", "required, unless there is a --pattern")
    .option("--prefix", "take every key that starts with the key")
    .option("--at <point>", "a revision, a time, or an age such as 2h (default: now)", point)
    .option("--print-value-only", "print only the value, which is its exact bytes except on a terminal")
    .action((name: string, key: string | undefined, flags: Points & KeyFlags, command: Command) => {
      if (key === undefined && !flags.pattern) throw new Error("get needs a key or a --pattern");
      return ask(name, { kind: "get", selection: selectionOf(key, flags), at: flags.at ?? {} }, command);
    });

  const diff = new Command("diff")
    .description("print the keys that differ between two points of a continuous backup")
    .argument(...subject)
    .requiredOption("--from <point>", "a revision, a time, or an age such as 2h", point)
    .option("--to <point>", "the same (default: now)", point)
    .option("--prefix <prefix>", "only keys with this prefix; may be repeated", collect)
    .action((name: string, flags: Points & { prefix?: string[]; pattern?: string[] }, command: Command) => {
      const { from = {}, to = {}, pattern: patterns, prefix: prefixes = patterns ? [] : [""] } = flags;
      return ask(name, { kind: "diff", selection: { prefixes, patterns }, from, to }, command);
    });

  return [history, get, diff].map((command) =>
    withPrintFlags(command.addOption(patternOption())).addOption(lineageOption()).addOption(clusterIDOption()),
  );
}
