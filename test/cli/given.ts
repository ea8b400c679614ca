// Clusters and backups as the plugin reads them.
import { readBackup } from "../../src/cli/plugin/shared/backups.ts";
import { readCluster } from "../../src/cli/plugin/shared/clusters.ts";
import { ago, durable } from "../cluster/given.ts";

export const roster = (...nodes: string[]) => nodes.map((node, i) => ({ name: `db-${i}`, role: "voter", node }));

export const aCluster = (spec = {}, status = {}, annotations = {}) =>
  readCluster({
    metadata: { name: "db", namespace: "ns", generation: 1, annotations },
    spec: { size: 3, pod: durable, ...spec },
    status: { observedGeneration: 1, roster: roster("n1", "n2", "n3"), ...status },
  });

export function aBackup(name: string, spec = {}, status = {}, operators = { seen: "nowhere", running: [] }) {
  const stored = { path: `bucket/${name}_v7_2029-12-31-23:00:00`, size: 1, sha256: "", duration: "1s", lineage: "c1" };
  return readBackup(
    {
      metadata: { name, namespace: "ns" },
      spec: {
        etcdCluster: { name: "db" },
        storageType: "S3",
        s3: { path: `bucket/${name}`, awsSecret: "aws" },
        ...spec,
      },
      status: { succeeded: true, lastSuccessDate: ago(3600), etcdRevision: 7, lastBackup: stored, ...status },
    },
    operators,
  )[0];
}
