/** Reads the slow requests from the members' logs, and finds the Pods that sent them. */
import { isIP } from "node:net";
import { type Pod, pods } from "../../../framework/index.ts";
import { hasEnded } from "../../../resources/cluster/pod-status.ts";
import { pathOf } from "../../../runtime/kube/resources.ts";
import { inBatches } from "../../../snapshots/catalog/catalog.ts";
import { unlessForbidden } from "../shared/clusters.ts";
import type { Session } from "../shared/session.ts";
import { type LoggedRequest, requestIn } from "./log-lines.ts";
import { isNotable, type SlowRequests, summarize, withoutRepeats } from "./slow-requests.ts";

export const mostLines = 20_000;
const mostEntries = 10;

/** `period` is how far back to read, in milliseconds. */
export async function slowRequestsOf({ server }: Session, { metadata }: Pod, period: number) {
  const requests: LoggedRequest[] = [];
  let lines = 0;
  const query = { container: "etcd", sinceSeconds: Math.ceil(period / 1000), tailLines: mostLines };
  await server.lines({ path: pathOf(pods, metadata, "log"), query }, (line) => {
    lines++;
    const request = requestIn(line);
    if (request && isNotable(request)) requests.push(request);
  });
  return { requests: withoutRepeats(requests), isCutShort: lines >= mostLines };
}

/** Addresses are used again, and all Pods on a node's network share one, so only a sure match counts. */
export function senderAmong(candidates: Pod[], lastTime: number): string | undefined {
  const hadAddress = (pod: Pod) => !hasEnded(pod) && Date.parse(pod.status?.startTime ?? "") <= lastTime;
  const [pod, other] = candidates.filter(hadAddress);
  return pod && !other && !pod.spec?.hostNetwork ? `${pod.metadata.namespace}/${pod.metadata.name}` : undefined;
}

/** The most costly entries. It looks for their senders in all namespaces, or else in the cluster's own. */
export async function withSenders({ client }: Session, namespace: string, requests: LoggedRequest[]) {
  const entries = summarize(requests).slice(0, mostEntries);
  return inBatches(entries, async (entry): Promise<SlowRequests> => {
    if (!isIP(entry.address ?? "")) return entry;
    const fieldSelector = `status.podIP=${entry.address}`;
    const found = await unlessForbidden(client.list(pods, { fieldSelector }));
    const candidates = found ?? (await client.list(pods, { namespace, fieldSelector }));
    return { ...entry, pod: senderAmong(candidates, entry.lastTime) };
  });
}
