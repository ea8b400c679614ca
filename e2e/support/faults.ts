// Faults that can be injected only in the lab. Each is undone when its test ends, unless the test has undone it.
import type { Json } from "../lab/api.ts";
import * as controlPlane from "../lab/control-plane.ts";
import { eventually } from "../lab/eventually.ts";
import { readPlan } from "../lab/layout.ts";
import * as network from "../lab/network.ts";
import * as nodes from "../lab/nodes.ts";
import type { Command } from "../lab/programs.ts";
import { conditionOf, Objects } from "./objects.ts";
import { defer } from "./scope.ts";
import { theLab } from "./target.ts";

function container(pod: Json): string {
  const id = pod.status.containerStatuses?.[0]?.containerID;
  if (!id) throw new Error(`Pod ${pod.metadata.name} has no running container`);
  return id.replace("containerd://", "");
}

/** Signals the main process of a Pod's first container: etcd's, or the operator's. */
export async function killProcess(pod: Json, signal = "SIGKILL"): Promise<void> {
  const kill = ["--namespace=k8s.io", "tasks", "kill", `--signal=${signal}`, container(pod)];
  await nodes.onNode(theLab(), pod.spec.nodeName, ["ctr", ...kill]);
}

const pidFileOf = (pod: Json) => `/run/containerd/io.containerd.runtime.v2.task/k8s.io/${container(pod)}/init.pid`;

/** Runs a shell loop on the Pod's node, with the ID of its main process as $0, until the result is called. */
async function tamperWith(pod: Json, loop: string): Promise<() => Promise<unknown>> {
  const [lab, node] = [theLab(), pod.spec.nodeName];
  const pid = await nodes.onNode(lab, node, ["cat", pidFileOf(pod)]);
  const flag = `/run/tampering-${pid}`;
  await nodes.onNode(lab, node, ["touch", flag]);
  const running = nodes.onNode(lab, node, ["sh", "-c", loop, pid, flag]).catch(() => undefined);
  const end = () => Promise.all([nodes.onNode(lab, node, ["rm", "-f", flag]), running]);
  defer(end);
  return end;
}

/** Lets the process run for 100 ms in every 500, until it exits. */
export const starveProcess = (pod: Json) =>
  tamperWith(pod, 'while [ -e "$1" ] && kill -STOP "$0"; do sleep 0.4; kill -CONT "$0"; sleep 0.1; done');

/** Makes each sync of the process take 200 ms longer, until it exits. This needs strace. */
export const slowDownDisk = (pod: Json) =>
  tamperWith(
    pod,
    'strace -f -qq -o /dev/null -e trace=fdatasync -e inject=fdatasync:delay_enter=200ms -p "$0" & while [ -e "$1" ]; do sleep 0.5; done; kill $!',
  );

/** Uses the Pod sandbox's network namespace, whose path stays valid when the container restarts and its PID changes. */
async function networkOf(pod: Json) {
  const [lab, node] = [theLab(), pod.spec.nodeName];
  const pid = await nodes.onNode(lab, node, ["cat", pidFileOf(pod)]);
  const sandbox = `/run/netns/${(await nodes.onNode(lab, node, ["ip", "netns", "identify", pid])).trim()}`;
  return (command: Command, input?: string) =>
    nodes.onNode(lab, node, ["nsenter", `--net=${sandbox}`, ...command], { input });
}

/** Delays each packet that leaves a Pod by about 200 ms, and drops none. Resolves to a function that ends this. */
export async function slowDownNetwork(pod: Json): Promise<() => Promise<unknown>> {
  const inPod = await networkOf(pod);
  // The kernel may lack netem, so the packets wait in a queue that another sender keeps filled.
  await inPod(["tc", "qdisc", "add", "dev", "eth0", "root", "tbf", "rate", "8mbit", "burst", "4kb", "limit", "10mb"]);
  const flag = `/run/congesting-${pod.metadata.uid}`;
  await inPod(["touch", flag]);
  const running = inPod([process.execPath, `${import.meta.dirname}/congest.ts`, pod.status.hostIP, flag]);
  const end = () => Promise.all([nodes.onNode(theLab(), pod.spec.nodeName, ["rm", "-f", flag]), running]);
  defer(end);
  return end;
}

/** Silently drops a Pod's traffic: all of it, or that of some TCP ports. Resolves to a function that ends this. */
export async function isolatePod(pod: Json, { ports }: { ports?: number[] } = {}): Promise<() => Promise<void>> {
  const inPod = await networkOf(pod);
  const nft = (input: string) => inPod(["nft", "-f", "-"], input);
  const drop = ports ? `tcp dport { ${ports.join()} } drop; tcp sport { ${ports.join()} } drop;` : "drop;";
  await nft(`table inet isolation {
    chain arriving { type filter hook input priority 0; iifname "lo" accept; ${drop} }
    chain leaving { type filter hook output priority 0; oifname "lo" accept; ${drop} }
  }\n`);
  // Failure is ignored, because the Pod and its rules may have been deleted already.
  const end = () =>
    nft("delete table inet isolation\n").then(
      () => undefined,
      () => undefined,
    );
  defer(end);
  return end;
}

/** The host folder of a bound PVC. A member's data is in its subfolder `data`. */
export function claimFolder(claim: Json): string {
  if (!claim.spec.volumeName) throw new Error(`PVC ${claim.metadata.name} is not bound`);
  return theLab().file("volumes", claim.spec.volumeName);
}

// The faults below disturb every namespace, so use them only in *.alone.test.ts files.

export function nodeNames(): string[] {
  return readPlan(theLab()).nodes;
}

export async function killNode(name: string): Promise<void> {
  defer(() => startNode(name));
  await nodes.killNode(theLab(), name);
}

export async function startNode(name: string): Promise<void> {
  await nodes.startNode(theLab(), name);
  await nodeIs(name, "Ready");
}

export async function partitionNode(name: string): Promise<void> {
  defer(() => rejoinNode(name));
  await network.partitionNode(theLab(), name);
}

export async function rejoinNode(name: string): Promise<void> {
  await network.rejoinNode(theLab(), name);
  await nodeIs(name, "Ready");
}

/** The node becomes NotReady after about 20 s. */
export async function nodeIs(name: string, state: "Ready" | "NotReady"): Promise<void> {
  await eventually(async () => {
    const node = await new Objects("default").get("nodes", name);
    const tainted = node.spec.taints?.some(({ key }: Json) => /\/(unreachable|not-ready)$/.test(key));
    const ready = conditionOf(node, "Ready").status === "True";
    return state === "Ready" ? ready && !tainted : !ready;
  });
}

export async function stopApiServer(): Promise<void> {
  defer(startApiServer);
  await controlPlane.stopApiServer(theLab());
}

export function startApiServer(): Promise<void> {
  return controlPlane.startApiServer(theLab());
}
