/** `kubectl etcd hibernate` and `wake`. Each sets `spec.hibernated`, and waits for the cluster controller. */
import { Command } from "commander";
import type { Reason } from "../../api/reasons.ts";
import { clusters } from "../../resources/kinds.ts";
import { findCluster, isAtFullSize, RequestFailed, requireActive } from "./shared/clusters.ts";
import { openSession } from "./shared/session.ts";
import { followCluster, type WaitFlags, withWaitFlags } from "./shared/wait.ts";

async function open(name: string, command: Command) {
  const session = await openSession(command);
  const cluster = await findCluster(session, name);
  requireActive({ ...cluster, spec: { ...cluster.spec, hibernated: false } });
  const { metadata } = cluster.object;
  const setHibernated = (hibernated: true | null) =>
    session.client.patch(clusters, metadata, { metadata: { uid: metadata.uid }, spec: { hibernated } });
  return { session, wasSet: cluster.spec.hibernated, setHibernated };
}

async function hibernate(name: string, flags: WaitFlags, command: Command) {
  const { session, wasSet, setHibernated } = await open(name, command);
  await followCluster(session, flags, {
    object: await setHibernated(true),
    made: `${name}: hibernate requested`,
    work: "change",
    async outcomeIn({ status }) {
      if (status.state === "Hibernated") return `${name}: every member has stopped, and the PVCs are kept.`;
      const refusal = status.conditions?.find(({ reason }) => reason === ("HibernationRefused" satisfies Reason));
      if (!refusal) return undefined;
      // Left in the spec, the request would stop the members as soon as the cause was gone, when nobody expects it.
      if (!wasSet) await setHibernated(null);
      const spec = wasSet ? "spec.hibernated was set before, and still is" : "The request was withdrawn";
      throw new RequestFailed(`"${name}" cannot hibernate: ${refusal.message}. ${spec}`);
    },
  });
}

async function wake(name: string, flags: WaitFlags, command: Command) {
  const { session, setHibernated } = await open(name, command);
  await followCluster(session, flags, {
    object: await setHibernated(null),
    made: `${name}: wake requested`,
    work: "change",
    outcomeIn: (now) => (isAtFullSize(now) ? `${name}: every member serves.` : undefined),
  });
}

const commandFor = (verb: string) => withWaitFlags(new Command(verb)).argument("<cluster>");

export const hibernateCommand = () =>
  commandFor("hibernate").description("stop every member, and keep the PVCs").action(hibernate);

export const wakeCommand = () =>
  commandFor("wake").description("start the members of a hibernated cluster").action(wake);
