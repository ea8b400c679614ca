/** Writes the spec that moves an EtcdCluster to another name or namespace, with notes on what a person must still do. */
import { rootPasswordSecret, wantsAuth } from "../../../api/auth-policy.ts";
import type { ClusterSpec } from "../../../api/cluster.ts";
import { clientServiceName, hasClientTls, memberHost, ports, schemeOf } from "../../../resources/cluster/addresses.ts";
import { tokenVariable } from "../../../resources/cluster/etcd-container.ts";
import { etcdSpecOf } from "../../../resources/cluster/pod-status.ts";
import type { Pod } from "../../../runtime/kube/objects.ts";
import type { ValidCluster } from "../shared/clusters.ts";
import { certificatesFor } from "./from-stateful-set.ts";

export type Target = Record<"name" | "namespace", string>;

/** The Secret with the CAs, if the operator issues the members' peer certificates. */
function caSecretOf({ name, spec }: ValidCluster, member: Pod): string | undefined {
  if (spec.TLS?.auto) return `${name}-ca`;
  return member.spec?.volumes?.some(({ secret }) => secret?.secretName === `${name}-peers-tls`)
    ? `${name}-peers-ca`
    : undefined;
}

/** `member` is one of the source's Pods, which shows what the operator chose where the spec is silent. */
export function successorOf(source: ValidCluster, member: Pod, target: Target): { spec: ClusterSpec; notes: string[] } {
  const { name, namespace, status } = source;
  const { bootstrap: _bootstrap, paused: _paused, hibernated: _hibernated, ...spec } = structuredClone(source.spec);
  const notes = [`Point each EtcdBackup of ${name} at ${target.name} when the import has finished.`];
  const staysInNamespace = target.namespace === namespace;

  /** The operator reads a Secret only from the cluster's own namespace. */
  function reachable(secret: string, copy: string): string {
    if (staysInNamespace) return secret;
    const filter = `{apiVersion, kind, type, data, metadata: {name: "${copy}"}}`;
    const command = `kubectl get secret -n ${namespace} ${secret} -o json | jq '${filter}' | kubectl create -n ${target.namespace} -f -`;
    notes.push(`Copy the Secret ${secret}: ${command}`);
    return copy;
  }

  const [ca, provided] = [caSecretOf(source, member), spec.TLS?.static];
  if (spec.TLS && provided) {
    const cluster = { ...target, domain: spec.pod?.ClusterDomain || undefined };
    const certificates = certificatesFor(cluster, Boolean(provided.member?.peerSecret), hasClientTls(spec));
    spec.TLS.static = certificates.provided;
    notes.push(...certificates.notes);
  }
  const hasOwnPassword = (wantsAuth(spec) || status.passwordLogin) && !spec.auth?.rootPasswordSecret;
  // Members behind a NodePort or a load balancer all advertise its address, so their own must be listed.
  const members = (spec.service?.type ?? "ClusterIP") === "ClusterIP" ? [] : (status.roster ?? []);
  const hosts = [
    `${clientServiceName(name)}.${namespace}.svc`,
    ...members.map((each) => memberHost(source, each.name)),
  ];
  spec.import = {
    endpoints: hosts.map((host) => `${schemeOf(hasClientTls(spec))}://${host}:${ports.client}`),
    caSecret: ca && reachable(ca, `${target.name}-source-ca`),
    clientTLSSecret: spec.TLS?.static?.operatorSecret,
    credentialsSecret: hasOwnPassword ? reachable(rootPasswordSecret(name), `${target.name}-source-root`) : undefined,
    cutover: false,
  };
  if (spec.auth && wantsAuth(spec)) {
    const tokens = etcdSpecOf(member)?.env?.findLast((variable) => variable.name === tokenVariable)?.value;
    spec.auth.tokens = tokens?.startsWith("jwt") ? "JWT" : "Simple";
    const { users = [], rootPasswordSecret: root = [] } = spec.auth;
    for (const secret of new Set([root, ...users.map(({ passwordSecret }) => passwordSecret)].flat()))
      reachable(secret, secret);
  }

  // An imported cluster compacts only if its spec says so.
  if (status.compacts)
    spec.maintenance = { ...spec.maintenance, compaction: { enabled: true, ...spec.maintenance?.compaction } };
  for (const field of ["nodePort", "loadBalancerIP"] as const) {
    if (!spec.service?.[field]) continue;
    notes.push(`Not carried over: service.${field}, which the source holds until it is deleted.`);
    spec.service[field] = undefined;
  }
  if (!staysInNamespace) {
    notes.push(
      "Create any other Secret, ConfigMap, ServiceAccount or EtcdBackup that the spec names in the new namespace.",
      "A cluster-wide operator needs the chart's allowForeignEndpoints until the import has finished.",
    );
  }
  if (spec.networkPolicy?.enabled)
    notes.push(`Turn networkPolicy.enabled off in ${name} first, since it admits only its own members as peers.`);
  return { spec: { ...spec, version: spec.version || status.currentVersion }, notes };
}
