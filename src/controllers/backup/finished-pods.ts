/** Deletes volume servers and backup readers that have exited. A PVC cannot be deleted while any Pod names it. */
import { type Controller, type Operator, pods } from "../../framework/index.ts";
import { helperContainer, helperLabel } from "../../resources/helper-pods/operator-command.ts";
import { hasExited } from "../../resources/helper-pods/wait.ts";
import { leaseName, type Scope, watchedNamespaces } from "../../resources/scope.ts";

/** Whoever waits for a Pod that fails at once needs a moment to read why. */
const keptFor = 60_000;

export function finishedPodController(operator: Operator, scope: Scope): Controller {
  const labelSelector = `${helperLabel} in (volume-server,backup-reader)`;
  const cache = operator.cache(pods, { ...watchedNamespaces(scope), labelSelector });
  return operator.controller({
    name: "finished-pods",
    lease: leaseName(scope, "etcd-backup-operator"),
    cache,
    async reconcile(ref, signal) {
      const pod = cache.get(ref);
      if (!pod || !hasExited(pod, helperContainer) || pod.metadata.deletionTimestamp) return undefined;
      const after = Date.parse(pod.metadata.creationTimestamp ?? "") + keptFor - Date.now();
      if (after > 0) return { after };
      await operator.client.withSignal(signal).delete(pods, pod);
      return undefined;
    },
  });
}
