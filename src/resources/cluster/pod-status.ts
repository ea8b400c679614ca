/** Interprets a Pod's status: whether etcd runs and, if it does not, why and what to change. */
import * as z from "zod";
import { conditionOf } from "../../api/kind.ts";
import { reservedContainerNames } from "../../api/pod-policy.ts";
import { cureOf, explained, type Explanation } from "../../api/reasons.ts";
import type { Pod } from "../../framework/index.ts";
import { evidenceLabel, annotationOf } from "./annotations.ts";
import { isJwt, tokenVariableIn } from "./etcd-container.ts";

export const etcdContainer = (pod: Pod) => pod.status?.containerStatuses?.find(({ name }) => name === "etcd");

export const hasCondition = ({ status }: Pod, type: string) => conditionOf(status, type)?.status === "True";

const containersOf = ({ status }: Pod) => [
  ...(status?.initContainerStatuses ?? []),
  ...(status?.containerStatuses ?? []),
];

const pullFailures = ["ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"];
const startFailures = ["CreateContainerConfigError", "CreateContainerError", "RunContainerError"];
const cleanExits = [0, 143];

function unschedulable({ metadata, status }: Pod): Explanation | undefined {
  const scheduled = status?.conditions?.find(({ type }) => type === "PodScheduled");
  // The scheduler tries again at once after losing a race with an update of the Pod's PVC.
  if (scheduled?.status !== "False" || /the object has been modified/.test(scheduled.message ?? "")) return undefined;
  // A Pod that is kept as evidence of corruption has lost the cluster's labels, but its anti-affinity still applies.
  const repelled = /existing pods anti-affinity/.test(scheduled.message ?? "");
  const cure = `add a node${repelled ? `, delete any Pod labelled ${evidenceLabel},` : ""} or change spec.pod`;
  return {
    reason: "Unschedulable",
    message: `Pod ${metadata.name} cannot be scheduled; ${cure}: ${scheduled.message}`,
  };
}

/** The scheduler's message also quotes the names of PVCs and taints, so only reasons that follow a node count match. */
const blockedByPods =
  /\d+ (node\(s\) didn't (match pod anti-affinity|satisfy existing pods anti-affinity|match pod topology spread)|Insufficient |Too many pods)/;

export function isBlockedByOtherPods({ status }: Pod): boolean {
  const scheduled = status?.conditions?.find(({ type }) => type === "PodScheduled");
  return scheduled?.status === "False" && blockedByPods.test(scheduled.message ?? "");
}

function cannotStart(pod: Pod): Explanation | undefined {
  for (const { name, image, state } of containersOf(pod)) {
    const { reason = "", message } = state?.waiting ?? {};
    if (pullFailures.includes(reason)) {
      const wanted =
        [...(pod.spec?.containers ?? []), ...(pod.spec?.initContainers ?? [])].find(
          (container) => container.name === name,
        )?.image ?? image;
      // For a moment after the image is corrected, the kubelet still reports its failure with the earlier one.
      const [tried, current] = [/image "([^"]+)"/.exec(message ?? "")?.[1], wanted].map(
        (each) => /:([\w.-]+)$/.exec(each ?? "")?.[1],
      );
      if (tried && current && tried !== current) continue;
      const fields =
        name === "check-dns"
          ? "spec.pod.busyboxImage"
          : reservedContainerNames.includes(name) || name === "image-check"
            ? "spec.version, repository, image"
            : `the container ${name}`;
      const cure = `check ${fields} and pod.imagePullSecrets`;
      return { reason: "ImagePullFailed", message: `Pod ${pod.metadata.name} cannot pull ${wanted}; ${cure}` };
    }
    if (startFailures.includes(reason)) {
      return { reason: "ContainerNotStarted", message: `Pod ${pod.metadata.name} cannot start ${name}: ${message}` };
    }
  }
  return undefined;
}

