# Each member has its own PersistentVolumeClaim (PVC) and node, so the data survives the loss of every Pod.
# With retainClaims, the PVCs also stay if the EtcdCluster is deleted.
apiVersion: etcd.database.coreos.com/v1beta2
kind: EtcdCluster
metadata:
  name: durable
spec:
  size: 3
  version: 3.6.14
  retainClaims: true
  pod:
    antiAffinity: true
    resources:
      requests: { cpu: 200m, memory: 512Mi }
    persistentVolumeClaimSpec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: { storage: 8Gi }
