/** What handlers need from their operator. */
import type { Occurrence } from "../../runtime/events.ts";
import type { KubeClient } from "../../runtime/kube/client.ts";
import type { KubeObject } from "../../runtime/kube/objects.ts";
import type { Leadership } from "../../runtime/leadership.ts";
import type { Metrics } from "../../runtime/metrics.ts";
import type { Connection } from "../../runtime/watch.ts";
import type { Level } from "./contexts.ts";

export interface HandlerSettings {
  /** Handlers see every namespace, rather than the operator's own. */
  clusterWide?: boolean;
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