/** The operator's own init containers are explained by the rules that wait for them. */
function otherContainerFails(pod: Pod): Explanation | undefined {
  const failing = containersOf(pod).find(
    ({ name, ready, restartCount, state, lastState }) =>
      !reservedContainerNames.includes(name) &&
      !ready &&
      restartCount > 0 &&
      (state?.terminated ?? lastState?.terminated),
  );
  if (!failing || (failing.state?.terminated?.exitCode === 0 && pod.status?.phase === "Pending")) return undefined;
  return keepsExiting(pod, failing.name);
}

const keepsExiting = ({ metadata }: Pod, container: string) =>
  explained("ContainerFailing", `the container ${container} of Pod ${metadata.name} keeps exiting`);

const longestRunInLoop = 300_000;

/**
 * A container is ready for a while between its crashes, so a loop has ended only once a run has lasted twice as long
 * as the one before. etcd's other crashes leave it unhealthy, and show in that way.
 */
export function crashLoop(pod: Pod, now: number): Explanation | undefined {
  for (const { name, restartCount, state, lastState } of containersOf(pod)) {
    const end = state?.terminated ?? lastState?.terminated;
    const hasCompleted =
      state?.terminated?.exitCode === 0 && pod.spec?.initContainers?.some((each) => each.name === name);
    if (!end || restartCount < 2 || hasCompleted) continue;
    const lastRun = Date.parse(end.finishedAt ?? "") - Date.parse(end.startedAt ?? "");
    const run = now - Date.parse(state?.running?.startedAt ?? "") || 0;
    if (lastRun > longestRunInLoop || run > Math.max(10_000, 2 * lastRun)) continue;
    if (name === "etcd" && end.reason === "OOMKilled") return causeOfCrash(pod.metadata.name, end);
    if (!reservedContainerNames.includes(name)) return keepsExiting(pod, name);
  }
  return undefined;
}

export const hasNewSidecar = (pod: Pod, now: number) =>
  containersOf(pod).some(
    ({ name, state }) =>
      !reservedContainerNames.includes(name) && now - Date.parse(state?.running?.startedAt ?? "") < 5000,
  );

function dnsTimedOut({ metadata, status }: Pod): Explanation | undefined {
  const check = status?.initContainerStatuses?.find(({ name }) => name === "check-dns");
  const { exitCode, message } = check?.state?.terminated ?? check?.lastState?.terminated ?? {};
  if (exitCode !== 1 || !message) return undefined;
  return explained("DNSTimeout", `Pod ${metadata.name}: ${message.trim()}`);
}

const logEntry = z.object({ msg: z.string(), error: z.string().optional() });

function plainText(line: string): string {
  try {
    const { msg, error } = logEntry.parse(JSON.parse(line));
    return error ? `${msg}: ${error}` : msg;
  } catch {
    return line.replace(/^\d{4}-\d\d-\d\d \S+ /, "");
  }
}

/**
 * Finds the line of etcd's last output that says why it stopped. Values are removed, as they may come from a Secret.
 */
