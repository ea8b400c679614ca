/** Reads a rehearsal's progress or result from the status of its Pod. */
import { z } from "zod";
import type { Pod } from "../../framework/index.ts";
import { hasEnded, isAt, causeInOutput, troubleOf } from "../../resources/cluster/pod-status.ts";

const findings = z.object({ revision: z.int(), keys: z.int().optional() });
export type Findings = z.infer<typeof findings>;

export type PodOutcome =
  | { kind: "passed"; findings: Findings }
  | { kind: "failed"; reason: string }
  | { kind: "receiving"; host: string }
  | { kind: "waiting"; for: string };

const failed = (reason: string): PodOutcome => ({ kind: "failed", reason });

export function outcomeOfPod(pod: Pod, now: number): PodOutcome {
  const { initContainerStatuses = [], containerStatuses = [], podIP, message, phase } = pod.status ?? {};
  const containers = [...initContainerStatuses, ...containerStatuses];
  for (const { name, image, state: { terminated: end, waiting } = {} } of containers) {
    if (name === "check" && end?.exitCode === 0) {
      return { kind: "passed", findings: findings.parse(JSON.parse(end.message ?? "{}")) };
    }
    if (end && (end.exitCode !== 0 || name === "etcd")) {
      const cause = end.reason === "OOMKilled" ? "out of memory; raise the cluster's spec.pod.resources" : undefined;
      return failed(`its ${name} step failed: ${cause ?? message ?? causeInOutput(end.message ?? "")}`);
    }
    if (["ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"].includes(waiting?.reason ?? "")) {
      return failed(`its Pod cannot pull ${image}; check verify.image and the cluster's pod.imagePullSecrets`);
    }
  }
  if (hasEnded(pod)) return failed(`its Pod ended: ${message ?? phase}`);
  if (isAt(pod, "receive") && podIP) return { kind: "receiving", host: podIP };
  const running = containers.find(({ state }) => state?.running);
  return { kind: "waiting", for: troubleOf(pod, now)?.message ?? (running ? `its ${running.name} step` : "its Pod") };
}
