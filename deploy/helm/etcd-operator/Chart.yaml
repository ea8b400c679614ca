apiVersion: v2
name: etcd-operator
description: Runs, backs up and restores etcd clusters, with the CoreOS operator's API
type: application
version: 1.1.0
appVersion: 1.1.0
kubeVersion: ">=1.30.0-0"
