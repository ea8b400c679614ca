/** Decides an EtcdRestore's next step. To replace all data, it asks the cluster controller for a rebuild. */
import type { ClusterStatus } from "../../api/cluster-status.ts";
import type { ClusterSpec } from "../../api/cluster.ts";
import { conditionOf, type Parsed } from "../../api/kind.ts";
import type { Reason } from "../../api/reasons.ts";
import { type PastRebuild, outcomeOf } from "../../api/rebuild.ts";
import {
  type KeyCounts,
  type KeyProgress,
  type RestoreSpec,
  type RestoreStatus,
  staleAfter,
  confirmAnnotation,
  keysOnly,
  ranAnnotation,
} from "../../api/restore.ts";
import { isStandby } from "../../api/site.ts";
import { unknownRestoreFields } from "../../api/unknown-fields.ts";
import type { ConfigMap } from "../../framework/index.ts";
import type { EtcdCluster, EtcdRestore } from "../../resources/kinds.ts";

export interface Target {
  object: EtcdCluster;
  spec: Parsed<ClusterSpec>;
  status: ClusterStatus;
  /** Why this operator does not manage it. */
  unmanaged?: string;
}

export interface Observation {
  restore: EtcdRestore;
  spec: Parsed<RestoreSpec>;
  cluster?: Target;
  receipt?: ConfigMap;
  now: number;
}

export interface Report {
  /** The phase is also the reason of the restore's conditions and Events. */
  phase: Extract<
    Reason,
    "Pending" | "Refused" | "Seeding" | "Stopping" | "Opening" | "Writing" | "Succeeded" | "Failed"
  >;
  message: string;
  after?: number;
  keys?: KeyCounts;
  progress?: KeyProgress;
}

export type Step =
  | ({ kind: "report" } & Report)
  | { kind: "acceptConfirmation" }
  | { kind: "request"; spec: RestoreSpec; cluster: Target }
  | { kind: "writeKeys"; progress: KeyProgress; cluster: Target };

/** How long to wait for a missing cluster, or to retry a transient fault. */
export const retryLimit = 300_000;

/** kube-proxy applies new endpoints within a second. */
const routingDelay = 1000;

const report = (phase: Report["phase"], message: string, after?: number): Step => ({
  kind: "report",
  phase,
  message,
  after,
});

/** Whether the CoreOS operator finished this restore. It wrote no phase. */
const wasRunByCoreOS = (status: RestoreStatus | undefined) =>
  !status?.phase && (status?.succeeded !== undefined || Boolean(status?.reason));

export const hasEnded = (status: RestoreStatus | undefined) =>
  wasRunByCoreOS(status) || status?.phase === "Succeeded" || status?.phase === "Failed";

/** The time since it was created, or last confirmed. */
export const ageOf = ({ restore, now }: Observation) =>
  now - Date.parse(restore.status?.confirmedAt ?? restore.metadata.creationTimestamp ?? "");

/** Once a restore of keys has begun, it follows its status and no longer its spec. */
function continueKeys(progress: KeyProgress, cluster: Target | undefined): Step {
  const { clusterID = progress.clusterID } = cluster?.status ?? {};
  if (!cluster || clusterID !== progress.clusterID) {
    return report("Failed", "the cluster was deleted or rebuilt while its keys were being restored");
  }
  const problem = obstacle(cluster);
  return problem
    ? report("Writing", `waiting for EtcdCluster "${cluster.object.metadata.name}": ${problem}`)
    : { kind: "writeKeys", progress, cluster };
}

/** The restored members lost quorum before they served, so the outcome is that of the cluster's own repairs. */
function afterLostQuorum(past: PastRebuild, status: ClusterStatus): Step {
  const later = status.rebuilds?.slice(0, status.rebuilds.indexOf(past)) ?? [];
  const replacement = later.find(({ failure, survivors, rewound }) => !failure && (!survivors || rewound));
  if (replacement)
    return report("Failed", `the restored members lost quorum, and were rebuilt from ${replacement.source}`);
  // During another rebuild, it may be other data that is available.
  return !status.rebuild && conditionOf(status, "Available")?.status === "True"
    ? report("Succeeded", outcomeOf(past))
    : report(
        "Opening",
        `the data is restored, but its members lost quorum before they served: ${status.reason ?? "see the EtcdCluster"}`,
      );
}

