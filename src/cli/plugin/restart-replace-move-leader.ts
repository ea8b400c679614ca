/**
 * `kubectl etcd restart`, `replace` and `move-leader`. Each only sets an annotation, and the cluster controller does
 * the work safely.
 */
import { Command } from "commander";
import { conditionOf } from "../../api/kind.ts";
import { supports } from "../../etcd/versions.ts";
import { isConflict, isNotFound, pods } from "../../framework/index.ts";
import { annotationKeys, annotationOf } from "../../resources/cluster/annotations.ts";
import { clusters } from "../../resources/kinds.ts";
import { note } from "../output.ts";
import {
  annotate,
  type Cluster,
  findCluster,
  findClusters,
  isAtFullSize,
  memberPods,
  RequestFailed,
  requireActive,
} from "./shared/clusters.ts";
import { describeNamespace, openSession, type Session } from "./shared/session.ts";
import { followCluster, type WaitFlags, withWaitFlags } from "./shared/wait.ts";

const namesIn = ({ status }: Cluster) => (status.roster ?? []).map(({ name }) => name);

function requireMembers(cluster: Cluster) {
  const { name, status } = cluster;
  requireActive(cluster);
  if (status.rebuild) throw new Error(`"${name}" is being rebuilt, which gives it new members anyway`);
  if (!status.clusterID) throw new Error(`"${name}" has not formed yet; see kubectl etcd status ${name}`);
}

async function restart(name: string, flags: WaitFlags, command: Command) {
  const session = await openSession(command);
  const cluster = await findCluster(session, name);
  requireMembers(cluster);
  const { spec, object } = cluster;
  const old = new Set((await memberPods(session, cluster)).map(({ metadata }) => metadata.uid));
  if (spec.size <= 2) note(`Warning: at size ${spec.size}, clients may be without etcd for a moment.`);
  await followCluster(session, flags, {
    object: await annotate(session, clusters, object, { [annotationKeys.restart]: new Date().toISOString() }),
    made: `${name}: restart requested`,
    work: "restart",
    async outcomeIn(now) {
      const present = await memberPods(session, cluster);
      const renewed =
        present.length === now.spec?.size &&
        present.every((pod) => !old.has(pod.metadata.uid) && conditionOf(pod.status, "Ready")?.status === "True");
      return renewed && isAtFullSize(now) ? `${name}: every member has restarted.` : undefined;
    },
  });
}

async function clusterOfMember(session: Session, member: string): Promise<Cluster> {
  const all = await findClusters(session);
  const cluster = all.find((candidate) => namesIn(candidate).includes(member));
  if (cluster) return cluster;
  throw new Error(
    `"${member}" is not a member of any cluster in ${describeNamespace(session)}; kubectl etcd status lists them`,
  );
}

/** A Pod that is recreated on its PVC loses the annotation, so the caller repeats this until the member is gone. */
async function annotateForReplacement({ client }: Session, { namespace }: Cluster, name: string): Promise<boolean> {
  const pod = await client.get(pods, { namespace, name });
  if (pod && annotationOf(pod, "replace") === undefined) {
    await client
      .patch(pods, pod.metadata, { metadata: { annotations: { [annotationKeys.replace]: "true" } } })
      .catch((error: unknown) => {
        if (!isNotFound(error) && !isConflict(error)) throw error;
      });
  }
  return pod !== undefined;
}

async function replace(member: string, flags: WaitFlags, command: Command) {
  const session = await openSession(command);
  const cluster = await clusterOfMember(session, member);
  requireMembers(cluster);
  const available = conditionOf(cluster.status, "Available");
  if (available?.reason === "NoQuorum") {
    throw new Error(`replacing a member takes quorum, but ${available.message}; see kubectl etcd recover --help`);
  }
  if (!(await annotateForReplacement(session, cluster, member))) {
    throw new Error(`${member} has no Pod, so the operator is already repairing it; see kubectl etcd status`);
  }
  await followCluster(session, flags, {
    object: cluster.object,
    made: `${member}: replacement requested`,
    work: "replacement",
    async outcomeIn(now) {
      if (namesIn(now).includes(member)) await annotateForReplacement(session, cluster, member);
      // Under the CORRUPT alarm no member is Ready.
      const { reason, message } = conditionOf(now.status, "Corrupt") ?? {};
      const isAlarmed = reason === "CorruptAlarm" && now.status.size === now.spec?.size;
      if (namesIn(now).includes(member) || !(isAtFullSize(now) || isAlarmed)) return undefined;
      const successors = namesIn(now).filter((other) => !namesIn(cluster).includes(other));
      if (isAlarmed) note(`Warning: ${message}`);
      return `${member} was replaced by ${successors.join(", ") || "a member that had begun to join"}.`;
    },
  });
}

async function moveLeader(name: string, flags: WaitFlags & { to?: string }, command: Command) {
  const session = await openSession(command);
  const cluster = await findCluster(session, name);
  requireMembers(cluster);
  const { leader, members: { ready = [] } = {}, currentVersion = "" } = cluster.status;
  if (!supports(currentVersion, "moveLeader"))
    throw new Error(`etcd ${currentVersion} cannot move leadership; upgrade to 3.3`);
  const heir = flags.to ?? ready.find((member) => member !== leader);
  if (!heir) throw new Error(`"${name}" has no other ready member; see kubectl etcd status ${name}`);
  if (!ready.includes(heir)) throw new Error(`"${heir}" is not a ready member of "${name}"; use ${ready.join(", ")}`);
  await followCluster(session, flags, {
    object: await annotate(session, clusters, cluster.object, { [annotationKeys.moveLeader]: heir }),
    made: `${name}: move to ${heir} requested`,
    work: "move",
    outcomeIn({ object, status }) {
      if (annotationOf(object, "moveLeader") !== undefined || status.state === "MovingLeader") return undefined;
      if (status.leader === heir) return `${heir} is the leader.`;
      throw new RequestFailed(`${heir} did not become the leader; see kubectl etcd status ${name}`);
    },
  });
}

export const moveLeaderCommand = () =>
  withWaitFlags(new Command("move-leader"))
    .description("make another member the leader")
    .argument("<cluster>")
    .option("--to <member>", "the new leader (default: any other ready member)")
    .action(moveLeader);

export const restartCommand = () =>
  withWaitFlags(new Command("restart"))
    .description("give every member a new Pod, one at a time")
    .argument("<cluster>")
    .action(restart);

export const replaceCommand = () =>
  withWaitFlags(new Command("replace"))
    .description("replace a member, and its data, with a new one")
    .argument("<member>", "its name, as status shows it")
    .action(replace);
