// Adds a team's own policies to the etcd operator: it labels failing backups, and requires PVCs. Run it with:
//   etcd-operator run examples/etcd-policy.ts --webhook-url https://ADDRESS_OF_THIS_MACHINE:9443
import { AdmissionError, type Operator } from "etcd-operator/framework";
import { z } from "zod";

const group = "etcd.database.coreos.com";
const Backup = z.object({ status: z.object({ Reason: z.string().optional() }).optional() });
const Cluster = z.object({
  spec: z.object({ pod: z.object({ persistentVolumeClaimSpec: z.object({}).optional() }).optional() }),
});

export default (operator: Operator) => {
  // A backup has a `status.Reason` while it is failing. List those with `kubectl get etcdbackups -l
  // example.com/failing`.
  const backups = operator.on({ group, kind: "EtcdBackup" }, Backup);
  backups.field({ id: "flag-failure", field: "status.Reason" }, ({ new: reason, patch, record }) => {
    patch({ metadata: { labels: { "example.com/failing": reason ? "true" : null } } });
    if (reason) record({ type: "Warning", reason: "BackupNeedsAttention", message: reason });
  });

  // Only creation is checked, so that clusters which are older than this rule can still be edited.
  const clusters = operator.on({ group, kind: "EtcdCluster" }, Cluster);
  clusters.validate({ id: "require-claims", operations: ["CREATE"] }, ({ body }) => {
    if (body.spec.pod?.persistentVolumeClaimSpec) return;
    throw new AdmissionError("clusters here must keep their data on PVCs: set spec.pod.persistentVolumeClaimSpec");
  });
};
