# The name of the EtcdCluster and of the EtcdBackup. Default: <release>-etcd.
name: ""

# These go on every object. A cluster-wide operator needs the annotation etcd.database.coreos.com/scope: clusterwide.
labels: {}
annotations: {}

# The EtcdCluster's spec.
cluster:
  size: 3
  # Uninstalling the release leaves the data, and installing it again resumes from there.
  retainClaims: true
  TLS:
    # This is left out if you set TLS.enabled: false, or TLS.static.operatorSecret.
    auto: {}
  auth:
    enabled: true
  networkPolicy:
    enabled: true
  service:
    perMember: true
  pod:
    resources:
      requests: { cpu: 200m, memory: 512Mi }
    # This is left out if you set pod.emptyDir.
    persistentVolumeClaimSpec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: { storage: 8Gi }

# The EtcdBackup's spec, without etcdCluster. There is no backup until you name a store.
backup:
  backupPolicy:
    # This is left out if you set backupIntervalInSecond.
    schedule: "0 */6 * * *"
    maxBackups: 28

# The EtcdUsers' specs, without etcdCluster. The key "app" gives the EtcdUser and the Secret <name>-app.
users: {}