export function causeInOutput(output: string): string {
  const lines = output
    .split(/\r?\n/)
    .filter((line) => line.trim() && !/environment variable .*=|recognized/.test(line));
  const cause = lines.find((text) => /"level":"(fatal|panic)"| C \| |^panic: |^fatal error/.test(text));
  // The kubelet keeps only the last 2 KB of output, which may all be stack trace.
  if (!cause && /\.go:\d+( \+0x\w+)?("\})?$/.test(lines.at(-1) ?? ""))
    return "it panicked; kubectl logs --previous has the message";
  const line = cause ?? lines.at(-1);
  return plainText(line ?? "no output")
    .replace(/(invalid value|parsing) "(\\.|[^"\\])*"/g, "$1")
    .slice(0, 300);
}

function causeOfCrash(name: string, end: { exitCode: number; reason?: string; message?: string }): Explanation {
  if (end.reason === "OOMKilled") {
    return explained("OutOfMemory", `etcd in Pod ${name} ran out of memory`);
  }
  if (/no space left on device|disk quota exceeded/.test(end.message ?? "")) {
    return explained("VolumeFull", `the volume of ${name} is full`);
  }
  // A signal from outside has nothing to do with what etcd last logged.
  if (end.exitCode > 128) return { reason: "EtcdCrashed", message: `etcd in Pod ${name} was killed` };
  const cause = causeInOutput(end.message ?? "");
  if (/\/var\/etcd.*(permission denied|read-only file system)/.test(cause)) {
    const cure = cureOf("VolumeNotWritable");
    return { reason: "VolumeNotWritable", message: `etcd cannot write the volume of ${name}; ${cure}: ${cause}` };
  }
  return { reason: "EtcdCrashed", message: `etcd in Pod ${name} exited with code ${end.exitCode}: ${cause}` };
}

export interface Crash {
  started: number;
  finished: number;
  why: Explanation;
}

/** Describes etcd's last run, if that ended in an error and the container has not become ready since. */
export function lastCrash(pod: Pod): Crash | undefined {
  const { ready, state, lastState } = etcdContainer(pod) ?? {};
  const end = state?.terminated ?? lastState?.terminated;
  if (ready || !end || cleanExits.includes(end.exitCode)) return undefined;
  const { startedAt = "", finishedAt = "" } = end;
  return {
    started: Date.parse(startedAt),
    finished: Date.parse(finishedAt),
    why: causeOfCrash(pod.metadata.name, end),
  };
}

function crashed(pod: Pod, now: number): Explanation | undefined {
  const crash = lastCrash(pod);
  return crash && etcdContainer(pod)?.state?.running && now - crash.finished > 5000 ? undefined : crash?.why;
}

/** The kubelet's words for each cause of an eviction. The first that matches applies. */
const evictionCures: [RegExp, string][] = [
  [/EmptyDir volume/, "raise that volume's sizeLimit in spec.pod"],
  [/local (ephemeral )?storage/, "raise the ephemeral-storage limit in spec.pod.resources, or move the data to PVCs"],
  [/limit on its files/, "raise the ephemeral-storage limit or the emptyDir's sizeLimit in spec.pod"],
  [/low on resource: memory/, "raise the memory request in spec.pod.resources to what etcd uses, or relieve the node"],
  [/low on resource: (ephemeral-storage|inodes)|DiskPressure/, "free disk space on the node"],
  [/MemoryPressure/, "free memory on the node, or set a memory request in spec.pod.resources"],
];

/**
 * The kubelet drops its reason if etcd then exits cleanly. An eviction for the node's sake still leaves a condition, and
 * one for a limit on local storage leaves only a Pod that has ended although it should always restart.
 */
function causeOfEviction({ spec, status }: Pod): string | undefined {
  if (status?.reason === "Evicted") return status.message ?? "";
  const disruption = conditionOf(status, "DisruptionTarget")?.message;
  if (disruption !== undefined) return /low on resource/.test(disruption) ? disruption : undefined;
  const hasNoOtherCause = status?.phase === "Succeeded" && !status.reason && spec?.restartPolicy === "Always";
  return hasNoOtherCause ? "it seems to have passed a limit on its files, as its Events can confirm" : undefined;
}

function eviction(pod: Pod): Explanation | undefined {
  const [cause] =
    causeOfEviction(pod)
      ?.trim()
      .split(/\. (?=Threshold|Container)/) ?? [];
  if (cause === undefined) return undefined;
  const [, cure = "relieve the node"] = evictionCures.find(([words]) => words.test(cause)) ?? [];
  return {
    reason: "Evicted",
    message: `node ${pod.spec?.nodeName} evicted Pod ${pod.metadata.name}; ${cure}: ${cause}`,
  };
}

/** Explains that the kubelet evicted the Pod or refused to admit it, either of which may befall the next Pod too. */
export function rejection(pod: Pod): Explanation | undefined {
  const { phase, reason, message } = pod.status ?? {};
  if (!hasEnded(pod) || pod.metadata.deletionTimestamp) return undefined;
  const evicted = eviction(pod);
  if (evicted || phase !== "Failed" || containersOf(pod).some(({ containerID }) => containerID)) return evicted;
  return {
    reason: "PodRejected",
    message: `node ${pod.spec?.nodeName} rejected Pod ${pod.metadata.name}; change spec.pod: ${message ?? reason}`,
  };
}

export const troubleOf = (pod: Pod, now: number) =>
  unschedulable(pod) ?? cannotStart(pod) ?? dnsTimedOut(pod) ?? crashed(pod, now) ?? otherContainerFails(pod);

/**
 * Whether etcd keeps exiting with an error (code 1) or a panic (code 2) as soon as it starts, as it does on damaged
 * data.
 */
export function crashesAtStart(pod: Pod): boolean {
  const { restartCount = 0, state, lastState } = etcdContainer(pod) ?? {};
  const ends = [state?.terminated, lastState?.terminated].filter((end) => end !== undefined);
  const atOnce = ends.every(
    ({ exitCode, startedAt = "", finishedAt = "" }) =>
      [1, 2].includes(exitCode) && Date.parse(finishedAt) - Date.parse(startedAt) < 15_000,
  );
  return restartCount >= 2 && atOnce && (ends.length === 2 || state?.waiting?.reason === "CrashLoopBackOff");
}

export const isRunning = (pod: Pod) => Boolean(etcdContainer(pod)?.state?.running && pod.status?.podIP);

/** The image and version that the container still runs, if the Pod's image was changed after the container started. */
export function superseded(pod: Pod): { image?: string; version?: string } | undefined {
  const [container, image, version] = annotationOf(pod, "restartedFrom")?.split(" ") ?? [];
  return container && container === etcdContainer(pod)?.containerID ? { image, version } : undefined;
}

/** The control plane can also mark a Pod as failed, but only the kubelet reports that a container has terminated. */
export const kubeletReportsStopped = (pod: Pod) => hasEnded(pod) && etcdContainer(pod)?.state?.terminated !== undefined;

/** Only a seed that restores a snapshot ahead of a switchover has this step. It is the last. */
export const catchUpStep = "etcd-catch-up";

export type SeedStep = "receive" | "restore" | "install" | typeof catchUpStep;

const lastStepOf = ({ spec }: Pod) =>
  spec?.initContainers?.some(({ name }) => name === catchUpStep) ? catchUpStep : "install";

export const restoreStepOf = (pod: Pod) => pod.spec?.initContainers?.find(({ name }) => name === "restore");

export const stateOfStep = (seed: Pod | undefined, step: SeedStep) =>
  seed?.status?.initContainerStatuses?.find(({ name }) => name === step)?.state;

export const isAt = (seed: Pod | undefined, step: SeedStep) => Boolean(stateOfStep(seed, step)?.running);

export const hasFinished = (seed: Pod | undefined, step: SeedStep) =>
  stateOfStep(seed, step)?.terminated?.exitCode === 0;

/** The kubelet starts a seed's etcd as soon as the last init container has ended, and reports that up to a second later. */
export const isRestored = (seed: Pod) =>
  isRunning(seed) || (Boolean(seed.status?.podIP) && hasFinished(seed, lastStepOf(seed)));

/** etcd exits cleanly when its node shuts down, so an ended Pod may also count as succeeded. */
export const hasEnded = ({ status }: Pod) => status?.phase === "Failed" || status?.phase === "Succeeded";

/** Finds the etcd container by name, because a sidecar may have been injected before it. */
export const etcdSpecOf = (pod: Pod | undefined) => pod?.spec?.containers.find(({ name }) => name === "etcd");

export const issuesJwtTokens = (pod: Pod | undefined) => isJwt(tokenVariableIn(etcdSpecOf(pod)?.env));
