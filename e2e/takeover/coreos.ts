// Creates what the CoreOS operator leaves behind: its custom resources, Pods, Services, PVCs and leader locks.
import { randomUUID } from "node:crypto";
import type { Json } from "../lab/api.ts";
import { apiVersion, defer, eventually } from "../support/index.ts";
import type { Namespace } from "../support/namespace.ts";

const tlsMounts = [
  { name: "member-peer-tls", mountPath: "/etc/etcdtls/member/peer-tls" },
  { name: "member-server-tls", mountPath: "/etc/etcdtls/member/server-tls" },
  { name: "etcd-client-tls", mountPath: "/etc/etcdtls/operator/etcd-tls" },
];

const tlsFlags = (prefix: string, files: string) => [
  `--${prefix}client-cert-auth=true`,
  `--${prefix}trusted-ca-file=${files}-ca.crt`,
  `--${prefix}cert-file=${files}.crt`,
  `--${prefix}key-file=${files}.key`,
];

function oldProbe(secure: boolean, [initialDelaySeconds, timeoutSeconds, periodSeconds]: number[]) {
  const files = "/etc/etcdtls/operator/etcd-tls/etcd-client";
  const flags = secure
    ? `--endpoints=https://localhost:2379 --cert=${files}.crt --key=${files}.key --cacert=${files}-ca.crt`
    : "";
  const command = ["/bin/sh", "-ec", `ETCDCTL_API=3 etcdctl ${flags} endpoint status`];
  return { exec: { command }, initialDelaySeconds, timeoutSeconds, periodSeconds, failureThreshold: 3 };
}

/** `spec.TLS` is either absent or complete. */
function oldPodSpec({ metadata: { name, namespace }, spec }: Json, member: string, everyone: string[], token: string) {
  const tls = spec.TLS?.static;
  const scheme = tls ? "https" : "http";
  const host = (of: string) => `${of}.${name}.${namespace}.svc`;
  const secrets = tls ? [tls.member.peerSecret, tls.member.serverSecret, tls.operatorSecret] : [];
  const data = spec.pod?.persistentVolumeClaimSpec
    ? { persistentVolumeClaim: { claimName: member } }
    : { emptyDir: {} };
  return {
    hostname: member,
    subdomain: name,
    restartPolicy: "Never",
    automountServiceAccountToken: false,
    initContainers: [
      {
        name: "check-dns",
        image: "busybox:1.28.0-glibc",
        // The CoreOS operator did not wait for /go. It is added here to avoid 30 s of negative DNS caching.
        command: [
          "/bin/sh",
          "-c",
          `until [ -s /go/go ]; do sleep 0.2; done; until nslookup ${host(member)}; do sleep 1; done`,
        ],
        volumeMounts: [{ name: "go", mountPath: "/go" }],
      },
    ],
    containers: [
      {
        name: "etcd",
        image: `quay.io/coreos/etcd:v${spec.version}`,
        command: [
          "/usr/local/bin/etcd",
          "--data-dir=/var/etcd/data",
          `--name=${member}`,
          `--initial-advertise-peer-urls=${scheme}://${host(member)}:2380`,
          `--listen-peer-urls=${scheme}://0.0.0.0:2380`,
          `--listen-client-urls=${scheme}://0.0.0.0:2379`,
          `--advertise-client-urls=${scheme}://${host(member)}:2379`,
          `--initial-cluster=${everyone.map((peer) => `${peer}=${scheme}://${host(peer)}:2380`).join()}`,
          "--initial-cluster-state=new",
          `--initial-cluster-token=${token}`,
          ...(tls ? tlsFlags("peer-", "/etc/etcdtls/member/peer-tls/peer") : []),
          ...(tls ? tlsFlags("", "/etc/etcdtls/member/server-tls/server") : []),
        ],
        ports: [
          { name: "server", containerPort: 2380 },
          { name: "client", containerPort: 2379 },
        ],
        livenessProbe: oldProbe(Boolean(tls), [10, 10, 60]),
        readinessProbe: oldProbe(Boolean(tls), [1, 5, 5]),
        volumeMounts: [{ name: "etcd-data", mountPath: "/var/etcd" }, ...(tls ? tlsMounts : [])],
      },
    ],
    volumes: [
      { name: "etcd-data", ...data },
      { name: "go", downwardAPI: { items: [{ path: "go", fieldRef: { fieldPath: "metadata.annotations['go']" } }] } },
      ...secrets.map((secretName, index) => ({ name: tlsMounts[index]?.name, secret: { secretName } })),
    ],
  };
}

