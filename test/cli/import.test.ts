import { expect, test } from "vitest";
import { clusterSpec } from "../../src/api/cluster.ts";
import { successorOf } from "../../src/cli/plugin/import/from-etcd-cluster.ts";
import { translate } from "../../src/cli/plugin/import/from-stateful-set.ts";
import { readWorkload } from "../../src/cli/plugin/import/read-stateful-set.ts";

const variables = (values) => Object.entries(values).map(([name, value]) => ({ name, value }));

async function imported(container, { pod = {}, spec = {}, configMap = {} } = {}) {
  const template = {
    spec: { containers: [{ name: "etcd", image: "quay.io/coreos/etcd:v3.5.9", ...container }], ...pod },
  };
  const statefulSet = {
    metadata: { name: "old", namespace: "shop" },
    spec: { replicas: 2, serviceName: "peers", template, ...spec },
  };
  const result = translate(await readWorkload({ get: async () => ({ data: configMap }) }, statefulSet), "db");
  clusterSpec.parse(result.spec);
  return { spec: JSON.parse(JSON.stringify(result.spec)), notes: result.notes.join("\n") };
}

test("a StatefulSet as Bitnami's chart makes it keeps its size, release, storage, tuning and password", async () => {
  const claim = {
    accessModes: ["ReadWriteOnce"],
    resources: { requests: { storage: "8Gi" } },
    storageClassName: "fast",
  };
  const { spec, notes } = await imported(
    {
      image: "docker.io/bitnami/etcd:3.5.21-debian-12-r5",
      resources: { limits: { memory: "1Gi" } },
      env: variables({
        ETCD_NAME: "$(MY_POD_NAME)",
        ETCD_ON_K8S: "yes",
        ETCD_ROOT_PASSWORD_FILE: "/opt/bitnami/etcd/secrets/password",
        ETCD_AUTH_TOKEN: "jwt,priv-key=/opt/bitnami/etcd/certs/token/jwt-token.pem,sign-method=RS256,ttl=10m",
        ETCD_ADVERTISE_CLIENT_URLS: "http://$(MY_POD_NAME).peers.shop.svc.cluster.local:2379,http://old:2379",
        ETCD_QUOTA_BACKEND_BYTES: "4294967296",
        ETCD_MAX_TXN_OPS: "512",
        ETCD_DISASTER_RECOVERY: "yes",
      }),
      volumeMounts: [{ name: "secrets", mountPath: "/opt/bitnami/etcd/secrets/" }],
    },
    {
      pod: {
        volumes: [
          {
            name: "secrets",
            projected: {
              sources: [{ secret: { name: "old", items: [{ key: "etcd-root-password", path: "password" }] } }],
            },
          },
        ],
      },
      spec: { volumeClaimTemplates: [{ spec: claim }] },
    },
  );
  expect(spec).toEqual({
    size: 2,
    version: "3.5.21",
    import: {
      endpoints: [0, 1].map((index) => `http://old-${index}.peers.shop.svc.cluster.local:2379`),
      cutover: false,
      credentialsSecret: "old",
      passwordKey: "etcd-root-password",
    },
    auth: { tokens: "JWT" },
    quota: "4Gi",
    pod: {
      resources: { limits: { memory: "1Gi" } },
      persistentVolumeClaimSpec: claim,
      ClusterDomain: ".cluster.local",
      etcdEnv: variables({ ETCD_MAX_TXN_OPS: "512" }),
    },
  });
  expect(notes).toMatch(/no helm upgrade.*disasterRecovery off.*Secret db-root/s);
});

test("flags are read from a shell script, and win over a ConfigMap", async () => {
  const script =
    'exec etcd --name ${HOSTNAME} \\\r\n  --listen-client-urls "http://0.0.0.0:4001" --enable-pprof \\\n --max-txn-ops=300 --max-wals $WALS';
  const { spec, notes } = await imported(
    { command: ["/bin/sh", "-c", script], envFrom: [{ configMapRef: { name: "tuning" } }] },
    { configMap: { ETCD_MAX_TXN_OPS: "200", ETCD_SNAPSHOT_COUNT: "5000" } },
  );
  expect(spec.import.endpoints[0]).toBe("http://old-0.peers.shop.svc:4001");
  expect(spec.pod.etcdEnv).toEqual(
    variables({ ETCD_MAX_TXN_OPS: "300", ETCD_SNAPSHOT_COUNT: "5000", ETCD_ENABLE_PPROF: "true" }),
  );
  expect(notes).toContain("Not carried over: ETCD_MAX_WALS.");
});

test.for([
  [["--auto-compaction-retention=8"], { retention: "8h" }],
  [["--auto-compaction-mode=periodic", "--auto-compaction-retention=30m"], { retention: "30m" }],
  [["--auto-compaction-mode=revision", "--auto-compaction-retention=1000"], { revisions: 1000 }],
])("%j becomes the compaction %j", async ([args, compaction]) => {
  const { spec } = await imported({ args });
  expect([spec.maintenance, spec.pod.etcdEnv]).toEqual([{ compaction }, undefined]);
});

test("a password that is written in the StatefulSet is never printed", async () => {
  const result = await imported({ env: variables({ ETCD_ROOT_PASSWORD: "hunter2" }) });
  expect(result.spec.import.credentialsSecret).toBe("db-source-root");
  expect(JSON.stringify(result)).not.toContain("hunter2");
});

