/**
 * Reads what `top` and `usage` know of a cluster, for the checks. A snapshot costs a member something, so one is read
 * only if the conditions or the metrics show a shortage that it can explain.
 */
import { conditionOf } from "../../../api/kind.ts";
import { valueIn } from "../../../etcd/prometheus-text.ts";
import { isForbidden, messageOf } from "../../../framework/index.ts";
import { isRunning } from "../../../resources/cluster/pod-status.ts";
import type { ClusterUsage } from "../../backup-reader/cluster-usage.ts";
import { type Cluster, memberPods } from "../shared/clusters.ts";
import { parseMemberMetrics, scrapeMember } from "../shared/member-metrics.ts";
import { ForwardingForbidden } from "../shared/port-forward.ts";
import type { Session } from "../shared/session.ts";
import { slowRequestsOf, withSenders } from "../top/read-logs.ts";
import type { SlowRequests } from "../top/slow-requests.ts";
import { type Advice, adviceFor, circumstancesOf, isNearQuota } from "../usage/advice.ts";
import { measureUsage } from "../usage/measure.ts";

/** From one member's metrics. The leases are counted since it started. */
export interface Gauges {
  fileBytes?: number;
  quotaBytes?: number;
  leasesGranted?: number;
  leasesEnded?: number;
}

export interface Load {
  gauges?: Gauges[];
  slowRequests?: SlowRequests[];
  usage?: ClusterUsage & { advice: Advice[] };
}

export const logPeriod = 600_000;

function gaugesIn(metrics: string): Gauges {
  const { size, quota } = parseMemberMetrics(metrics);
  return {
    fileBytes: size,
    quotaBytes: quota || undefined,
    leasesGranted: valueIn(metrics, "etcd_debugging_lease_granted_total"),
    leasesEnded: valueIn(metrics, "etcd_debugging_lease_revoked_total"),
  };
}

/** Clients that work as they should end most of their leases, or hold fewer. */
export const leaksLeases = ({ leasesGranted = 0, leasesEnded = 0 }: Gauges) =>
  leasesGranted - leasesEnded >= 10_000 && leasesEnded < leasesGranted / 10;

export const isShortOfRoom = ({ status }: Cluster, gauges: Gauges[] = []) =>
  ["NoSpace", "LowSpace", "LowMemory"].some((type) => conditionOf(status, type)?.status === "True") ||
  gauges.some(({ fileBytes = 0, quotaBytes }) => isNearQuota(fileBytes, quotaBytes));

/** What cannot be read is named in `skipped` if RBAC is the cause, and otherwise in `warnings`. */
export async function readLoad(session: Session, cluster: Cluster, { snapshot }: { snapshot: boolean }) {
  const [skipped, warnings] = [new Set<string>(), new Set<string>()];
  const attempt = <T>(what: string, permission: string, work: Promise<T>) =>
    work.catch((error: unknown) => {
      if (isForbidden(error) || error instanceof ForwardingForbidden) skipped.add(`${what} (${permission})`);
      else warnings.add(`cannot check ${what}: ${messageOf(error)}`);
      return undefined;
    });

  async function read(): Promise<Load> {
    const { spec } = cluster;
    const pods = (await attempt("the load", "list pods", memberPods(session, cluster)))?.filter(isRunning) ?? [];
    if (!spec || pods.length === 0) return {};
    const valid = { ...cluster, spec };
    const members = await Promise.all(
      pods.map(async (pod) => ({
        metrics: await attempt("space and leases", "get pods/portforward", scrapeMember(session, valid, pod)),
        log: await attempt("slow requests", "get pods/log", slowRequestsOf(session, pod, logPeriod)),
      })),
    );
    const gauges = members.flatMap(({ metrics }) => (metrics ? gaugesIn(metrics) : []));
    const requests = members.flatMap(({ log }) => log?.requests ?? []);
    const slowRequests = await attempt("slow requests", "list pods", withSenders(session, cluster.namespace, requests));
    if (!snapshot || !(isShortOfRoom(cluster, gauges) || gauges.some(leaksLeases))) return { gauges, slowRequests };
    const usage = await attempt(
      "what takes the space",
      "those of kubectl etcd usage",
      measureUsage(session, valid, pods),
    );
    return {
      gauges,
      slowRequests,
      usage: usage && { ...usage, advice: adviceFor(usage, circumstancesOf(cluster, pods)) },
    };
  }
  return { load: await read(), skipped: [...skipped], warnings: [...warnings] };
}
