# For `promtool test rules`. A series that is left out stands for a metric that is not exported.
rule_files: [rules.json]
evaluation_interval: 1m
tests:
  - name: an outage pages across a failover, and hibernation does not
    interval: 1m
    input_series:
      - { series: 'etcd_operator_cluster_available{namespace="a",name="down",pod="old"}', values: 0 0 stale }
      - { series: 'etcd_operator_cluster_available{namespace="a",name="down",pod="new"}', values: _ _ 0x20 }
      - { series: 'etcd_operator_cluster_members_desired{namespace="a",name="down"}', values: 3x20 }
      - { series: 'etcd_operator_cluster_available{namespace="a",name="asleep"}', values: 0x20 }
      - { series: 'etcd_operator_cluster_members_desired{namespace="a",name="asleep"}', values: 0x20 }
      - { series: 'etcd_operator_cluster_members{namespace="a",name="asleep"}', values: 3x20 }
      - { series: 'etcd_operator_cluster_members_healthy{namespace="a",name="asleep"}', values: 0x20 }
      - { series: 'etcd_operator_leader{namespace="ops"}', values: 1x20 }
    promql_expr_test:
      - expr: &firing count by (alertname, name, member, use) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: &outage
          - { labels: '{alertname="EtcdClusterUnavailable",name="down"}', value: 1 }
      - { expr: *firing, eval_time: 15m, exp_samples: *outage }

  - name: a silent primary pages at a standby that can read the store, and a standby that cannot only warns
    interval: 1m
    input_series:
      - { series: 'etcd_operator_cluster_site_primary_heard_timestamp_seconds{name="idle"}', values: 0+60x20 }
      - { series: 'etcd_operator_cluster_site_promotable{name="idle"}', values: 1x20 }
      - { series: 'etcd_operator_cluster_site_primary_heard_timestamp_seconds{name="dead"}', values: 0x20 }
      - { series: 'etcd_operator_cluster_site_promotable{name="dead"}', values: 1x20 }
      - { series: 'etcd_operator_cluster_site_primary_heard_timestamp_seconds{name="deaf"}', values: 0x20 }
      - { series: 'etcd_operator_cluster_site_promotable{name="deaf"}', values: 0x20 }
      - { series: 'etcd_operator_leader{namespace="ops"}', values: 1x20 }
    promql_expr_test:
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - { labels: '{alertname="EtcdPrimarySiteSilent",name="dead"}', value: 1 }
          - { labels: '{alertname="EtcdSiteNotPromotable",name="deaf"}', value: 1 }

  - name: a certificate warns in its last fifth, and no sooner than 30 days before its end
    interval: 1m
    input_series:
      # A quarter of 90 days is left, as when a renewal is merely late.
      - { series: 'etcd_operator_cluster_certificate_start_timestamp_seconds{use="peer"}', values: -5832000x9 }
      - { series: 'etcd_operator_cluster_certificate_expiry_timestamp_seconds{use="peer"}', values: 1944000x9 }
      # A tenth of 90 days.
      - { series: 'etcd_operator_cluster_certificate_start_timestamp_seconds{use="server"}', values: -6998400x9 }
      - { series: 'etcd_operator_cluster_certificate_expiry_timestamp_seconds{use="server"}', values: 777600x9 }
      # A tenth of ten years.
      - { series: 'etcd_operator_cluster_certificate_start_timestamp_seconds{use="ca"}', values: -283824000x9 }
      - { series: 'etcd_operator_cluster_certificate_expiry_timestamp_seconds{use="ca"}', values: 31536000x9 }
      - { series: 'etcd_operator_leader{namespace="ops"}', values: 1x9 }
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: [{ labels: '{alertname="EtcdCertificateExpiring",use="server"}', value: 1 }]

  - name: corruption names its member at once, and a NOSPACE that is soon cleared does not alert
    interval: 1m
    input_series:
      - { series: 'etcd_operator_cluster_member_corrupt{namespace="a",name="db",member="db-x"}', values: 1x5 }
      - { series: 'etcd_operator_cluster_member_corrupt{namespace="a",name="db",member="db-y"}', values: 0x5 }
      - { series: 'etcd_operator_cluster_alarm{name="cured",alarm="NOSPACE"}', values: 1 1 0 0 }
      - { series: 'etcd_operator_cluster_alarm{name="full",alarm="NOSPACE"}', values: 1 1 1 1 }
    alert_rule_test:
      - alertname: EtcdMemberCorrupt
        eval_time: 0m
        exp_alerts:
          - exp_labels: { namespace: a, name: db, member: db-x, severity: critical }
            exp_annotations:
              summary: The data of db-x in cluster a/db is in doubt.
              runbook_url: https://wiki.example/etcd#etcdmembercorrupt
    promql_expr_test:
      - expr: count by (name) (ALERTS{alertname="EtcdClusterNoSpace",alertstate="firing"})
        eval_time: 2m
        exp_samples: [{ labels: '{name="full"}', value: 1 }]

  - name: a lagging backup and a failed or late rehearsal warn, and a weekly one that is on time does not
    interval: 1m
    input_series:
      - { series: 'etcd_operator_backup_lag_seconds{name="busy"}', values: 3x20 }
      - { series: 'etcd_operator_backup_lag_seconds{name="stalled"}', values: 0+60x20 }
      - { series: 'etcd_operator_backup_verify_succeeded{name="bad"}', values: 0x20 }
      - { series: 'etcd_operator_backup_verify_succeeded{name="weekly"}', values: 1x20 }
      - { series: 'etcd_operator_backup_verify_next_run_timestamp_seconds{name="weekly"}', values: 86400x20 }
      - { series: 'etcd_operator_backup_verify_next_run_timestamp_seconds{name="late"}', values: -7200x20 }
      - { series: 'etcd_operator_leader{namespace="ops"}', values: 1x20 }
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="EtcdBackupLagging",name="stalled"}', value: 1 }
          - { labels: '{alertname="EtcdRehearsalFailed",name="bad"}', value: 1 }
          - { labels: '{alertname="EtcdRehearsalStale",name="late"}', value: 1 }

  - name: neither a standby nor another release counts as this one's leader
    interval: 1m
    input_series:
      - { series: 'etcd_operator_leader{namespace="ops"}', values: 0x9 }
      - { series: 'etcd_operator_leader{namespace="other"}', values: 1x9 }
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples: [{ labels: '{alertname="EtcdOperatorAbsent"}', value: 1 }]

  - name: a volume that is too small for its quota warns after a quarter of an hour
    interval: 1m
    input_series:
      - { series: 'etcd_operator_cluster_volume_too_small{namespace="a",name="small"}', values: 1x20 }
      - { series: 'etcd_operator_cluster_volume_too_small{namespace="a",name="large"}', values: 0x20 }
      - { series: 'etcd_operator_leader{namespace="ops"}', values: 1x20 }
    promql_expr_test:
      - { expr: *firing, eval_time: 10m, exp_samples: [] }
      - expr: *firing
        eval_time: 16m
        exp_samples: [{ labels: '{alertname="EtcdClusterVolumeTooSmall",name="small"}', value: 1 }]

  - name: a heap near its limit warns soon, and a majority in one place once the operator has had time to move it
    interval: 1m
    input_series:
      - { series: 'etcd_operator_cluster_warning{namespace="a",name="full",condition="LowMemory"}', values: 1x40 }
      - { series: 'etcd_operator_cluster_warning{namespace="a",name="close",condition="Colocated"}', values: 1x40 }
      - { series: 'etcd_operator_cluster_warning{namespace="a",name="moved",condition="Colocated"}', values: 1x6 0x34 }
      - { series: 'etcd_operator_leader{namespace="ops"}', values: 1x40 }
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: [{ labels: '{alertname="EtcdClusterLowMemory",name="full"}', value: 1 }]
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - { labels: '{alertname="EtcdClusterLowMemory",name="full"}', value: 1 }
          - { labels: '{alertname="EtcdClusterColocated",name="close"}', value: 1 }

  - name: a peer that is usually slow warns, and one that is slow now and then does not
    interval: 1m
    input_series:
      - {
          series: 'etcd_network_peer_round_trip_time_seconds_bucket{etcd_cluster="db",pod="db-0",To="far",le="0.1024"}',
          values: 0x20,
        }
      - {
          series: 'etcd_network_peer_round_trip_time_seconds_bucket{etcd_cluster="db",pod="db-0",To="far",le="0.4096"}',
          values: 0+4x20,
        }
      - {
          series: 'etcd_network_peer_round_trip_time_seconds_bucket{etcd_cluster="db",pod="db-0",To="far",le="+Inf"}',
          values: 0+4x20,
        }
      - {
          series: 'etcd_network_peer_round_trip_time_seconds_bucket{etcd_cluster="db",pod="db-0",To="near",le="0.1024"}',
          values: 0+3x20,
        }
      - {
          series: 'etcd_network_peer_round_trip_time_seconds_bucket{etcd_cluster="db",pod="db-0",To="near",le="0.4096"}',
          values: 0+4x20,
        }
      - {
          series: 'etcd_network_peer_round_trip_time_seconds_bucket{etcd_cluster="db",pod="db-0",To="near",le="+Inf"}',
          values: 0+4x20,
        }
    promql_expr_test:
      - expr: count by (pod, To) (ALERTS{alertname="EtcdMemberSlowPeer",alertstate="firing"})
        eval_time: 15m
        exp_samples: [{ labels: '{pod="db-0",To="far"}', value: 1 }]

  - name: a heap that doubles warns, unless it is small, it falls back, or its member has just started
    interval: 5m
    input_series:
      - { series: 'go_memstats_heap_inuse_bytes{etcd_cluster="leaking",pod="leaking-0"}', values: 1e8x24 1e8+2e7x24 }
      - { series: 'process_start_time_seconds{etcd_cluster="leaking",pod="leaking-0"}', values: 0x50 }
      - { series: 'go_memstats_heap_inuse_bytes{etcd_cluster="small",pod="small-0"}', values: 1e7x24 1e7+2e6x24 }
      - { series: 'process_start_time_seconds{etcd_cluster="small",pod="small-0"}', values: 0x50 }
      - {
          series: 'go_memstats_heap_inuse_bytes{etcd_cluster="spiky",pod="spiky-0"}',
          values: 2e8x40 9e8 9e8 2e8 9e8 9e8 2e8 9e8 9e8 9e8,
        }
      - { series: 'process_start_time_seconds{etcd_cluster="spiky",pod="spiky-0"}', values: 0x50 }
      - {
          series: 'go_memstats_heap_inuse_bytes{etcd_cluster="restarted",pod="restarted-0"}',
          values: 1e8x24 1e8+2e7x24,
        }
      - { series: 'process_start_time_seconds{etcd_cluster="restarted",pod="restarted-0"}', values: 6000x50 }
    promql_expr_test:
      - expr: count by (etcd_cluster) (ALERTS{alertname="EtcdMemberMemoryGrowing",alertstate="firing"})
        eval_time: 4h
        exp_samples: [{ labels: '{etcd_cluster="leaking"}', value: 1 }]

  - name: steady growth warns long before the quota, and history between hourly compactions never does
    interval: 1m
    input_series:
      - {
          series: 'etcd_mvcc_db_total_size_in_use_in_bytes{etcd_cluster="leaking",pod="leaking-0"}',
          values: 100x180 100+3x180,
        }
      - { series: 'etcd_server_quota_backend_bytes{etcd_cluster="leaking",pod="leaking-0"}', values: 1000x360 }
      - {
          series: 'etcd_mvcc_db_total_size_in_use_in_bytes{etcd_cluster="compacting",pod="compacting-0"}',
          values: 250+4x59 250+4x59 250+4x59 250+4x59 250+4x59 250+4x59,
        }
      - { series: 'etcd_server_quota_backend_bytes{etcd_cluster="compacting",pod="compacting-0"}', values: 1000x360 }
      - { series: 'etcd_mvcc_db_total_size_in_use_in_bytes{etcd_cluster="large",pod="large-0"}', values: 700x360 }
      - { series: 'etcd_server_quota_backend_bytes{etcd_cluster="large",pod="large-0"}', values: 1000x360 }
    promql_expr_test:
      - expr: count by (etcd_cluster) (count_over_time(ALERTS{alertname="EtcdClusterFillingUp",alertstate="firing"}[3h]))
        eval_time: 5h30m
        exp_samples: [{ labels: '{etcd_cluster="leaking"}', value: 1 }]
