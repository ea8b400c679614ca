/** Remembers which members were reported as stopped before their Pods were removed. */
import { type Cache, keyOf, type Pod } from "../../../framework/index.ts";
import { kubeletReportsStopped } from "../../../resources/cluster/pod-status.ts";
import type { ObjectRef } from "../../../runtime/kube/objects.ts";

/** Kubernetes sets this on the Pods of a deleted Node. It tells an operator that may not read Nodes the same. */
const hasLostItsNode = ({ status }: Pod) =>
  status?.conditions?.some(({ type, reason }) => type === "DisruptionTarget" && reason === "DeletionByPodGC");

/** The result only saves time: after an operator restart, a witness Pod can prove the same. */
export function stoppedPodTracker(members: Cache<Pod>, helpers: Cache<Pod>) {
  const stopped = new Set<string>();
  const kept = 1000;
  function remember(ref: ObjectRef) {
    stopped.add(keyOf(ref));
    if (stopped.size > kept) stopped.delete(stopped.values().next().value ?? "");
  }
  members.onChange((now, before) => {
    const pod = now ?? before;
    if (!pod) return;
    stopped.delete(keyOf(pod.metadata));
    if (kubeletReportsStopped(pod) || hasLostItsNode(pod)) remember(pod.metadata);
  });
  helpers.onChange((pod) => {
    const member = /^(.*)-witness$/.exec(pod?.metadata.name ?? "")?.[1];
    if (pod && member && hasLostItsNode(pod)) remember({ namespace: pod.metadata.namespace, name: member });
  });
  return (namespace: string, name: string) => stopped.has(keyOf({ namespace, name }));
}
