# Replaces all data of the cluster "example" with the newest snapshot of the EtcdBackup "nightly".
# Every write since that snapshot is lost.
apiVersion: etcd.database.coreos.com/v1beta2
kind: EtcdRestore
metadata:
  name: back-to-last-night
spec:
  etcdCluster:
    name: example
  etcdBackup:
    name: nightly
