/** How to reach a cluster's members with the operator's credentials. */
import { readClusterStatus } from "../../api/cluster-status.ts";
import { clusterSpec } from "../../api/cluster.ts";
import { parseSpec } from "../../api/kind.ts";
import type { Endpoint } from "../../etcd/connection.ts";
import { memberWithQuorum } from "../../etcd/revisions.ts";
import { type KubeClient, pods, type ObjectRef } from "../../framework/index.ts";
import { type EtcdCluster, clusters } from "../kinds.ts";
import { hasPeerTls } from "./addresses.ts";
import { annotationOf, selectorOf } from "./annotations.ts";
import { readLogin } from "./login.ts";
import { isMemberPod } from "./ownership.ts";
import { hasCondition, isRunning } from "./pod-status.ts";
import { setupOf } from "./tls/member-setup.ts";
import { endpointOf, missingCertificate, readTls } from "./tls/read-secrets.ts";

/** The running members by Pod IP, with the operator's credentials. */
export async function clusterEndpoints(client: KubeClient, cluster: EtcdCluster): Promise<Endpoint[]> {
  const { name, namespace = "" } = cluster.metadata;
  const parsed = parseSpec(clusterSpec, cluster.spec);
  if (!parsed.ok) throw new Error(`EtcdCluster "${name}" is invalid: ${parsed.problem}`);

  const all = await client.list(pods, { namespace, labelSelector: selectorOf(name) });
  const running = all.filter((pod) => isMemberPod(cluster, pod) && isRunning(pod));
  // With other kinds of TLS than the Pods', the Secrets would be looked for under the names that the Pods have.
  const autoPeers = hasPeerTls(parsed.value)
    ? undefined
    : running.map((pod) => setupOf(pod)?.primary.autoPeers).find(Boolean);
  const named = { name, namespace, spec: { ...parsed.value, TLS: { ...parsed.value.TLS, autoPeers } } };
  const tls = await readTls(client, named, Date.now(), running);
  const problem = running.map((pod) => missingCertificate(named, tls, pod)).find(Boolean);
  if (problem) throw new Error(problem.message);
  // Back up a member that is suspected of corruption only if there is no other.
  const sound = running.filter((pod) => !annotationOf(pod, "evidence"));
  // A slow member answers last, and so would often seem to be the furthest ahead. It may be restarted at any moment.
  const quick = sound.filter((pod) => !annotationOf(pod, "slow"));
  const others = sound.length > 0 ? sound : running;
  const chosen = quick.some((pod) => hasCondition(pod, "Ready")) ? quick : others;
  const login = await readLogin(client, named, { stored: readClusterStatus(cluster.status), pods: running });
  return chosen.map((pod) => endpointOf(named, tls, pod, login));
}

/**
 * Reads a running cluster's revision, to show that nothing was written after the last change in its backup. Returns
 * undefined unless a member with quorum answers.
 */
export async function livePoint(client: KubeClient, ref: ObjectRef) {
  const time = Date.now();
  try {
    const cluster = await client.get(clusters, ref);
    const endpoints = cluster ? await clusterEndpoints(client, cluster) : [];
    const { clusterID, revision } = await memberWithQuorum(endpoints);
    return { clusterID, revision, time };
  } catch {
    return undefined;
  }
}