function progress({ restore, cluster, now }: Observation): Step | undefined {
  if (restore.status?.progress) return continueKeys(restore.status.progress, cluster);
  const { rebuild, rebuilds = [], conditions = [] } = cluster?.status ?? {};
  const past = rebuilds.find(({ id }) => id === restore.metadata.uid);
  if (past?.failure) return report("Failed", past.failure);
  if (past?.lostQuorum) return afterLostQuorum(past, cluster?.status ?? {});
  if (past) {
    const left = Date.parse(past.time) + routingDelay - now;
    return left > 0 ? report("Opening", "waiting for the client Service", left) : report("Succeeded", outcomeOf(past));
  }
  if (rebuild && rebuild.id === restore.metadata.uid) {
    const phase = rebuild.phase === "Stopping" || rebuild.phase === "Opening" ? rebuild.phase : "Seeding";
    return report(
      phase,
      conditions.find(({ type }) => type === "Progressing")?.message ?? `restoring ${rebuild.source}`,
    );
  }
  const requested = ["Seeding", "Stopping", "Opening"].includes(restore.status?.phase ?? "");
  const problem = "the cluster, or its status, was deleted during the restore";
  const doubt = restore.status?.phase === "Seeding" ? "" : ", and its PVCs may already hold the restored data";
  return requested ? report("Failed", problem + doubt) : undefined;
}

/** Refuses a restore that may not be what its author wants now, until a person confirms it. */
function refusalOf(observation: Observation): Step | undefined {
  const { restore, spec, receipt, cluster } = observation;
  const { uid, annotations = {}, name, namespace, creationTimestamp } = restore.metadata;
  const isStale = cluster && !obstacle(cluster) && ageOf(observation) > staleAfter;
  if (restore.status?.confirmedAt && !isStale) return undefined;

  const ofKeys = spec.ok && spec.value.keys !== undefined;
  const ranBefore = [receipt?.data?.["uid"], annotations[ranAnnotation]].some(
    (ran) => ran !== undefined && ran !== uid && !(ofKeys && ran === keysOnly),
  );
  const concerns = [
    ranBefore && "a restore of this name, source and cluster has run before, and would rewind the data",
    isStale &&
      `the restore has waited since ${restore.status?.confirmedAt ?? creationTimestamp}, and may no longer be wanted`,
    cluster?.status.v2Keys &&
      !ofKeys &&
      "the cluster has keys in etcd's v2 store, which no snapshot holds, and they would be lost",
  ].filter(Boolean);
  if (concerns.length === 0) return undefined;
  const cure = `kubectl annotate --overwrite -n ${namespace} etcdrestore ${name} ${confirmAnnotation}=${uid}`;
  return report("Refused", `${concerns.join("; ")}; to go ahead, run: ${cure}`);
}

function obstacle({ object, spec, status, unmanaged }: Target): string | undefined {
  if (unmanaged) return `it is not managed here: ${unmanaged}`;
  if (object.metadata.deletionTimestamp) return "it is being deleted";
  if (!spec.ok) return `it is invalid: ${spec.problem}`;
  if (spec.value.paused) return "it is paused; unset spec.paused";
  if (spec.value.hibernated) return "it is hibernated; unset spec.hibernated";
  if (status.observedGeneration === undefined) return "the cluster controller has not seen it yet";
  return status.rebuild && `it is being rebuilt from ${status.rebuild.source}`;
}

export function plan(observation: Observation): Step {
  const { restore, spec, cluster } = observation;
  const begun = progress(observation);
  if (begun && begun.kind !== "writeKeys") return begun;
  // Such a field may narrow what is overwritten, so not even a confirmation lets the restore go on without it.
  const unknown = unknownRestoreFields(restore.spec);
  if (unknown.length > 0) {
    const cure = "if that is misspelt, create another EtcdRestore, and otherwise upgrade the operator";
    return report(begun ? "Writing" : "Refused", `this operator does not know ${unknown.join(", ")}; ${cure}`);
  }
  if (begun) return begun;
  if (!spec.ok) return report("Failed", spec.problem);
  if (restore.metadata.annotations?.[confirmAnnotation] === restore.metadata.uid) return { kind: "acceptConfirmation" };
  const refusal = refusalOf(observation);
  if (refusal) return refusal;
  const subject = `EtcdCluster "${spec.value.etcdCluster.name}"`;
  if (!cluster) {
    const left = retryLimit - ageOf(observation);
    return left > 0
      ? report("Pending", `waiting for ${subject} to exist`, left)
      : report("Failed", `${subject} does not exist; create it first`);
  }
  // Left to wait, it would replace the data as soon as this site became the primary.
  if (isStandby(cluster.status) && cluster.status.site?.primary && !cluster.status.site.term)
    return report("Failed", `${subject} is a standby site; restore at the primary, ${cluster.status.site.primary}`);
  const problem = obstacle(cluster);
  return problem
    ? report("Pending", `waiting for ${subject}: ${problem}`)
    : { kind: "request", spec: spec.value, cluster };
}
