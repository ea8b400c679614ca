// An etcd cluster that no operator manages. It is the benchmarks' baseline, and the source for backups of an external
// etcd.
import type { Json } from "../lab/api.ts";
import { eventually, type PollOptions } from "../lab/eventually.ts";
import { Cluster } from "./cluster.ts";
import type { Objects } from "./objects.ts";
import { etcdVersion } from "./target.ts";

/** Members reach each other at the IPs of Services that are created first, so they never wait for DNS. */
export async function prepareUnmanagedEtcd(
  namespace: Objects,
  name: string,
  { size = 3, version = etcdVersion() } = {},
) {
  const labels = { app: "etcd", etcd_cluster: name };
  const service = (serviceName: string, port: number, spec: object) =>
    namespace.apply({
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: serviceName },
      spec: { ports: [{ port }], ...spec },
    });

  await service(`${name}-client`, 2379, { selector: labels });
  const members = await Promise.all(
    Array.from({ length: size }, async (_, index) => {
      const member = `${name}-${index}`;
      const { spec } = await service(member, 2380, { selector: { etcd_node: member }, publishNotReadyAddresses: true });
      return { member, url: `http://${spec.clusterIP}:2380` };
    }),
  );
  const pods = members.map(({ member, url }): Json => ({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: member, labels: { ...labels, etcd_node: member } },
    spec: {
      enableServiceLinks: false,
      automountServiceAccountToken: false,
      terminationGracePeriodSeconds: 1,
      volumes: [{ name: "data", emptyDir: {} }],
      containers: [
        {
          name: "etcd",
          image: `quay.io/coreos/etcd:v${version}`,
          command: [
            "/usr/local/bin/etcd",
            `--name=${member}`,
            "--data-dir=/var/etcd/data",
            "--listen-peer-urls=http://0.0.0.0:2380",
            "--listen-client-urls=http://0.0.0.0:2379",
            `--initial-advertise-peer-urls=${url}`,
            `--advertise-client-urls=http://${name}-client:2379`,
            `--initial-cluster=${members.map((peer) => `${peer.member}=${peer.url}`).join()}`,
          ],
          volumeMounts: [{ name: "data", mountPath: "/var/etcd" }],
          readinessProbe: { httpGet: { path: "/health", port: 2379 }, periodSeconds: 1 },
        },
      ],
    },
  }));

  return {
    /** Creates the Pods, and waits until they have settled. */
    async start(pollOptions?: PollOptions): Promise<Cluster> {
      await Promise.all(pods.map((pod) => namespace.apply(pod)));
      const cluster = new Cluster(namespace, name);
      await eventually(() => cluster.checkSettled({ size }), pollOptions);
      return cluster;
    },
  };
}
