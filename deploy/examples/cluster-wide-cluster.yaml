# This cluster can be in any namespace. It needs an operator that was installed with clusterWide=true.
apiVersion: etcd.database.coreos.com/v1beta2
kind: EtcdCluster
metadata:
  name: anywhere
  annotations:
    etcd.database.coreos.com/scope: clusterwide
spec:
  size: 3
