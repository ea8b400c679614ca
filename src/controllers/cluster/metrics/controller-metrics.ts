/** The CoreOS operator's metrics, under their old names. */
import { Counter, exponentialBuckets, Gauge, Histogram, type Registry } from "prom-client";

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
