/**
 * Reads a member's size and progress from its metrics, through a port that the API server forwards. They change with
 * every write, so the operator keeps them out of status.
 */
import { get } from "node:http";
import type { Duplex } from "node:stream";
import { connect } from "node:tls";
import { readBody } from "../../../etcd/metrics.ts";
import { valueIn } from "../../../etcd/prometheus-text.ts";
import { supports } from "../../../etcd/versions.ts";
import type { Pod } from "../../../framework/index.ts";
import { hasClientTls, hasGrpcOnlyClientPort, ports } from "../../../resources/cluster/addresses.ts";
import { annotationOf } from "../../../resources/cluster/annotations.ts";
import { metricsVariable } from "../../../resources/cluster/etcd-container.ts";
import { etcdSpecOf } from "../../../resources/cluster/pod-status.ts";
import { endpointOf, readTls } from "../../../resources/cluster/tls/read-secrets.ts";
import { type ValidCluster, withTlsOf } from "./clusters.ts";
import { forward } from "./port-forward.ts";
import type { Session } from "./session.ts";

export interface MemberMetrics {
  leads?: boolean;
  size?: number;
  inUse?: number;
  quota?: number;
  /** Raft indexes. */
  committed?: number;
  applied?: number;
}

const answerWithin = 10_000;

export function parseMemberMetrics(metrics: string): MemberMetrics {
  const gauge = (name: string) => valueIn(metrics, `etcd_${name}`);
  const leads = gauge("server_is_leader");
  return {
    leads: leads === undefined ? undefined : leads === 1,
    size: gauge("(?:debugging_)?mvcc_db_total_size_in_bytes"),
    inUse: gauge("mvcc_db_total_size_in_use_in_bytes"),
    quota: gauge("server_quota_backend_bytes"),
    committed: gauge("server_proposals_committed_total"),
    applied: gauge("server_proposals_applied_total"),
  };
}

function plainMetricsPort(pod: Pod): number | undefined {
  const urls = etcdSpecOf(pod)?.env?.find(({ name }) => name === metricsVariable)?.value ?? "";
  const port = /http:\/\/[^,]*:(\d+)/.exec(urls)?.[1];
  return port && supports(annotationOf(pod, "version") ?? "", "metricsPort") ? Number(port) : undefined;
}

/**
 * Uses a plain port if there is one. A TLS member without one, as with etcd 3.2 or the CoreOS operator, needs the
 * client certificate, and so the permission to read its Secret.
 */
async function connectToMetrics(session: Session, cluster: ValidCluster, pod: Pod): Promise<Duplex> {
  const port =
    hasClientTls(withTlsOf(cluster, pod).spec) || hasGrpcOnlyClientPort(pod) ? plainMetricsPort(pod) : ports.client;
  if (port) return forward(session, pod, port);
  const certificates = await readTls(session.client, cluster, Date.now(), [pod]);
  const { tls } = endpointOf(cluster, certificates, pod);
  if (!tls) throw new Error(certificates.problem?.message);
  return connect({ ...tls, servername: tls.serverName, socket: await forward(session, pod, ports.client) });
}

/** Resolves to the text that Prometheus would get. */
export function scrapeMember(session: Session, cluster: ValidCluster, pod: Pod): Promise<string> {
  return new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(`no answer within ${answerWithin / 1000} s`)), answerWithin).unref();
    connectToMetrics(session, cluster, pod).then((socket) => {
      get({ path: "/metrics", createConnection: () => socket }, (response) => {
        if (response.statusCode === 200) readBody(response).then(resolve, reject);
        else reject(new Error(`its metrics answered ${response.statusCode}`));
      }).on("error", reject);
    }, reject);
  });
}

export const readMemberMetrics = (session: Session, cluster: ValidCluster, pod: Pod) =>
  scrapeMember(session, cluster, pod).then(parseMemberMetrics);