test.for([
  [{ image: "quay.io/coreos/etcd:v3.3.15" }, "no learners"],
  [{ args: ["--listen-peer-urls=https://0.0.0.0:2380", "--peer-auto-tls"] }, "Not carried over: peer TLS"],
])("%j cannot be joined, and is copied", async ([container, why]) => {
  const { spec, notes } = await imported(container);
  expect([spec.import.method, spec.TLS]).toEqual(["Copy", undefined]);
  expect(notes).toContain(why);
});

test("a StatefulSet that runs no etcd is refused", async () => {
  await expect(imported({ name: "web", image: "nginx" })).rejects.toThrow("no container with etcd");
});

test.for([
  [{}, { tokens: "Simple" }],
  [{ ALLOW_NONE_AUTHENTICATION: "yes" }, undefined],
])("a root password with %j gives the auth %j", async ([more, auth]) => {
  const { spec } = await imported({ env: variables({ ETCD_ROOT_PASSWORD: "hunter2", ...more }) });
  expect([spec.auth, spec.import.credentialsSecret]).toEqual([auth, "db-source-root"]);
});

const withFile = (text, volume = { configMap: { name: "old-configuration" } }) =>
  imported(
    {
      env: variables({ ETCD_CONFIG_FILE: "/opt/bitnami/etcd/conf/etcd.conf.yml", ETCD_MAX_TXN_OPS: "200" }),
      volumeMounts: [{ name: "configuration", mountPath: "/opt/bitnami/etcd/conf/" }],
    },
    { pod: { volumes: [{ name: "configuration", ...volume }] }, configMap: { "etcd.conf.yml": text } },
  );

test("a configuration file is read, and wins over variables", async () => {
  const { spec, notes } = await withFile(`
quota-backend-bytes: 8589934592
max-txn-ops: 1024
auto-compaction-retention: "1"
grpc-keepalive-min-time: 5000000000
cors:
listen-client-urls: https://0.0.0.0:2379
client-transport-security: { client-cert-auth: true }
made-up: 1`);
  expect(spec).toMatchObject({ quota: "8Gi", maintenance: { compaction: { retention: "1h" } } });
  expect(spec.pod.etcdEnv).toEqual(
    variables({ ETCD_MAX_TXN_OPS: "1024", ETCD_GRPC_KEEPALIVE_MIN_TIME: "5000000000ns" }),
  );
  expect([spec.import.endpoints[0], spec.TLS.clientCertAuth]).toEqual([expect.stringMatching(/^https:/), undefined]);
  expect(notes).toContain("Not carried over: made-up in the configuration file.");
});

test.for([
  ["a: [", undefined],
  ["just text", undefined],
  ["max-txn-ops: 1", { secret: { secretName: "old" } }],
])("a configuration file that cannot be read is named: %j in %j", async ([text, volume]) => {
  expect((await withFile(text, volume)).notes).toContain("Not carried over: the configuration file /opt/bitnami");
});

test("Bitnami's ETCD_CFG_ variables are read, and a ConfigMap's value takes the place of a reference", async () => {
  const env = [
    ...variables({ ETCD_CFG_QUOTA_BACKEND_BYTES: "4294967296", ETCD_CFG_MADE_UP: "1" }),
    { name: "ETCD_CFG_MAX_REQUEST_BYTES", valueFrom: { configMapKeyRef: { name: "tuning", key: "bytes" } } },
  ];
  const { spec, notes } = await imported({ env }, { configMap: { bytes: "9000000" } });
  expect([spec.quota, spec.pod.etcdEnv]).toEqual(["4Gi", variables({ ETCD_MAX_REQUEST_BYTES: "9000000" })]);
  expect(notes).toContain("Not carried over: ETCD_CFG_MADE_UP.");
});

test.for([
  ["shop", { caSecret: "old-ca", credentialsSecret: "old-root" }, 0],
  ["other", { caSecret: "db-source-ca", credentialsSecret: "db-source-root" }, 3],
])(
  "an EtcdCluster that moves to namespace %s keeps its CAs, password and compaction",
  ([namespace, secrets, copies]) => {
    const auth = { users: [{ name: "app", passwordSecret: "app" }] };
    const source = {
      name: "old",
      namespace: "shop",
      spec: { size: 3, TLS: { auto: {} }, auth, bootstrap: { etcdBackup: { name: "first" } } },
      status: { compacts: true, currentVersion: "3.5.30" },
    };
    const member = { spec: { containers: [{ name: "etcd", env: variables({ ETCD_AUTH_TOKEN: "jwt,ttl=720h" }) }] } };
    const { spec, notes } = successorOf(source, member, { name: "db", namespace });
    expect(clusterSpec.parse(spec)).toEqual({
      size: 3,
      version: "3.5.30",
      TLS: { auto: {} },
      auth: { ...auth, tokens: "JWT" },
      maintenance: { compaction: { enabled: true } },
      import: { endpoints: ["https://old-client.shop.svc:2379"], cutover: false, ...secrets },
    });
    expect(notes.filter((note) => note.startsWith("Copy the Secret"))).toHaveLength(copies);
  },
);

test("an EtcdCluster behind a NodePort keeps its port, and its members are named as endpoints", () => {
  const source = {
    name: "old",
    namespace: "shop",
    spec: { size: 1, service: { type: "NodePort", nodePort: 30_000 } },
    status: { roster: [{ name: "old-a" }] },
  };
  const { spec } = successorOf(source, {}, { name: "db", namespace: "shop" });
  expect([spec.service, spec.import.endpoints[1]]).toEqual([{ type: "NodePort" }, "http://old-a.old.shop.svc:2379"]);
});
