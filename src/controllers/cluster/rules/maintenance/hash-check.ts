/** Decides when the members' hashes are compared to detect corruption, and which members take part. */
import { crc32 } from "node:zlib";
import { maintenanceDefaults } from "../../../../api/maintenance.ts";
import { milliseconds } from "../../../../api/units.ts";
import { supports } from "../../../../etcd/versions.ts";
import { heldBy } from "../../model/effects.ts";
import type { HashCheck } from "../../model/jobs.ts";
import { isAlarmed } from "../../model/members.ts";
import type { ClusterState } from "../../model/state.ts";
import { suspectsOf } from "../common/member-health.ts";

export const checksHashes = ({ spec, voters }: ClusterState) =>
  spec.maintenance?.hashCheck?.enabled !== false &&
  voters.length > 1 &&
  voters.every(({ version }) => version === undefined || supports(version, "hashKV"));

/** Identifies the healthy voters and the alarm state. A check's result is valid only while these stay the same. */
export const conditionsKeyOf = (state: ClusterState) =>
  [...state.voters.flatMap(({ id, healthy }) => (healthy ? id : [])), isAlarmed(state, "Corrupt")].join();

/** Returns undefined if no check can be made at the moment. */
export function hashCheckOf(state: ClusterState): HashCheck | undefined {
  const { cluster, spec, stored, quorum, voters, now } = state;
  if (!checksHashes(state) || !quorum || heldBy(state, "checkData") || stored.maintenance?.defragmenting)
    return undefined;
  const members = voters.flatMap(({ name, healthy, answer }) => (healthy && answer ? { ...answer, name } : []));
  // Different etcd releases hash different things.
  if (members.length < 2 || new Set(members.map(({ version }) => version)).size > 1) return undefined;
  const interval = milliseconds(spec.maintenance?.hashCheck?.interval ?? maintenanceDefaults.hashInterval);
  const staggered = now + crc32(cluster.metadata.uid ?? "");
  return {
    slot: Math.floor(staggered / interval),
    nextIn: interval - (staggered % interval),
    conditionsKey: conditionsKeyOf(state),
    urgent: suspectsOf(state).length > 0 || isAlarmed(state, "Corrupt"),
    members,
  };
}
