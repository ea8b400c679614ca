/** What `restore` and `undo` share when they write some keys: the flags that choose those, and the dry run. */
import type { Command } from "commander";
import type { KeyPolicy } from "../../../api/restore.ts";
import { clusterEndpoints } from "../../../resources/cluster/endpoints.ts";
import type { Selection } from "../../../snapshots/keys/selection.ts";
import { patternOption, withPrintFlags } from "../../backup-reader/commands.ts";
import { pointOf } from "../../backup-reader/points.ts";
import { printAnswer, type PrintFlags } from "../../backup-reader/print-keys.ts";
import { sentEndpoint } from "../../backup-reader/sent-endpoints.ts";
import { collect } from "../../command-line.ts";
import type { Cluster } from "../shared/clusters.ts";
import { askBackup, type Reader } from "../shared/read-backup.ts";
import type { Session } from "../shared/session.ts";

export interface KeyFlags extends PrintFlags {
  prefix?: string[];
  key?: string[];
  pattern?: string[];
  detachLeases?: boolean;
  dryRun?: boolean;
}

export const withKeyFlags = (command: Command) =>
  withPrintFlags(
    command
      .option("--prefix <prefix>", "the keys with this prefix; may be repeated", collect)
      .option("--key <key>", "one key; may be repeated", collect)
      .addOption(patternOption())
      .option("--detach-leases", "restore keys whose lease has ended, with no lease")
      .option("--dry-run", "print what would change, and change nothing"),
  );

/** Somebody who takes --keys-only to mean a restore of some keys must not get one of all data. */
export function requireDryRunToPrint({ keysOnly, showBinary, dryRun }: KeyFlags): void {
  if ((keysOnly ?? showBinary) && !dryRun)
    throw new Error("--keys-only and --show-binary only change what --dry-run prints, so nothing was done");
}

export const selectionOf = ({ prefix: prefixes, key: names, pattern: patterns }: KeyFlags): Selection | undefined =>
  (prefixes ?? names ?? patterns) && { prefixes, names, patterns };

export const endedLeasesOf = ({ detachLeases }: KeyFlags) => (detachLeases ? "Detach" : undefined);

export const describeSelection = ({ prefixes = [], names = [], patterns = [] }: Selection) =>
  [
    ...prefixes.map((prefix) => `prefix ${JSON.stringify(prefix)}`),
    ...names.map((key) => `key ${JSON.stringify(key)}`),
    ...patterns.map((pattern) => `pattern ${JSON.stringify(pattern)}`),
  ].join(", ");

/** `--dry-run`. The Pod that reads the backup also reads the cluster, and prints the difference. */
export async function previewKeys(
  session: Session,
  reader: Reader & { cluster: Cluster },
  policy: KeyPolicy,
  flags: PrintFlags,
) {
  const {
    object,
    status: { clusterID = "" },
  } = reader.cluster;
  const endpoints = (await clusterEndpoints(session.client, object)).map(sentEndpoint);
  const query = { kind: "preview", policy, at: pointOf(reader.source.target), endpoints, clusterID } as const;
  await printAnswer((emit) => askBackup(session, reader, query, emit), { ...flags, output: session.output });
}
