/** `history`, `get` and `diff`, which both `kubectl etcd` and `etcd-operator unpack` have. */
import { Command, Option } from "commander";
import type { RestoreTarget } from "../../snapshots/replay/restore-point.ts";
import { collect } from "../command-line.ts";
import { parsePoint } from "./points.ts";
import type { Query } from "./query.ts";

const point = (text: string) => parsePoint(text);

export const lineageOption = () => new Option("--lineage <id>", "whose data, where a backup holds several clusters'");
export const clusterIDOption = () =>
  new Option("--cluster-id <id>", "whose data, where clusters of one lineage share a path");

function selectionOf(key: string | undefined, { prefix }: { prefix?: boolean }) {
  if (key === "" && !prefix) throw new Error("etcd has no empty key; pass --prefix for all keys");
  return prefix || key === undefined ? { prefixes: [key ?? ""] } : { names: [key] };
}

type Points = Partial<Record<"since" | "until" | "at" | "from" | "to", RestoreTarget>>;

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
    .action((name: string, key: string | undefined, flags: Points & { prefix?: boolean }, command: Command) => {
      const { since, until } = flags;
      if (since && Object.keys(since).length === 0) throw new Error("--since needs a point in the past, such as 2h");
      return ask(name, { kind: "history", selection: selectionOf(key, flags), since, until }, command);
    });

  const get = new Command("get")
    .description("print keys as a backup has them")
    .argument(...subject)
    .argument("<key>")
    .option("--prefix", "take every key that starts with the key")
    .option("--at <point>", "a revision, a time, or an age such as 2h (default: now)", point)
    .option("--print-value-only", "print only the value, which is its exact bytes except on a terminal")
    .action((name: string, key: string, flags: Points & { prefix?: boolean }, command: Command) =>
      ask(name, { kind: "get", selection: selectionOf(key, flags), at: flags.at ?? {} }, command),
    );

  const diff = new Command("diff")
    .description("print the keys that differ between two points of a continuous backup")
    .argument(...subject)
    .requiredOption("--from <point>", "a revision, a time, or an age such as 2h", point)
    .option("--to <point>", "the same (default: now)", point)
    .option("--prefix <prefix>", "only keys with this prefix; may be repeated", collect)
    .action((name: string, { from = {}, to = {}, prefix = [""] }: Points & { prefix?: string[] }, command: Command) =>
      ask(name, { kind: "diff", selection: { prefixes: prefix }, from, to }, command),
    );

  return [history, get, diff].map((command) => command.addOption(lineageOption()).addOption(clusterIDOption()));
}
