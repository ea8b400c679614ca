/** `kubectl etcd restart` and `replace`. Each only sets an annotation: the cluster controller keeps quorum. */
import { Command } from "commander";
import { conditionOf } from "../../api/kind.ts";
import { annotationOf, annotationKeys } from "../../controllers/cluster/model/annotations.ts";
import { clusters } from "../../controllers/shared/kinds.ts";
import { isConflict, isNotFound, type KubeObject, pods } from "../../framework/index.ts";
import { type Cluster, findCluster, findClusters, memberPods, requireAwake, reread } from "./clusters.ts";
import { follow, onInterrupt, type Patience, progressOf, withPatience } from "./follow.ts";
import { note, print } from "./output.ts";
import { openSession, placeOf, type Session } from "./session.ts";

/** The UID keeps it from landing on a successor of the same name. */
export const annotation = ({ metadata: { uid } }: KubeObject, key: string, value: string) => ({
  metadata: { uid, annotations: { [key]: value } },
});

const namesIn = ({ status }: Cluster) => (status.roster ?? []).map(({ name }) => name);

/** Not the condition Progressing, which a fault that has nothing to do with the members can hold. */
const isWhole = ({ spec, status: { roster = [], readyMembers } }: Cluster) =>
  readyMembers === spec?.size && roster.length === readyMembers;

function requireMembers(cluster: Cluster) {
  const { name, status } = cluster;
  requireAwake(cluster);
  if (status.rebuild) throw new Error(`"${name}" is being rebuilt, which gives it new members anyway`);
  if (!status.clusterID) throw new Error(`"${name}" has not formed yet; see kubectl etcd status ${name}`);
}

async function restart(name: string, patience: Patience, command: Command) {
  const session = await openSession(command);
  const cluster = await findCluster(session, name);
  requireMembers(cluster);
  const { spec, object } = cluster;
  const old = new Set((await memberPods(session, cluster)).map(({ metadata }) => metadata.uid));
  if (spec.size <= 2) note(`Warning: at size ${spec.size}, clients may be without etcd for a moment.`);
  const request = annotation(object, annotationKeys.restart, new Date().toISOString());
  const asked = await session.client.patch(clusters, object.metadata, request);
  if (!patience.wait) return print(session, asked, [`${name}: restart requested`]);

  onInterrupt("The restart goes on.");
  const ended = await follow(patience, async () => {
    const present = await memberPods(session, cluster);
    const now = await reread(session, cluster);
    const renewed =
      present.length === now.spec?.size &&
      present.every((pod) => !old.has(pod.metadata.uid) && conditionOf(pod.status, "Ready")?.status === "True");
    return renewed && isWhole(now) ? { ended: now } : progressOf(now);
  });
  return print(session, ended.object, [`${name}: every member has restarted.`]);
}

async function clusterOfMember(session: Session, member: string): Promise<Cluster> {
  const all = await findClusters(session);
  const cluster = all.find((candidate) => namesIn(candidate).includes(member));
  if (cluster) return cluster;
  throw new Error(`"${member}" is not a member of any cluster in ${placeOf(session)}; kubectl etcd status lists them`);
}

/** A Pod that is made again on its claim has lost the annotation, so this is repeated until the member has gone. */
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

async function replace(member: string, patience: Patience, command: Command) {
  const session = await openSession(command);
  const cluster = await clusterOfMember(session, member);
  requireMembers(cluster);
  const available = conditionOf(cluster.status, "Available");
  if (available?.reason === "NoQuorum") {
    throw new Error(`replacing a member takes quorum, but ${available.message}; see kubectl etcd recover --help`);
  }
  if (!(await annotateForReplacement(session, cluster, member))) {
    throw new Error(`${member} has no Pod, so the operator is mending it already; see kubectl etcd status`);
  }
  if (!patience.wait) return print(session, cluster.object, [`${member}: replacement requested`]);

  onInterrupt("The replacement goes on.");
  const ended = await follow(patience, async () => {
    const now = await reread(session, cluster);
    if (namesIn(now).includes(member)) await annotateForReplacement(session, cluster, member);
    else if (isWhole(now)) return { ended: now };
    return progressOf(now);
  });
  const successors = namesIn(ended).filter((other) => !namesIn(cluster).includes(other));
  return print(session, ended.object, [
    `${member} was replaced by ${successors.join(", ") || "a member that had begun to join"}.`,
  ]);
}

export const restartCommand = () =>
  withPatience(new Command("restart"))
    .description("give every member a new Pod, one at a time")
    .argument("<cluster>")
    .action(restart);

export const replaceCommand = () =>
  withPatience(new Command("replace"))
    .description("replace a member, and its data, with a new one")
    .argument("<member>", "its name, as status shows it")
    .action(replace);
