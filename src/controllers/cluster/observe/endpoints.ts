/** Where other controllers reach a cluster's members. */
import { readClusterStatus } from "../../../api/cluster-status.ts";
import { clusterSpec } from "../../../api/cluster.ts";
import { parseSpec } from "../../../api/kind.ts";
import type { Endpoint } from "../../../etcd/connection.ts";
import { type KubeClient, pods } from "../../../framework/index.ts";
import type { EtcdCluster } from "../../shared/kinds.ts";
import { hasPeerTls } from "../model/addresses.ts";
import { annotationOf, selectorOf } from "../model/annotations.ts";
import { isMemberPod } from "../model/ownership.ts";
import { isRunning } from "../model/pod-status.ts";
import { setupOf } from "../model/tls-setup.ts";
import { readLogin } from "./login.ts";
import { endpointOf, missingCertificate, readTls } from "./tls.ts";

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
  const login = await readLogin(client, named, { stored: readClusterStatus(cluster.status), pods: running });
  return (sound.length > 0 ? sound : running).map((pod) => endpointOf(named, tls, pod, login));
}
