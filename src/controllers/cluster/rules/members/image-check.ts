/**
 * Pulls a new image on a member's node, in a short-lived Pod, before the member is stopped for it. A wrong tag then
 * costs nothing, and the restart does not wait for a download.
 */
import { type Pod, pods } from "../../../../framework/index.ts";
import { annotationOf } from "../../../../resources/cluster/annotations.ts";
import { etcdProgram } from "../../../../resources/cluster/etcd-container.ts";
import { hasEnded, troubleOf } from "../../../../resources/cluster/pod-status.ts";
import { helperMetadata, helperSubject, smallPodSpec } from "../../manifests/helper-pod.ts";
import { ownerOf } from "../../manifests/metadata.ts";
import { fingerprint } from "../../manifests/template-hash.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { blocked, namesOf, type Step, type Wait, wait } from "../../model/steps.ts";

const container = "image-check";
const reason = "Updating";

/** The name changes with everything that the pull depends on, so a corrected spec is checked afresh. */
const podName = ({ target, spec, images }: ClusterState, member: Member) =>
  `${member.name}-image-${fingerprint([target.image, spec.pod?.imagePullSecrets, images]).slice(0, 6)}`;

const podFor = (state: ClusterState, member: Member) =>
  state.sentinels.find(({ metadata }) => metadata.name === podName(state, member));

/** A member that is replaced needs no check, because its successor runs before it stops. */
const changesImage = ({ target }: ClusterState, { needs, pod }: Member) =>
  (needs === "restart" || needs === "recreate") && annotationOf(pod?.object, "image") !== target.image;

function checkPod(state: ClusterState, member: Member): Pod {
  return {
    metadata: helperMetadata(state, podName(state, member), [ownerOf(state)]),
    spec: smallPodSpec(state, member.node, container, [etcdProgram, "--version"], state.target.image),
  };
}

export function reconcileImageChecks(state: ClusterState): Step[] {
  const changing = state.voters.filter((voter) => changesImage(state, voter));
  const wanted = changing.map((voter) => podName(state, voter));
  const spent = state.sentinels
    .filter(({ spec }) => spec?.containers.some(({ name }) => name === container))
    .filter(({ metadata }) => !metadata.deletionTimestamp && !wanted.includes(metadata.name));
  const missing = changing.filter((voter) => voter.healthy && !podFor(state, voter));

  const steps: Step[] = [];
  if (spent.length > 0) {
    const subjects = spent.map((object) => ({ resource: pods, object }));
    const message = `delete the Pods ${namesOf(spent.map(({ metadata }) => metadata))}`;
    steps.push({ kind: "delete", subjects, gracePeriodSeconds: 1, routine: true, reason, message });
  }
  if (missing.length > 0) {
    // Where a quota has no room for these Pods, the rollout goes on without them, and stops at the first bad member.
    const subjects = missing.map((voter) => helperSubject(state, checkPod(state, voter)));
    const message = `pull ${state.target.image} on the nodes of ${namesOf(missing)}`;
    steps.push({ kind: "create", subjects, optional: true, reason, message });
  }
  return steps;
}

export function awaitImage(state: ClusterState, member: Member): Wait | undefined {
  const pod = member.healthy && changesImage(state, member) ? podFor(state, member) : undefined;
  if (!pod) return undefined;
  const { image } = state.target;
  const { running, terminated } = pod.status?.containerStatuses?.find(({ name }) => name === container)?.state ?? {};
  const untouched = `${member.name} keeps running`;
  if (terminated?.reason === "StartError") {
    return blocked("ContainerNotStarted", `${image} cannot run ${etcdProgram}; correct spec.image. ${untouched}`);
  }
  if (running || terminated || hasEnded(pod)) return undefined;
  const trouble = troubleOf(pod, state.now);
  return trouble
    ? blocked(trouble.reason, `${trouble.message}. ${untouched}`)
    : wait(reason, `waiting for node ${member.node} to pull ${image}`);
}
