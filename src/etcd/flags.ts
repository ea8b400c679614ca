/**
 * etcd's flags, which it also reads from `ETCD_*` variables, by the format of their values. `@4-6` means that only 3.4
 * to 3.6 have the flag, and a range may be open at either end.
 */
const flagsByFormat = {
  boolean: `
    auto-tls client-cert-auth debug@-4 discovery-insecure-skip-tls-verify@6- discovery-insecure-transport@6-
    enable-distributed-tracing@6- enable-grpc-gateway@4- enable-log-rotation@5- enable-pprof enable-v2@-5
    experimental-compact-hash-check-enabled@5-6 experimental-enable-distributed-tracing@5-6
    experimental-enable-lease-checkpoint@4-6 experimental-enable-lease-checkpoint-persist@4-6
    experimental-initial-corrupt-check@3-6 experimental-memory-mlock@5-6
    experimental-peer-skip-client-san-verification@-6 experimental-stop-grpc-service-on-defrag@5-6
    experimental-txn-mode-write-with-shared-buffer@5-6 force-new-cluster initial-election-tick-advance memory-mlock@6-
    next-cluster-version-compatible@4-4 peer-auto-tls peer-client-cert-auth peer-skip-client-san-verification@6-
    pre-vote@4- socket-reuse-address@5- socket-reuse-port@5- strict-reconfig-check unsafe-no-fsync@4-`,
  count: `
    auth-token-ttl@3- bcrypt-cost@4- bootstrap-defrag-threshold-megabytes@6- election-timeout
    experimental-bootstrap-defrag-threshold-megabytes@5-6 experimental-snapshot-catchup-entries@5-6 heartbeat-interval
    max-concurrent-streams@4- max-request-bytes max-snapshots max-txn-ops@3- max-wals proxy-dial-timeout@-5
    proxy-failure-wait@-5 proxy-read-timeout@-5 proxy-refresh-interval@-5 proxy-write-timeout@-5
    self-signed-cert-validity@5- snapshot-catchup-entries@6- snapshot-count`,
  integer: `
    backend-batch-limit@4- compaction-batch-limit@6- distributed-tracing-sampling-rate@6-
    experimental-compaction-batch-limit@4-6 experimental-distributed-tracing-sampling-rate@5-6 max-learners@6-
    quota-backend-bytes`,
  duration: `
    backend-batch-interval@4- compact-hash-check-time@6- compaction-sleep-interval@6- corrupt-check-time@6-
    discovery-dial-timeout@6- discovery-keepalive-time@6- discovery-keepalive-timeout@6- discovery-request-timeout@6-
    downgrade-check-time@6- experimental-compact-hash-check-time@5-6 experimental-compaction-sleep-interval@5-6
    experimental-corrupt-check-time@3-6 experimental-downgrade-check-time@5-6 experimental-warning-apply-duration@4-6
    experimental-warning-unary-request-duration@6-6 experimental-watch-progress-notify-interval@4-6
    grpc-keepalive-interval grpc-keepalive-min-time grpc-keepalive-timeout raft-read-timeout@5- raft-write-timeout@5-
    warning-apply-duration@6- warning-unary-request-duration@6- watch-progress-notify-interval@6-`,
  text: `
    advertise-client-urls auth-token auto-compaction-mode@3- auto-compaction-retention backend-bbolt-freelist-type@5-
    ca-file@-3 cert-file cipher-suites client-cert-allowed-hostname@4- client-cert-file@5- client-crl-file@3-
    client-key-file@5- config-file cors data-dir discovery@-6 discovery-cacert@6- discovery-cert@6-
    discovery-endpoints@6- discovery-fallback discovery-key@6- discovery-password@6- discovery-proxy@-6 discovery-srv
    discovery-srv-name@4- discovery-token@6- discovery-user@6- distributed-tracing-address@6-
    distributed-tracing-instance-id@6- distributed-tracing-service-name@6-
    experimental-backend-bbolt-freelist-type@4-4 experimental-distributed-tracing-address@5-6
    experimental-distributed-tracing-instance-id@5-6 experimental-distributed-tracing-service-name@5-6
    experimental-enable-v2v3@3-5 feature-gates@6- host-whitelist@4- initial-advertise-peer-urls initial-cluster
    initial-cluster-state initial-cluster-token key-file listen-client-http-urls@4- listen-client-urls
    listen-metrics-urls@3- listen-peer-urls log-format@6- log-level@4- log-output@-4 log-outputs@4-
    log-package-levels@-4 log-rotation-config-json@5- logger@4- metrics name peer-ca-file@-3 peer-cert-allowed-cn@3-
    peer-cert-allowed-hostname@4- peer-cert-file peer-client-cert-file@5- peer-client-key-file@5- peer-crl-file@3-
    peer-key-file peer-trusted-ca-file proxy@-5 tls-max-version@4- tls-min-version@4- trusted-ca-file
    v2-deprecation@5- wal-dir`,
};

export interface Flag {
  format: keyof typeof flagsByFormat;
  /** The first and last minor versions that have it. */
  from: number;
  until: number;
}

export const variableFor = (flag: string) => `ETCD_${flag.toUpperCase().replaceAll("-", "_")}`;

export const flagsByVariable: ReadonlyMap<string, Flag> = new Map(
  Object.entries(flagsByFormat).flatMap(([format, list]) =>
    [...list.matchAll(/([\w-]+)(?:@(\d?)-(\d?))?/g)].map(([, flag = "", from, until]) => [
      variableFor(flag),
      { format: format as Flag["format"], from: Number(from || 0), until: Number(until || Infinity) },
    ]),
  ),
);
