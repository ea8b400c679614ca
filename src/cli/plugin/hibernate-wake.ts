/** `kubectl etcd hibernate` and `wake`. Each sets `spec.hibernated`, and waits for the cluster controller. */
import { Command } from "commander";
import { clusters } from "../../resources/kinds.ts";
import { print } from "../output.ts";
import { isAtFullSize } from "./restart-replace-move-leader.ts";
import { findCluster, requireActive, reread } from "./shared/find-clusters.ts";
import { openSession } from "./shared/session.ts";
import { follow, notReconciled, onInterrupt, progressOf, type WaitFlags, withWaitFlags } from "./shared/wait.ts";

async function setHibernated(hibernated: boolean, name: string, waitFlags: WaitFlags, command: Command) {
  const session = await openSession(command);
  const cluster = await findCluster(session, name);
  requireActive({ ...cluster, spec: { ...cluster.spec, hibernated: false } });
  const { object } = cluster;
  const patch = { metadata: { uid: object.metadata.uid }, spec: { hibernated: hibernated || null } };
  const asked = await session.client.patch(clusters, object.metadata, patch);
  if (!waitFlags.wait) return print(session, asked, [`${name}: ${command.name()} requested`]);

  onInterrupt("The change continues in the cluster.");
  const ended = await follow(waitFlags, async () => {
    const now = await reread(session, cluster);
    if ((now.status.observedGeneration ?? 0) < (asked.metadata.generation ?? 0)) return notReconciled;
    const isDone = hibernated ? now.status.state === "Hibernated" : isAtFullSize(now);
    return isDone ? { ended: now } : progressOf(now);
  });
  return print(session, ended.object, [
    hibernated ? `${name}: every member has stopped, and the PVCs are kept.` : `${name}: every member serves.`,
  ]);
}

const commandFor = (verb: string, description: string, hibernated: boolean) =>
  withWaitFlags(new Command(verb))
    .description(description)
    .argument("<cluster>")
    .action((name: string, flags: WaitFlags, command: Command) => setHibernated(hibernated, name, flags, command));

export const hibernateCommand = () => commandFor("hibernate", "stop every member, and keep the PVCs", true);
export const wakeCommand = () => commandFor("wake", "start the members of a hibernated cluster", false);
