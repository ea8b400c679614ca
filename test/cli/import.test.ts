import { expect, test } from "vitest";
import { clusterSpec } from "../../src/api/cluster.ts";
import { translate } from "../../src/cli/plugin/import/translate.ts";
import { readWorkload } from "../../src/cli/plugin/import/workload.ts";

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
    },
    auth: { rootPasswordSecret: "old", rootPasswordKey: "etcd-root-password", tokens: "JWT" },
    quota: "4Gi",
    pod: {
      resources: { limits: { memory: "1Gi" } },
      persistentVolumeClaimSpec: claim,
      ClusterDomain: ".cluster.local",
      etcdEnv: variables({ ETCD_MAX_TXN_OPS: "512" }),
    },
  });
  expect(notes).toMatch(/no helm upgrade.*disasterRecovery off.*Keep the Secret old/s);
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
  expect(result.spec.auth.rootPasswordSecret).toBe("db-root-password");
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
