/**
 * Short-lived Pods that show that a member's kubelet is alive. The node's Ready condition would prove less, because it
 * stays true for most of a minute after the node becomes unreachable.
 */
import type { Reason } from "../../../../api/reasons.ts";
import type { Pod } from "../../../../runtime/kube/objects.ts";
import { pods } from "../../../../runtime/kube/resources.ts";
import { databaseServerPodsOf } from "../../manifests/database-server.ts";
import { helperMetadata, helperSubject, smallPodSpec } from "../../manifests/helper-pod.ts";
import { ownerOf } from "../../manifests/metadata.ts";
import type { Member, ClusterState } from "../../model/state.ts";
import { namesOf, type Step } from "../../model/steps.ts";

const commands = {
  /** Runs after the member's Pod was deleted, for long enough that the kubelet has killed that Pod when it ends. */
  witness: ["sleep", "3"],
  /** Runs before a restore stops anything. */
  "node-check": ["true"],
};
type NodeCheck = keyof typeof commands;

/** A Pod that has failed is kept this long, so that it is not created again in a tight loop. */
const retryAfter = 10_000;

export const checkPodOf = ({ sentinels }: ClusterState, check: NodeCheck, { name }: Pick<Member, "name">) =>
  sentinels.find(({ metadata }) => metadata.name === `${name}-${check}`);

const exitCodeOf = (pod: Pod, check: NodeCheck) =>
  pod.status?.containerStatuses?.find(({ name }) => name === check)?.state?.terminated?.exitCode;

/**
 * A check counts only for its own node, and a witness Pod only if it was created after the member's Pod was deleted.
 */
function appliesTo(pod: Pod, check: NodeCheck, member: Member): boolean {
  if (pod.spec?.nodeName !== member.node) return false;
  if (check !== "witness" || !member.pod?.node) return true;
  return (
    Date.parse(pod.metadata.creationTimestamp ?? "") >= Date.parse(member.pod.object.metadata.deletionTimestamp ?? "")
  );
}

/** Looks at the container's exit code, because an injected sidecar keeps the Pod running. */
export function hasPassed(state: ClusterState, check: NodeCheck, member: Member): boolean {
  const pod = checkPodOf(state, check, member);
  return pod !== undefined && appliesTo(pod, check, member) && exitCodeOf(pod, check) === 0;
}

const deletion = (all: Pod[], reason: Reason): Step | undefined => {
  const subjects = all
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map((object) => ({ resource: pods, object }));
  const message = `delete the Pods ${namesOf(subjects.map(({ object }) => object.metadata))}`;
  return subjects.length > 0 ? { kind: "delete", subjects, gracePeriodSeconds: 1, reason, message } : undefined;
};

/** Creates the Pods that are missing, and deletes those that have failed or no longer apply. */
export function runChecks(state: ClusterState, check: NodeCheck, members: Member[], reason: Reason): Step | undefined {
  const useless = members.flatMap((member) => {
    const pod = checkPodOf(state, check, member);
    const hasFailed = pod && (pod.status?.phase === "Failed" || Boolean(exitCodeOf(pod, check)));
    const isDue = state.now - Date.parse(pod?.metadata.creationTimestamp ?? "") > retryAfter;
    return pod && ((hasFailed && isDue) || !appliesTo(pod, check, member)) ? pod : [];
  });
  const missing = members.filter((member) => member.node && !checkPodOf(state, check, member));
  if (missing.length === 0) return deletion(useless, reason);

  const subjects = missing.map(({ name, node }) =>
    helperSubject(state, {
      metadata: helperMetadata(state, `${name}-${check}`, [ownerOf(state)]),
      spec: smallPodSpec(state, node, check, commands[check]),
    }),
  );
  const question = check === "witness" ? "whether they have stopped" : "whether they can stop them";
  return { kind: "create", subjects, reason, message: `ask the nodes of ${namesOf(missing)} ${question}` };
}

/**
 * A witness Pod is deleted when its member starts again, or it would later be taken as proof that the new Pod stopped.
 */
export function deleteOutdatedWitnesses(state: ClusterState): Step | undefined {
  const restarted = state.members.filter(({ pod }) => pod?.node && !pod.ending);
  return deletion(
    restarted.flatMap((member) => checkPodOf(state, "witness", member) ?? []),
    "Tidying",
  );
}

/** Deletes what a rebuild or an outage has left behind. */
export function deleteHelperPods(state: ClusterState): Step | undefined {
  const checks = state.sentinels.filter(({ metadata }) =>
    Object.keys(commands).some((check) => metadata.name.endsWith(`-${check}`)),
  );
  return deletion([...(state.quorum ? checks : []), ...databaseServerPodsOf(state)], "Tidying");
}
