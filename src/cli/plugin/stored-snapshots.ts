/** `kubectl etcd snapshots` with the flags of a store, which lists the store itself. */
import { timestamp } from "../../api/kind.ts";
import { blockOf } from "../../api/storage.ts";
import { printNote } from "../backup-reader/print-keys.ts";
import type { Answer } from "../backup-reader/query.ts";
import { bytes, note, print, table } from "../output.ts";
import { readerFor } from "./history-get-diff.ts";
import { askBackup } from "./shared/read-backup.ts";
import type { Session } from "./shared/session.ts";
import type { NamedStore } from "./shared/store-flags.ts";

export async function listStored(
  session: Session,
  { type, path, fields }: NamedStore,
  flags: { cluster?: string; image?: string },
) {
  if (session.allNamespaces) throw new Error("a store is read with one namespace's Secrets; pass -n in place of -A");
  const [bucket = "", ...folders] = path
    .trim()
    .replace(/^(s3|gs|oss):\/\//i, "")
    .split("/");
  const prefix = folders.join("/");
  // A bucket alone may be listed, but is no valid path.
  const block = { ...fields[blockOf[type]], path: `${bucket}/${prefix || "all"}` };
  const reader = await readerFor(session, { backupStorageType: type, [blockOf[type]]: block }, flags.image);
  const answers: Answer[] = [];
  await askBackup(session, reader, { kind: "list", prefix }, async (answer) =>
    "text" in answer ? printNote(answer) : void answers.push(answer),
  );

  const isWanted = (cluster?: string) => !flags.cluster || !cluster || cluster.endsWith(`/${flags.cluster}`);
  const snapshots = answers.flatMap((answer) =>
    answer.kind === "snapshot" && isWanted(answer.cluster) ? { ...answer, kind: undefined } : [],
  );
  const dated = ({ revision, time }: { revision: number; time: number }) => ({ revision, date: timestamp(time) });
  const windows = answers
    .filter((answer) => answer.kind === "window")
    .filter((window) => snapshots.some((snapshot) => snapshot.path.startsWith(`${window.path}_v`)))
    .map((window) => ({
      path: window.path,
      timeline: window.timeline,
      from: dated(window.from),
      to: dated(window.to),
    }));
  const snapshotRows = table(
    ["CLUSTER", "LINEAGE", "TAKEN", "REVISION", "SIZE", "RECREATE", "SNAPSHOT"],
    snapshots.map((s) => [
      s.cluster,
      s.lineage,
      s.date,
      s.revision,
      bytes(s.sizeBytes),
      s.includesCluster ? "yes" : undefined,
      s.path,
    ]),
  );
  const windowRows = table(
    ["PATH", "FROM", "TO", "REVISIONS", "TIMELINE"],
    windows.map(({ from, to, ...window }) => [
      window.path,
      from.date,
      to.date,
      `${from.revision}-${to.revision}`,
      window.timeline,
    ]),
  );
  await print(session, { snapshots, windows }, [
    ...(snapshots.length > 0 ? snapshotRows : []),
    ...(windows.length > 0 ? ["", "Any moment within these, with --to:", ...windowRows] : []),
  ]);
  if (snapshots.length === 0) note(`No snapshot found under ${path}.`);
}
