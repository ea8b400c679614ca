/** `kubectl etcd usage`: shows which keys take a cluster's space, from a snapshot, and what would help. */
import { Command } from "commander";
import type { RestoreTarget } from "../../../snapshots/replay/restore-point.ts";
import { parsePoint, requirePast } from "../../backup-reader/points.ts";
import { print } from "../../output.ts";
import { backsUp, findBackups } from "../shared/backups.ts";
import { sourceAmong, type SourceFlags, sourceInStore } from "../shared/choose-backup.ts";
import { findCluster, runningMembers, type ValidCluster } from "../shared/clusters.ts";
import { imageFlag } from "../shared/helper-pods.ts";
import { wholeAnswer } from "../shared/read-backup.ts";
import { openSession, type Session } from "../shared/session.ts";
import { withStoreFlags } from "../shared/store-flags.ts";
import { adviceFor, circumstancesOf } from "./advice.ts";
import { type MeasureFlags, measureUsage } from "./measure.ts";
import { dataOf, linesOf } from "./report.ts";

type Flags = MeasureFlags & SourceFlags & { since?: RestoreTarget; backup?: string };

async function continuousSource(session: Session, cluster: ValidCluster, from: string | undefined) {
  const backups = await findBackups(session);
  if (
    from === undefined &&
    !backups.filter(backsUp(cluster)).some(({ spec, status }) => spec.continuous ?? status.continuous)
  )
    throw new Error(`--since needs an EtcdBackup with spec.continuous, and "${cluster.name}" has none; leave it out`);
  // Any target makes the choice fall on a continuous backup.
  return sourceAmong(backups, cluster, { from, to: { revision: 1 } }, { fromFlag: "--backup", pointFlag: "--since" });
}

async function growthSince(session: Session, cluster: ValidCluster, since: RestoreTarget, flags: Flags) {
  const { spec: source } = sourceInStore(flags) ?? (await continuousSource(session, cluster, flags.backup));
  const [answer] = await wholeAnswer(session, { source, image: flags.image, cluster }, { kind: "growth", since });
  return answer?.kind === "growth" ? answer.growth : undefined;
}

async function usage(named: string | undefined, flags: Flags, command: Command) {
  const { since } = flags;
  requirePast(since);
  if (!since && (flags.backup ?? sourceInStore(flags)))
    throw new Error("a backup is read only for --since, and the sizes always come from a member; add --since");
  const session = await openSession(command);
  const cluster = await findCluster(session, named);
  const pods = await runningMembers(session, cluster);
  const growth = since && (await growthSince(session, cluster, since, flags));
  const usage = await measureUsage(session, cluster, pods, flags);
  const { name, namespace } = cluster;
  const report = { name, namespace, usage, growth, advice: adviceFor(usage, circumstancesOf(cluster, pods)) };
  await print(session, dataOf(report), linesOf(report));
}

export const usageCommand = () =>
  withStoreFlags(
    new Command("usage")
      .description("show which prefixes take the space, and what would help")
      .argument("[cluster]", "default: the namespace's only one")
      .option("--since <point>", "also show the growth since a revision, a time, or an age such as 2h", (text) =>
        parsePoint(text),
      )
      .option("--backup <name>", "the continuous EtcdBackup to read for --since")
      .option("--port-forward", "read the snapshot through the API server, and not in a Pod")
      .option(...imageFlag),
  ).action(usage);
