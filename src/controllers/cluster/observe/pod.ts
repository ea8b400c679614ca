/** Reads what a member's Pod and its kubelet say. */
import type { EndpointSlice, Pod } from "../../../framework/index.ts";
import { clientServiceName } from "../../../resources/cluster/addresses.ts";
import { annotationOf, servingCondition } from "../../../resources/cluster/annotations.ts";
import {
  crashesAtStart,
  crashLoop,
  etcdContainer,
  hasCondition,
  hasEnded,
  hasNewSidecar,
  isBlockedByOtherPods,
  isRunning,
  lastCrash,
  rejection,
  superseded,
  troubleOf,
} from "../../../resources/cluster/pod-status.ts";
import type { MemberPod, Start } from "../model/observation.ts";

function listedIn(slices: EndpointSlice[], service: string, pod: Pod): boolean {
  return slices
    .filter(({ metadata }) => metadata.labels?.["kubernetes.io/service-name"] === service)
    .flatMap(({ endpoints }) => endpoints ?? [])
    .some(({ targetRef, conditions }) => targetRef?.uid === pod.metadata.uid && conditions?.ready !== false);
}

/** The kubelet reports a restart up to a second late. An answer from the new etcd version proves it sooner. */
export function hasRestarted({ object, restarting }: MemberPod, answeredIn: string): boolean {
  const before = superseded(object)?.version;
  return !restarting || Boolean(before && before !== answeredIn && answeredIn === annotationOf(object, "version"));
}

export function readPod(pod: Pod, cluster: string, slices: EndpointSlice[], now: number): MemberPod {
  const { name, deletionTimestamp, creationTimestamp } = pod.metadata;
  const start = annotationOf(pod, "start") as Start | undefined;
  const ending = deletionTimestamp != null || hasEnded(pod);
  const oldImage = superseded(pod)?.image;
  return {
    object: pod,
    name,
    node: pod.spec?.nodeName,
    age: now - Date.parse(creationTimestamp ?? ""),
    start,
    usesClaim:
      pod.spec?.volumes?.some((volume) => volume.name === "etcd-data" && volume.persistentVolumeClaim) ?? false,
    ending,
    restarting: oldImage !== undefined && oldImage !== annotationOf(pod, "image"),
    running: isRunning(pod),
    uptime: now - Date.parse(etcdContainer(pod)?.state?.running?.startedAt ?? "") || 0,
    published: !ending && listedIn(slices, cluster, pod),
    gated: start !== undefined && !annotationOf(pod, "gate"),
    atGate:
      pod.status?.initContainerStatuses?.some((each) => each.name === "check-dns" && each.state?.running) ?? false,
    serving: start === undefined || hasCondition(pod, servingCondition),
    ready: !ending && hasCondition(pod, "Ready"),
    inService: listedIn(slices, clientServiceName(cluster), pod),
    blockedByOtherPods: !ending && isBlockedByOtherPods(pod),
    trouble: ending ? rejection(pod) : troubleOf(pod, now),
    lastCrash: ending ? undefined : lastCrash(pod),
    crashLoop: ending ? undefined : crashLoop(pod, now),
    hasNewSidecar: hasNewSidecar(pod, now),
    crashesAtStart: crashesAtStart(pod),
  };
}
