# Prometheus rules. Each aggregates the operator's Pod away, so that a failover does not reset an alert.
groups:
  - name: etcd-clusters
    rules:
      - alert: EtcdClusterUnavailable
        expr: |-
          max by (namespace, name) (etcd_operator_cluster_available) == 0
          unless on (namespace, name) etcd_operator_cluster_members_desired == 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: Cluster {{ $labels.namespace }}/{{ $labels.name }} serves no clients.
          runbook_url: docs/troubleshooting.md#etcdclusterunavailable
      - alert: EtcdClusterMemberDown
        expr: |-
          max by (namespace, name) (etcd_operator_cluster_members - etcd_operator_cluster_members_healthy) > 0
          unless on (namespace, name) etcd_operator_cluster_members_desired == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Cluster {{ $labels.namespace }}/{{ $labels.name }} has {{ $value }} unhealthy members.
          runbook_url: docs/troubleshooting.md#etcdclustermemberdown
      - alert: EtcdClusterDegraded
        expr: max by (namespace, name) (etcd_operator_cluster_degraded) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Cluster {{ $labels.namespace }}/{{ $labels.name }} needs a person; its status says why.
          runbook_url: docs/troubleshooting.md#etcdclusterdegraded
      - alert: EtcdClusterNoSpace
        expr: max by (namespace, name) (etcd_operator_cluster_alarm{alarm="NOSPACE"}) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Cluster {{ $labels.namespace }}/{{ $labels.name }} is full and refuses writes.
          runbook_url: docs/troubleshooting.md#etcdclusternospace
      - alert: EtcdClusterNearQuota
        expr: |-
          max by (namespace, name) (etcd_operator_cluster_db_size_bytes / etcd_operator_cluster_db_quota_bytes) > 0.8
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Cluster {{ $labels.namespace }}/{{ $labels.name }} has used {{ $value | humanizePercentage }} of its quota.
          runbook_url: docs/troubleshooting.md#etcdclusternearquota
      - alert: EtcdClusterVolumeTooSmall
        expr: max by (namespace, name) (etcd_operator_cluster_volume_too_small) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The volumes of cluster {{ $labels.namespace }}/{{ $labels.name }} can fill before its quota is reached.
          runbook_url: docs/troubleshooting.md#etcdclustervolumetoosmall
      - alert: EtcdClusterLowMemory
        expr: max by (namespace, name) (etcd_operator_cluster_warning{condition="LowMemory"}) == 1
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: A member of cluster {{ $labels.namespace }}/{{ $labels.name }} is close to its memory limit.
          runbook_url: docs/troubleshooting.md#etcdclusterlowmemory
      - alert: EtcdClusterColocated
        expr: max by (namespace, name) (etcd_operator_cluster_warning{condition="Colocated"}) == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: One node or zone has a majority of the members of cluster {{ $labels.namespace }}/{{ $labels.name }}.
          runbook_url: docs/troubleshooting.md#etcdclustercolocated
      - alert: EtcdClusterCorruptAlarm
        expr: max by (namespace, name) (etcd_operator_cluster_alarm{alarm="CORRUPT"}) == 1
        labels: { severity: critical }
        annotations:
          summary: Cluster {{ $labels.namespace }}/{{ $labels.name }} has a CORRUPT alarm and refuses writes.
          runbook_url: docs/troubleshooting.md#etcdclustercorruptalarm
      - alert: EtcdMemberCorrupt
        expr: max by (namespace, name, member) (etcd_operator_cluster_member_corrupt) == 1
        labels: { severity: critical }
        annotations:
          summary: The data of {{ $labels.member }} in cluster {{ $labels.namespace }}/{{ $labels.name }} is in doubt.
          runbook_url: docs/troubleshooting.md#etcdmembercorrupt
      - alert: EtcdHashCheckFailing
        expr: max by (namespace, name) (etcd_operator_cluster_hash_check_failed) == 1
        for: 6h
        labels: { severity: warning }
        annotations:
          summary: The members of cluster {{ $labels.namespace }}/{{ $labels.name }} cannot be checked for corruption.
          runbook_url: docs/troubleshooting.md#etcdhashcheckfailing
      - alert: EtcdDefragmentationFailed
        expr: |-
          max by (namespace, name, member) (etcd_operator_cluster_defragmentation_failed) == 1
          and on (namespace, name, member) time() - etcd_operator_cluster_defragmentation_timestamp_seconds < 25 * 3600
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.member }} in cluster {{ $labels.namespace }}/{{ $labels.name }} could not be defragmented."
          runbook_url: docs/troubleshooting.md#etcddefragmentationfailed
      - alert: EtcdPrimarySiteSilent
        expr: |-
          time() - max by (namespace, name) (etcd_operator_cluster_site_primary_heard_timestamp_seconds) > 120
          and on (namespace, name) etcd_operator_cluster_site_promotable == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The primary site of {{ $labels.namespace }}/{{ $labels.name }} has stopped reporting.
          runbook_url: docs/troubleshooting.md#etcdprimarysitesilent
      - alert: EtcdSiteNotPromotable
        expr: max by (namespace, name) (etcd_operator_cluster_site_promotable) == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: No standby site could take over {{ $labels.namespace }}/{{ $labels.name }}.
          runbook_url: docs/troubleshooting.md#etcdsitenotpromotable
      - alert: EtcdCertificateExpiring
        expr: |-
          min by (namespace, name, use) (etcd_operator_cluster_certificate_expiry_timestamp_seconds - time())
          < min by (namespace, name, use) (clamp_max(
            (etcd_operator_cluster_certificate_expiry_timestamp_seconds - etcd_operator_cluster_certificate_start_timestamp_seconds) / 5,
            30 * 86400
          ))
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.use }} certificate of cluster {{ $labels.namespace }}/{{ $labels.name }} has {{ $value | humanizeDuration }} left.
          runbook_url: docs/troubleshooting.md#etcdcertificateexpiring
  - name: etcd-members
    rules:
      - alert: EtcdMemberSlowDisk
        expr: |-
          histogram_quantile(0.99, sum by (namespace, etcd_cluster, pod, le) (
            rate(etcd_disk_wal_fsync_duration_seconds_bucket{etcd_cluster!=""}[5m])
          )) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.pod }} in cluster {{ $labels.namespace }}/{{ $labels.etcd_cluster }} takes over half a second to sync its log."
          runbook_url: docs/troubleshooting.md#etcdmemberslowdisk
      - alert: EtcdClusterFrequentElections
        expr: |-
          min by (namespace, etcd_cluster) (increase(etcd_server_leader_changes_seen_total{etcd_cluster!=""}[15m])) > 5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Cluster {{ $labels.namespace }}/{{ $labels.etcd_cluster }} keeps changing its leader.
          runbook_url: docs/troubleshooting.md#etcdclusterfrequentelections
      - alert: EtcdMemberSlowPeer
        expr: |-
          histogram_quantile(0.5, sum by (namespace, etcd_cluster, pod, To, le) (
            rate(etcd_network_peer_round_trip_time_seconds_bucket{etcd_cluster!=""}[5m])
          )) > 0.15
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.pod }} in cluster {{ $labels.namespace }}/{{ $labels.etcd_cluster }} takes {{ $value | humanizeDuration }} to reach member {{ $labels.To }}."
          runbook_url: docs/troubleshooting.md#etcdmemberslowpeer
      # The lowest value is compared, because garbage comes and goes. Resident memory would include the mapped database.
      - alert: EtcdMemberMemoryGrowing
        expr: |-
          max by (namespace, etcd_cluster, pod) (
            min_over_time(go_memstats_heap_inuse_bytes{etcd_cluster!=""}[15m]) > 128 * 1024 ^ 2
            > 2 * min_over_time(go_memstats_heap_inuse_bytes{etcd_cluster!=""}[15m] offset 2h)
            and time() - process_start_time_seconds{etcd_cluster!=""} > 3 * 3600
          )
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The heap of {{ $labels.pod }} in cluster {{ $labels.namespace }}/{{ $labels.etcd_cluster }} has doubled in two hours, to {{ $value | humanize1024 }}B.
          runbook_url: docs/troubleshooting.md#etcdmembermemorygrowing
      # Two hours span two of the default compactions, so the history that builds up between them is no trend.
      - alert: EtcdClusterFillingUp
        expr: |-
          max by (namespace, etcd_cluster) (
            etcd_mvcc_db_total_size_in_use_in_bytes{etcd_cluster!=""} / etcd_server_quota_backend_bytes > 0.4
            and predict_linear(etcd_mvcc_db_total_size_in_use_in_bytes{etcd_cluster!=""}[2h], 4 * 3600) > etcd_server_quota_backend_bytes
          )
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Cluster {{ $labels.namespace }}/{{ $labels.etcd_cluster }} has used {{ $value | humanizePercentage }} of its quota, and at this rate will be full within four hours.
          runbook_url: docs/troubleshooting.md#etcdclusterfillingup
  - name: etcd-backups
    rules:
      - alert: EtcdBackupFailing
        expr: max by (namespace, name) (etcd_operator_backup_succeeded) == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Backup {{ $labels.namespace }}/{{ $labels.name }} is failing.
          runbook_url: docs/troubleshooting.md#etcdbackupfailing
      - alert: EtcdBackupOverdue
        expr: time() - max by (namespace, name) (etcd_operator_backup_next_run_timestamp_seconds) > 3600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Backup {{ $labels.namespace }}/{{ $labels.name }} is over an hour late.
          runbook_url: docs/troubleshooting.md#etcdbackupoverdue
      - alert: EtcdBackupLagging
        expr: max by (namespace, name) (etcd_operator_backup_lag_seconds) > 60
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Continuous backup {{ $labels.namespace }}/{{ $labels.name }} is {{ $value | humanizeDuration }} behind.
          runbook_url: docs/troubleshooting.md#etcdbackuplagging
      - alert: EtcdRehearsalFailed
        expr: max by (namespace, name) (etcd_operator_backup_verify_succeeded) == 0
        labels: { severity: warning }
        annotations:
          summary: Backup {{ $labels.namespace }}/{{ $labels.name }} could not be restored in its last rehearsal.
          runbook_url: docs/troubleshooting.md#etcdrehearsalfailed
      - alert: EtcdRehearsalStale
        expr: time() - max by (namespace, name) (etcd_operator_backup_verify_next_run_timestamp_seconds) > 2 * 3600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The rehearsal of backup {{ $labels.namespace }}/{{ $labels.name }} is over two hours late.
          runbook_url: docs/troubleshooting.md#etcdrehearsalstale
  - name: etcd-operator
    rules:
      - alert: EtcdOperatorAbsent
        expr: absent(etcd_operator_leader == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No replica of the etcd operator leads, so nothing is healed, backed up or reported.
          runbook_url: docs/troubleshooting.md#etcdoperatorabsent
      - alert: EtcdOperatorFailing
        expr: |-
          sum by (namespace, controller) (rate(etcd_operator_reconciles_total{result="error"}[5m]))
          / sum by (namespace, controller) (rate(etcd_operator_reconciles_total[5m])) > 0.1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Over a tenth of the {{ $labels.controller }} reconciles of the operator in {{ $labels.namespace }} fail.
          runbook_url: docs/troubleshooting.md#etcdoperatorfailing
      - alert: EtcdClusterNotObserved
        expr: time() - max by (namespace, name) (etcd_operator_cluster_observed_timestamp_seconds) > 300
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The operator has finished no pass over cluster {{ $labels.namespace }}/{{ $labels.name }} for {{ $value | humanizeDuration }}.
          runbook_url: docs/troubleshooting.md#etcdclusternotobserved
