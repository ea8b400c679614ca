// Shows where an operation's time goes, by merging the operator's log with the changes in Pod status.
import { follow, type Json } from "../lab/api.ts";
import type { Namespace } from "../support/namespace.ts";
import { isReady } from "../support/objects.ts";
import { api } from "../support/target.ts";

function describeProgress(pod: Json, type: string): string {
  const { metadata, spec, status } = pod;
  if (type === "DELETED") return "is gone";
  if (metadata.deletionTimestamp) return "is being deleted";
  if (isReady(pod)) return "is Ready";
  const [etcd] = status.containerStatuses ?? [];
  if (etcd?.state.running) return `runs etcd${etcd.restartCount > 0 ? " again" : ""}${etcd.ready ? ", probed" : ""}`;
  if (status.initContainerStatuses?.every(({ state }: Json) => state.terminated)) return "has no container running";
  if (status.podIP) return "has an address";
  return spec.nodeName ? "is scheduled" : "exists";
}

/** Resolves to a function that returns the trace between two times. */
export async function startTrace(ns: Namespace): Promise<(from: number, to: number) => Promise<string>> {
  const podChanges: [time: number, text: string][] = [];
  const lastProgress = new Map<string, string>();
  void follow(api, await ns.path("pods"), (pod, type) => {
    const progress = describeProgress(pod, type);
    if (lastProgress.get(pod.metadata.uid) !== progress)
      podChanges.push([Date.now(), `Pod       ${pod.metadata.name} ${progress}`]);
    lastProgress.set(pod.metadata.uid, progress);
  });
  return async (from, to) => {
    const entries = (await ns.operatorLog())
      .split("\n")
      .flatMap((line) => (line.startsWith("{") ? JSON.parse(line) : []));
    const steps = entries.map(({ time, msg }): (typeof podChanges)[number] => [Date.parse(time), `operator  ${msg}`]);
    return [...podChanges, ...steps]
      .filter(([time]) => time >= from && time <= to)
      .toSorted(([a], [b]) => a - b)
      .map(([time, text]) => `${((time - from) / 1000).toFixed(2).padStart(6)}  ${text}`)
      .join("\n");
  };
}
