/** The clusters that this process manages, with the figures of each one's last pass, for its metrics. */
import { Counter, exponentialBuckets, Gauge, Histogram, type Registry } from "prom-client";
import { type ClusterStatus, readClusterStatus } from "../../../api/cluster-status.ts";
import { keyOf, type ObjectRef, type Operator } from "../../../framework/index.ts";
import { type EtcdCluster, specOf } from "../../../resources/kinds.ts";
import type { Pass } from "../model/state.ts";
import { type GaugeValue, registerClusterMetrics, valuesOfPass, valuesOfStatus } from "./cluster-metrics.ts";

export function controllerMetrics(registry: Registry) {
  const registers = [registry];
  const count = (name: string, help: string) =>
    new Counter({ name: `etcd_operator_controller_${name}`, help, registers });
  return {
    clusters: new Gauge({ name: "etcd_operator_controller_clusters", help: "Clusters that are managed.", registers }),
    created: count("clusters_created", "Clusters taken under management."),
    deleted: count("clusters_deleted", "Clusters that have left management."),
    modified: count("clusters_modified", "Changes to clusters' specs."),
    failed: count("clusters_failed", "Times that a cluster's spec was found invalid."),
    duration: new Histogram({
      name: "etcd_operator_cluster_reconcile_duration",
      help: "Seconds that a pass over a cluster took.",
      labelNames: ["ClusterName"],
      buckets: exponentialBuckets(0.1, 2, 10),
      registers,
    }),
    reconcileFailed: new Counter({
      name: "etcd_operator_cluster_reconcile_failed",
      help: "Passes that ended in an error, by the API server's reason.",
      labelNames: ["Reason"],
      registers,
    }),
  };
}

interface Managed extends ObjectRef {
  uid?: string;
  generation?: number;
  term: AbortSignal;
  /** Kept apart from `values`, because a reconcile that fails writes a status but returns no result. */
  status: ClusterStatus;
  values: GaugeValue[];
}

export function managedClusters(operator: Operator) {
  const metrics = controllerMetrics(operator.registry);
  const managed = new Map<string, Managed>();

  registerClusterMetrics(operator.registry, () =>
    [...managed.values()].map((each) => ({ ...each, values: [...valuesOfStatus(each.status), ...each.values] })),
  );

  function drop(ref: ObjectRef) {
    managed.delete(keyOf(ref));
    metrics.clusters.set(managed.size);
    if (!managed.values().some(({ name }) => name === ref.name)) metrics.duration.remove({ ClusterName: ref.name });
  }

  function release(ref: ObjectRef) {
    if (!managed.has(keyOf(ref))) return;
    metrics.deleted.inc();
    drop(ref);
  }

  return {
    metrics,
    release,

    manage(cluster: EtcdCluster, term: AbortSignal): "new" | "known" {
      if (term.aborted) return "known";
      const { name, namespace, uid, generation } = cluster.metadata;
      const key = keyOf(cluster.metadata);
      if (managed.get(key)?.uid !== uid) release(cluster.metadata);
      const before = managed.get(key);
      // A replica that has lost the cluster drops its figures, because they would contradict the new one's.
      if (before?.term !== term)
        term.addEventListener("abort", () => managed.get(key)?.term === term && drop({ name, namespace }));
      const { conditions } = readClusterStatus(cluster.status);
      managed.set(key, {
        name,
        namespace,
        uid,
        generation,
        term,
        status: { conditions },
        values: before?.values ?? [],
      });
      if (before && before.generation === generation) return "known";
      (before ? metrics.modified : metrics.created).inc();
      metrics.clusters.set(managed.size);
      if (!specOf(cluster).ok) metrics.failed.inc();
      return before ? "known" : "new";
    },

    /** Keeps a pass's figures for the next scrape. */
    passed({ metadata: { name, namespace } }: EtcdCluster, { status, state }: Pass) {
      const entry = managed.get(keyOf({ name, namespace }));
      if (!entry || !status) return;
      Object.assign(entry, { status, values: valuesOfPass(state, Date.now()) });
    },
  };
}
