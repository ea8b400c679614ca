# Gives an application the keys under /orders/. The Secret "orders" gets the endpoints, the CA and a certificate.
# The cluster needs spec.auth and spec.TLS.auto.
apiVersion: etcd.database.coreos.com/v1beta2
kind: EtcdUser
metadata:
  name: orders
spec:
  etcdCluster:
    name: example
  permissions:
    - { prefix: /orders/, access: readwrite }
