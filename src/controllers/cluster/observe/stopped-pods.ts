/** Remembers which Pods their kubelets reported as stopped before they were removed. */
import { type Cache, keyOf, type Pod } from "../../../framework/index.ts";
import { kubeletReportsStopped } from "../model/pod-status.ts";

/** The result only saves time: after an operator restart, a witness Pod can prove the same. */
export function stoppedPodTracker(cache: Cache<Pod>) {
  const stopped = new Set<string>();
  const kept = 1000;
  cache.onChange((now, before) => {
    const pod = now ?? before;
    if (!pod) return;
    stopped.delete(keyOf(pod.metadata));
    if (kubeletReportsStopped(pod)) stopped.add(keyOf(pod.metadata));
    if (stopped.size > kept) stopped.delete(stopped.values().next().value ?? "");
  });
  return (namespace: string, name: string) => stopped.has(keyOf({ namespace, name }));
}
