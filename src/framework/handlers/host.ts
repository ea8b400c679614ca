/** What handlers need from their operator. */
import type { Occurrence } from "../../runtime/events.ts";
import type { KubeClient } from "../../runtime/kube/client.ts";
import type { NamespacePatterns } from "../../runtime/kube/namespaces.ts";
import { keyOf, type KubeObject } from "../../runtime/kube/objects.ts";
import type { Leadership } from "../../runtime/leadership.ts";
import type { Metrics } from "../../runtime/metrics.ts";
import type { Connection } from "../../runtime/watch.ts";
import type { Level, ObjectLog } from "./contexts.ts";
import type { Fields } from "./json.ts";

export interface HandlerSettings {
  /** Handlers see every namespace, rather than the operator's own. */
  clusterWide?: boolean;
  /** Handlers see these namespaces instead: names, globs such as `team-*`, and exclusions such as `!team-test`. */
  namespaces?: NamespacePatterns;
  /** The Lease under which handlers run, so that one replica works at a time. Webhooks and indexes run in all. */
  lease?: string;
  /** How many objects of a resource are handled at once; 32 by default. */
  workers?: number;
  /** The level from which a handler's log lines become Events too; `info` by default. */
  eventLevel?: Level | "off";
}

export interface Host extends Connection, HandlerSettings {
  name: string;
  namespace: string;
  client: KubeClient;
  metrics: Metrics;
  leadership: Leadership;
  record: (object: KubeObject, occurrence: Occurrence) => void;
}

/** The namespaces whose objects handlers see. */
export const handledNamespaces = ({ namespace, namespaces, clusterWide }: Host) =>
  clusterWide || namespaces ? { namespaces } : { namespace };

const levels: Level[] = ["debug", "info", "warn", "error"];

/** A log for one object, whose lines can become its Events too. */
export function objectLog(host: Host, object: KubeObject, eventLevel = host.eventLevel ?? "info"): ObjectLog {
  const line = (level: Level) => (message: string, fields?: Fields) => {
    host.log[level]({ kind: object.kind, object: keyOf(object.metadata), ...fields }, "%s", message);
    if (eventLevel === "off" || levels.indexOf(level) < levels.indexOf(eventLevel)) return;
    const type = level === "warn" || level === "error" ? "Warning" : "Normal";
    host.record(object, { type, reason: "Logging", message: String(message) });
  };
  return { debug: line("debug"), info: line("info"), warn: line("warn"), error: line("error") };
}
