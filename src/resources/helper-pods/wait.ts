/** Waits for a helper Pod, and says why if it does not run. */
import { type KubeClient, type Pod, pods } from "../../framework/index.ts";
import { poll, type Polling } from "../../runtime/time.ts";
import { hasEnded } from "../cluster/pod-status.ts";

const stateOf = ({ status }: Pod, container: string) =>
  status?.containerStatuses?.find(({ name }) => name === container)?.state;

/** An injected sidecar can keep a Pod running after its own container has exited. */
export const hasExited = (pod: Pod, container: string) => Boolean(stateOf(pod, container)?.terminated) || hasEnded(pod);

function whyNotRunning(pod: Pod, container: string): string {
  const { waiting, terminated } = stateOf(pod, container) ?? {};
  const unscheduled = pod.status?.conditions?.find(({ type, status }) => type === "PodScheduled" && status === "False");
  const { reason = "Pending", message = "see its Events" } =
    (pod.status?.reason ? pod.status : undefined) ?? terminated ?? waiting ?? unscheduled ?? {};
  return `Pod ${pod.metadata.name} is not running (${reason}: ${message.trim().slice(0, 300)})`;
}

interface PodWait<T> extends Partial<Polling> {
  container: string;
  /** Returns the result of the wait, or undefined to go on waiting. */
  until: (pod: Pod) => Promise<T | undefined> | T | undefined;
}

/** Throws, with the cause, if the Pod is deleted, its container exits or the time runs out first. */
export function waitForPod<T>(
  client: KubeClient,
  { namespace, name }: Pod["metadata"],
  { container, until, every = 200, ...limits }: PodWait<T>,
): Promise<T> {
  async function check(isLate: boolean) {
    // The plugin's users need not be allowed to get Pods.
    const [pod] = await client.list(pods, { namespace, fieldSelector: `metadata.name=${name}` });
    if (!pod || pod.metadata.deletionTimestamp) throw new Error(`Pod ${name} was deleted`);
    const result = await until(pod);
    if (result === undefined && (isLate || hasExited(pod, container))) throw new Error(whyNotRunning(pod, container));
    return result;
  }
  return poll(check, { every, ...limits });
}

/** For `until`: the Pod's address, once the container runs. */
export const addressOnceRunning = (container: string) => (pod: Pod) =>
  stateOf(pod, container)?.running && !hasExited(pod, container) ? pod.status?.podIP : undefined;
