/** The names and ports at which a cluster and its members are found. */
import { wantsAuth } from "../../api/auth-policy.ts";
import type { ClusterSpec } from "../../api/cluster.ts";
import type { Pod } from "../../runtime/kube/objects.ts";
import { etcdSpecOf } from "./pod-status.ts";

export const ports = { client: 2379, peer: 2380, metrics: 2381 };

export interface Named {
  name: string;
  namespace: string;
  spec: ClusterSpec;
}

export const clientServiceName = (cluster: string) => `${cluster}-client`;

export const hasPeerTls = ({ TLS }: Pick<ClusterSpec, "TLS">) =>
  Boolean(TLS?.auto ?? TLS?.autoPeers ?? TLS?.static?.member?.peerSecret);
export const hasClientTls = ({ TLS }: Pick<ClusterSpec, "TLS">) => Boolean(TLS?.auto ?? TLS?.static?.operatorSecret);

/** A plain peer port takes Raft messages from anyone, and before etcd 3.6 it serves the whole client API too. */
export const isPeerPortOpen = (spec: ClusterSpec) => (hasClientTls(spec) || wantsAuth(spec)) && !hasPeerTls(spec);

export const hasClientCertAuth = (spec: ClusterSpec) => hasClientTls(spec) && spec.TLS?.clientCertAuth !== false;

/** Asks the Pod and not the spec, because the two differ during a rollout. */
export const checksClientCertificates = (pod: Pod) =>
  etcdSpecOf(pod)?.command?.join(" ").includes("--client-cert-auth=true") ?? false;

export const schemeOf = (secure: boolean) => (secure ? "https" : "http");

export const memberHost = ({ name, namespace, spec }: Named, member: string) =>
  `${member}.${name}.${namespace}.svc${spec.pod?.ClusterDomain ?? ""}`;

export const peerURL = (cluster: Named, member: string) =>
  `${schemeOf(hasPeerTls(cluster.spec))}://${memberHost(cluster, member)}:${ports.peer}`;

/**
 * Seeds are in no Service, so they find each other under these names, through their /etc/hosts. A peer certificate's
 * wildcard covers the name. It begins with a digit because etcd tries a member's URLs in sorted order.
 */
const temporaryName = (seed: string) => `0-${seed.slice(-10)}`;
export const temporaryHost = (cluster: Named, seed: string) => memberHost(cluster, temporaryName(seed));
export const temporaryPeerURL = (cluster: Named, seed: string) => peerURL(cluster, temporaryName(seed));
export const isTemporaryPeerURL = (url: string, member: string) => url.includes(`//${temporaryName(member)}.`);

export const clientURL = (cluster: Named, member: string) =>
  `${schemeOf(hasClientTls(cluster.spec))}://${memberHost(cluster, member)}:${ports.client}`;

/** etcd learns a member's name only when it first starts, but its peer URL begins with that name. */
export const nameOfListed = (listed: { name: string; peerURL: string }) =>
  listed.name || (/\/\/([a-z][^.:/]*)/.exec(listed.peerURL)?.[1] ?? listed.peerURL);

interface PeerURLs {
  peerURL: string;
  otherPeerURLs?: string[];
}

/** The EtcdCluster that named a member, as `namespace/name`. A restored member has a temporary peer URL too. */
export function etcdClusterOf({ peerURL, otherPeerURLs = [] }: PeerURLs): string | undefined {
  const pattern = /^https?:\/\/([^.]+)-[a-z0-9]{10}\.\1\.([^.]+)\.svc[.:]/;
  const [, name, namespace] = [peerURL, ...otherPeerURLs].map((url) => pattern.exec(url)).find(Boolean) ?? [];
  return name && `${namespace}/${name}`;
}

/** Whether the operator named this member. A source's StatefulSet may share the cluster's name. */
export const isOwnMember = ({ name, namespace }: Named, listed: PeerURLs) =>
  etcdClusterOf(listed) === `${namespace}/${name}`;

export const gatewayName = (cluster: string) => `${cluster}-gateway`;

export const tokenKeyName = (cluster: string) => `${cluster}-token-key`;

export const podAddress = (ip: string, port = ports.client) => `${ip.includes(":") ? `[${ip}]` : ip}:${port}`;

export const keyName = (seed: string) => `${seed}-key`;

/**
 * With the first variable, the client port serves only gRPC. With the second, it refuses HTTP requests to the Pod's IP.
 */
export const httpVariables = ["ETCD_LISTEN_CLIENT_HTTP_URLS", "ETCD_HOST_WHITELIST"];

/** Whether the member's metrics must be read from its metrics port. */
export const hasGrpcOnlyClientPort = (pod: Pod) =>
  etcdSpecOf(pod)?.env?.some(({ name }) => httpVariables.includes(name)) ?? false;

/** Where the kubelet asks a member for its health, unless it runs etcdctl for that. It needs no certificate. */
export function httpAddressOf(pod: Pod | undefined): string | undefined {
  const port = etcdSpecOf(pod)?.readinessProbe?.httpGet?.port;
  return pod?.status?.podIP && typeof port === "number" ? podAddress(pod.status.podIP, port) : undefined;
}
