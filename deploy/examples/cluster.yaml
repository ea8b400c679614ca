# Three members without PersistentVolumeClaims, so the data lasts only as long as their Pods.
# Clients connect to http://example-client:2379. For data that matters, see durable-cluster.yaml.
apiVersion: etcd.database.coreos.com/v1beta2
kind: EtcdCluster
metadata:
  name: example
spec:
  size: 3