/** Starts a cluster as root, with members named `<name>-0000` and up. No operator may be at work meanwhile. */
export async function createOldCluster(namespace: Namespace, name: string, spec: Json, statusOverrides: object = {}) {
  const members = Array.from({ length: spec.size }, (_, index) => `${name}-000${index}`);
  const time = "2019-03-01T09:05:07Z";
  const status = {
    phase: "Running",
    size: spec.size,
    serviceName: `${name}-client`,
    clientPort: 2379,
    members: { ready: members },
    currentVersion: spec.version,
    targetVersion: "",
    conditions: [
      {
        type: "Available",
        status: "True",
        reason: "Cluster available",
        lastUpdateTime: time,
        lastTransitionTime: time,
      },
    ],
    ...statusOverrides,
  };
  const stored = await namespace.apply({ apiVersion, kind: "EtcdCluster", metadata: { name }, spec, status });
  if (!stored.status) await namespace.patch("etcdclusters", `${name}/status`, { status });

  const labels = { app: "etcd", etcd_cluster: name };
  const ownerReferences = [{ apiVersion, kind: "EtcdCluster", name, uid: stored.metadata.uid, controller: true }];
  const create = (kind: string, metadata: object, body: object) =>
    namespace.apply({ apiVersion: "v1", kind, metadata: { labels, ownerReferences, ...metadata }, spec: body });
  const annotations = { "service.alpha.kubernetes.io/tolerate-unready-endpoints": "true" };
  const [client, peer] = [
    { name: "client", port: 2379 },
    { name: "peer", port: 2380 },
  ];
  await create("Service", { name: `${name}-client`, annotations }, { selector: labels, ports: [client] });
  // The field stands in for the annotation, which Kubernetes honoured when such clusters were made.
  const headless = { selector: labels, clusterIP: "None", ports: [client, peer] };
  await create("Service", { name, annotations }, { ...headless, publishNotReadyAddresses: true });

  const token = randomUUID();
  for (const member of members) {
    const claim = spec.pod?.persistentVolumeClaimSpec;
    if (claim) await create("PersistentVolumeClaim", { name: member }, claim);
    const metadata = {
      name: member,
      labels: { ...labels, etcd_node: member },
      annotations: { "etcd.version": spec.version },
    };
    await create("Pod", metadata, oldPodSpec(stored, member, members, token));
  }
  await eventually(async () => {
    const slices = await namespace.list("endpointslices", `kubernetes.io/service-name=${name}`);
    return slices.flatMap(({ endpoints }) => endpoints ?? []).length === members.length;
  });
  for (const member of members) await namespace.patch("pods", member, { metadata: { annotations: { go: "yes" } } });

  const cluster = namespace.cluster(name);
  await cluster.settled();
  await create("Service", { name, annotations }, headless);
  return cluster;
}

/** Renews one of the old operator's locks, until the function that this resolves to is called. */
export async function holdOldLock(namespace: Namespace, name: string): Promise<() => void> {
  const renew = () => {
    const renewTime = new Date().toISOString().replace(/\.\d+/, "");
    const lock = { holderIdentity: `${name}-7d9c-x2x4q`, leaseDurationSeconds: 15, renewTime, leaderTransitions: 0 };
    const annotations = { "control-plane.alpha.kubernetes.io/leader": JSON.stringify(lock) };
    return namespace.apply({ apiVersion: "v1", kind: "Endpoints", metadata: { name, annotations } });
  };
  await renew();
  const timer = setInterval(() => void renew().catch(() => undefined), 2000);
  const stop = () => clearInterval(timer);
  defer(stop);
  return stop;
}

/** Changes if a Pod is replaced or its etcd restarts. */
export const containerIdentities = (pods: Json[]): string[] =>
  pods.map(({ metadata, status }) => `${metadata.uid} ${status.containerStatuses[0].containerID}`).sort();
