/** Deletes volume servers and backup readers that have exited. A PVC cannot be deleted while any Pod names it. */
import { type Controller, type Operator, type Pod, pods } from "../../framework/index.ts";
import { helperContainer, helperLabel } from "../../resources/helper-pods/operator-command.ts";
import { hasExited } from "../../resources/helper-pods/wait.ts";
import { backups } from "../../resources/kinds.ts";
import { type Scope, watchedNamespaces } from "../../resources/scope.ts";
import { inOneReplica, sharesOf } from "../shared/replicas.ts";

/** Whoever waits for a Pod that fails at once needs a moment to read why. */
const keptFor = 60_000;

export function finishedPodController(operator: Operator, scope: Scope): Controller {
  const labelSelector = `${helperLabel} in (volume-server,backup-reader)`;
  const cache = operator.cache(pods, { ...watchedNamespaces(scope), labelSelector });
  async function deleteIfFinished(pod: Pod, signal: AbortSignal) {
    if (!hasExited(pod, helperContainer) || pod.metadata.deletionTimestamp) return undefined;
    const after = Date.parse(pod.metadata.creationTimestamp ?? "") + keptFor - Date.now();
    if (after > 0) return { after };
    await operator.client.withSignal(signal).delete(pods, pod);
    return undefined;
  }
  const shares = sharesOf(operator, scope, backups);
  return operator.controller({
    name: "finished-pods",
    cache,
    ...inOneReplica(shares, cache, (pod) => pod.metadata, deleteIfFinished),
  });
}
