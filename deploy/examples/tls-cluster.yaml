# Uses TLS between members and for clients, with certificates from three Secrets that you provide.
# docs/tls.md says what each must hold. To have the operator issue them instead, use "auto: {}" in place of "static".
apiVersion: etcd.database.coreos.com/v1beta2
kind: EtcdCluster
metadata:
  name: secure
spec:
  size: 3
  TLS:
    static:
      member:
        peerSecret: secure-peer
        serverSecret: secure-server
      operatorSecret: secure-operator
