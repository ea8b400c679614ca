/** Reads what a member's Pod and its kubelet say. */
import type { Why } from "../../../api/reasons.ts";
import type { EndpointSlice, Pod } from "../../../framework/index.ts";
import { clientServiceName } from "../addresses.ts";
import { markOf, servingCondition } from "../marks.ts";
import {
  type Crash,
  crashesAtStart,
  etcdContainer,
  isBlockedByOtherPods,
  lastCrash,
  rejection,
  troubleOf,
} from "./trouble.ts";

export type Start = "found" | "join" | "resume";

export interface MemberPod {
  object: Pod;
  name: string;
  node?: string;
  age: number;
  /** Undefined for a Pod of the CoreOS operator. */
  start?: Start;
  usesClaim: boolean;
  /** It is being deleted, or has ended and will not be restarted. */
  ending: boolean;
  /** Its image was changed, and the old container has not gone yet. */
  restarting: boolean;
  running: boolean;
  /** How long its etcd has run, or 0. */
  uptime: number;
  /** Its name is in the peer Service, so looking it up will not be cached as a miss. */
  published: boolean;
  /** `check-dns` waits for the operator's word. */
  gated: boolean;
  /** `check-dns` runs. */
  atGate: boolean;
  /** The operator has opened its readiness gate. */
  serving: boolean;
  ready: boolean;
  /** The client Service sends new connections to it. */
  inService: boolean;
  /** The scheduler finds no node for it because of the Pods that are there. */
  blockedByOtherPods: boolean;
  trouble?: Why;
  lastCrash?: Crash;
  crashesAtStart: boolean;
}

const isTrue = (pod: Pod, type: string) => pod.status?.conditions?.some((c) => c.type === type && c.status === "True");

export const isRunning = (pod: Pod) => Boolean(etcdContainer(pod)?.state?.running && pod.status?.podIP);

function listedIn(slices: EndpointSlice[], service: string, pod: Pod): boolean {
  return slices
    .filter(({ metadata }) => metadata.labels?.["kubernetes.io/service-name"] === service)
    .flatMap(({ endpoints }) => endpoints ?? [])
    .some(({ targetRef, conditions }) => targetRef?.uid === pod.metadata.uid && conditions?.ready !== false);
}

/** What the current container runs, if the Pod's image has been changed since it started. */
export function superseded(pod: Pod): { image?: string; version?: string } | undefined {
  const [container, image, version] = markOf(pod, "restartedFrom")?.split(" ") ?? [];
  return container && container === etcdContainer(pod)?.containerID ? { image, version } : undefined;
}

/** A kubelet reports a restart up to a second late. An answer in the new version proves it sooner. */
export function hasRestarted({ object, restarting }: MemberPod, answeredIn: string): boolean {
  const before = superseded(object)?.version;
  return !restarting || Boolean(before && before !== answeredIn && answeredIn === markOf(object, "version"));
}

export function readPod(pod: Pod, cluster: string, slices: EndpointSlice[], now: number): MemberPod {
  const { name, deletionTimestamp, creationTimestamp } = pod.metadata;
  const start = markOf(pod, "start") as Start | undefined;
  const ending = deletionTimestamp != null || ["Failed", "Succeeded"].includes(pod.status?.phase ?? "");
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
    restarting: oldImage !== undefined && oldImage !== markOf(pod, "image"),
    running: isRunning(pod),
    uptime: now - Date.parse(etcdContainer(pod)?.state?.running?.startedAt ?? "") || 0,
    published: !ending && listedIn(slices, cluster, pod),
    gated: start !== undefined && !markOf(pod, "gate"),
    atGate:
      pod.status?.initContainerStatuses?.some((each) => each.name === "check-dns" && each.state?.running) ?? false,
    serving: start === undefined || Boolean(isTrue(pod, servingCondition)),
    ready: !ending && Boolean(isTrue(pod, "Ready")),
    inService: listedIn(slices, clientServiceName(cluster), pod),
    blockedByOtherPods: !ending && isBlockedByOtherPods(pod),
    trouble: ending ? rejection(pod) : troubleOf(pod, now),
    lastCrash: ending ? undefined : lastCrash(pod),
    crashesAtStart: crashesAtStart(pod),
  };
}

/** etcd answers up to a second before its kubelet reports that it runs, so a Pod is asked from when it may start. */
export const mayAnswer = ({ running, ending, gated, published, trouble }: MemberPod) =>
  !ending && (running || (published && !gated && !trouble));
