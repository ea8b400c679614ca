# Takes a snapshot every night, and keeps the last 14. Every EtcdBackup needs a path of its own.
# The Secret "aws" holds the AWS files "credentials" and "config".
apiVersion: etcd.database.coreos.com/v1beta2
kind: EtcdBackup
metadata:
  name: nightly
spec:
  etcdCluster:
    name: example
  storageType: S3
  s3:
    path: my-bucket/examples/nightly
    awsSecret: aws
  backupPolicy:
    schedule: "0 3 * * *"
    maxBackups: 14
