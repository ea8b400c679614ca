/**
 * Works out which procedures are under way and what they hold back, and keeps their records. The records are in the
 * status, which survives `kubectl replace`, with a copy in an annotation, which survives the loss of the status.
 */
import * as z from "zod";
import { type ClusterStatus, procedureRecord, readClusterStatus } from "../../api/cluster-status.ts";
import { parseJson, timestamp } from "../../api/kind.ts";
import { annotationKeys, annotationOf } from "../../resources/cluster/annotations.ts";
import { clusters, type EtcdCluster } from "../../resources/kinds.ts";
import { procedures, table } from "./holds.ts";
import { effects, heldBy, type Hold } from "./model/effects.ts";
import type { Procedure, Progress, Row } from "./model/procedure.ts";
import { type ClusterState, type UnderWay, underWay } from "./model/state.ts";
import type { Step } from "./model/steps.ts";
import { mergeEdit } from "./rules/common/patches.ts";

/** The holds that apply to a procedure: those above its own row, or all of them if it has none in force. */
export function holdsOn({ holds }: ClusterState, { name }: Procedure): { holds: Hold[] } {
  const own = holds.findIndex((hold) => hold.name === name);
  return { holds: own < 0 ? holds : holds.slice(0, own) };
}

function recordOf(state: ClusterState, procedure: Procedure): (UnderWay & Progress) | undefined {
  const { name } = procedure;
  const stored = state.stored.procedures?.find((record) => record.name === name);
  const progress = procedure.progress(state, stored);
  if (!progress) return undefined;
  const isSamePhase = stored && stored.phase === progress.phase && stored.subject === progress.subject;
  return { name, ...progress, since: progress.since ?? (isSamePhase ? stored.since : timestamp(state.now)) };
}

/** A procedure that waits for another holds nothing back. One that a circumstance has merely halted still does. */
function holdOf(state: ClusterState, row: Row): Hold[] {
  const { procedure } = row;
  if (row.allows.length === effects.length) return [];
  if (!procedure) return row.when(state) ? [{ ...row, name: row.circumstance }] : [];
  const phase = underWay(state, procedure.name)?.phase;
  const fits = phase && (!row.when || row.when(state, phase));
  const earlier = { holds: state.holds.filter(({ name }) => underWay(state, name)) };
  const isInForce = state.holds.some(({ name }) => name === procedure.name);
  return fits && !isInForce && !heldBy(earlier, procedure.effect) ? [{ ...row, name: procedure.name }] : [];
}

export function withProcedures(assessed: Omit<ClusterState, "procedures" | "holds">): ClusterState {
  const found: (UnderWay & Progress)[] = [];
  const state: ClusterState = { ...assessed, procedures: found, holds: [] };
  for (const procedure of procedures) {
    const record = recordOf(state, procedure);
    if (record) found.push(record);
  }
  for (const row of table) state.holds.push(...holdOf(state, row));
  for (const procedure of procedures) {
    const record = found.find(({ name }) => name === procedure.name);
    const hold = record && !record.isComplete && heldBy(holdsOn(state, procedure), record.effect ?? procedure.effect);
    if (hold) Object.assign(record, { waitsFor: hold.name, waiting: `${procedure.title} waits while ${hold.while}` });
  }
  const records = found.length > 0 ? found.map((record) => procedureRecord.parse(record)) : undefined;
  return { ...state, record: { ...state.record, procedures: records } };
}

/** The cluster ID keeps an old copy of the EtcdCluster from resuming a procedure on other data. */
const copy = z.object({ clusterID: z.string(), records: z.array(procedureRecord) });

export function copyProcedureRecords({ cluster, record }: ClusterState): Step | undefined {
  const { clusterID } = record;
  const records = (record.procedures ?? [])
    .filter(({ name }) => procedures.some((procedure) => procedure.name === name && "resume" in procedure))
    .map(({ name, phase, since, subject }) => ({ name, phase, since, subject }));
  const wanted = records.length > 0 ? JSON.stringify({ clusterID, records }) : undefined;
  if (!clusterID || cluster.metadata.deletionTimestamp || annotationOf(cluster, "procedures") === wanted)
    return undefined;
  const edit = mergeEdit(clusters, cluster, {
    metadata: { annotations: { [annotationKeys.procedures]: wanted ?? null } },
  });
  const message = "copy the procedures' phases into an annotation";
  return { kind: "patch", edits: [edit], reason: "Preparing", bookkeeping: true, message };
}

/** Completes a lost status from the annotation. `clusterID` is that of the cluster's Pods and PVCs. */
export function withResumedProcedures(cluster: EtcdCluster, clusterID: string | undefined): EtcdCluster {
  const stored = readClusterStatus(cluster.status);
  const { records = [], clusterID: copiedFrom } = parseJson(copy, annotationOf(cluster, "procedures")) ?? {};
  if (stored.clusterID || !clusterID || copiedFrom !== clusterID) return cluster;
  const resumed = records.map((record) => procedures.find(({ name }) => name === record.name)?.resume?.(record));
  return { ...cluster, status: Object.assign({ procedures: records }, ...resumed, stored) as ClusterStatus };
}
