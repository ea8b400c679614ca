// Describes a namespace after a failure: its statuses, Pods, Events and operator log.
import type { Json } from "../lab/api.ts";
import type { Namespace } from "./namespace.ts";
import { isReady } from "./objects.ts";

const lastLines = (text: string, count: number) => text.trim().split("\n").slice(-count).join("\n");

async function statuses(namespace: Namespace): Promise<string[]> {
  const lists = await Promise.all(
    ["etcdclusters", "etcdbackups", "etcdrestores", "etcdusers"].map((plural) => namespace.list(plural)),
  );
  return lists.flat().map(({ kind, metadata, status }) => `${kind} ${metadata.name}: ${JSON.stringify(status)}`);
}

async function describePod(namespace: Namespace, pod: Json): Promise<string> {
  const { metadata, spec, status } = pod;
  const state = metadata.deletionTimestamp ? "Terminating" : status.phase;
  const summary = `${metadata.name} ${state} on ${spec.nodeName} at ${status.podIP}`;
  if (isReady(pod)) return `${summary}, Ready`;

  const containers = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
  const blocked = containers.find(({ ready }) => !ready);
  if (!blocked) return summary;
  const log = await namespace.logs(metadata.name, { container: blocked.name, tailLines: "6" }).catch(String);
  return `${summary}; ${blocked.name} is ${JSON.stringify(blocked.state)} after ${blocked.restartCount} restarts\n${log}`;
}

async function events(namespace: Namespace): Promise<string> {
  const lines = (await namespace.events())
    .filter(({ type, involvedObject }) => type === "Warning" || involvedObject.kind.startsWith("Etcd"))
    .map(
      (event) =>
        `${event.lastTimestamp ?? event.eventTime} ${event.involvedObject.name} ${event.reason}: ${event.message}`,
    );
  return lastLines(lines.sort().join("\n"), 30);
}

export async function dump(namespace: Namespace): Promise<string> {
  // The most useful part is printed last, because CI often shows only the end of a long log.
  const sections = {
    "operator log": async () => lastLines(await namespace.operatorLog(), 60),
    Events: () => events(namespace),
    Pods: async () =>
      (await Promise.all((await namespace.list("pods")).map((pod) => describePod(namespace, pod)))).join("\n"),
    status: async () => (await statuses(namespace)).join("\n"),
  };
  const texts = Object.entries(sections).map(
    async ([title, read]) => `--- ${namespace.name}: ${title}\n${await read().catch(String)}`,
  );
  return (await Promise.all(texts)).join("\n");
}
