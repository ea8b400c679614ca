/** Says what the controller would do with a cluster as it stands. It only reads. */
import { EtcdSession } from "../../etcd/admin.ts";
import type { KubeClient } from "../../framework/index.ts";
import { annotationOf } from "../../resources/cluster/annotations.ts";
import { type EtcdCluster, specOf } from "../../resources/kinds.ts";
import type { PodSettings } from "../../resources/pod-settings.ts";
import type { ClusterState } from "./model/state.ts";
import { namesOf } from "./model/steps.ts";
import { listObjects } from "./observe/caches.ts";
import { observe } from "./observe.ts";
import { assess } from "./assess.ts";
import { plan } from "./plan.ts";
import { statusOf } from "./status/status.ts";

/**
 * Reports an upgrade that the CoreOS operator left unfinished. The planner sees it only after it has annotated the old
 * Pods, but a user needs to know beforehand.
 */
function unfinishedUpgrade({ members, target }: ClusterState): string[] {
  const behind = members.filter(
    ({ pod }) => pod && !annotationOf(pod.object, "template") && annotationOf(pod.object, "version") !== target.version,
  );
  return behind.length > 0 ? [`would then move ${namesOf(behind)} to etcd ${target.version}, one at a time`] : [];
}

export async function preview(client: KubeClient, cluster: EtcdCluster, settings: PodSettings): Promise<string[]> {
  const spec = specOf(cluster);
  if (!spec.ok) return [`would only report that it is invalid: ${spec.problem}`];
  const objects = await listObjects(client, cluster);
  using etcd = new EtcdSession(new AbortController().signal);
  const state = assess(await observe({ client, etcd, now: Date.now, ...settings }, objects, spec.value));
  const decisions = plan(state);
  const waits = decisions.filter(({ kind }) => kind === "wait");
  const { conditions = [] } = statusOf(state, waits);
  const notable = conditions.filter(
    ({ type, status }) => type === "Available" || (type !== "Progressing" && status === "True"),
  );
  return [
    ...notable.map(({ type, status, message }) => `${type}=${status}${message ? `: ${message}` : ""}`),
    ...decisions.map(({ kind, message }) => (kind === "wait" ? `would wait: ${message}` : `would ${message}`)),
    ...(spec.value.paused ? [] : unfinishedUpgrade(state)),
    ...(decisions.length === 0 ? ["would change nothing"] : []),
  ];
}
