apiVersion: v2
name: etcd-cluster
description: An etcd cluster with its backup and its users, for etcd-operator to run
type: application
version: 1.1.0
appVersion: 1.1.0
kubeVersion: ">=1.30.0-0"
