/** Exports each cluster's state as metrics. They are rebuilt on every scrape, so a series disappears with its cause. */
import { Gauge, type Registry } from "prom-client";
import type { ClusterStatus } from "../../../api/cluster-status.ts";
import type { ObjectRef } from "../../../framework/index.ts";
import { certificateDates } from "../../../resources/cluster/tls/read-secrets.ts";
import { alarmsOf } from "../model/members.ts";
import type { ClusterState, Member } from "../model/state.ts";
import { spaceOf } from "../rules/common/database-size.ts";
import { suspicionOf } from "../rules/common/member-health.ts";
import { closureOf } from "../rules/common/progress.ts";
import { checksHashes } from "../rules/maintenance/corruption.ts";
import { volumeTooSmall } from "../rules/maintenance/problems.ts";

const gauges = {
  available: ["1 while the cluster serves clients."],
  degraded: ["1 while the condition Degraded holds."],
  warning: ["1 while the condition holds: LowSpace, LowMemory, SlowMember or Colocated.", "condition"],
  observed_timestamp_seconds: ["When the operator last finished a pass over the cluster."],
  members_desired: ["spec.size, or 0 while hibernated or at a standby site."],
  members: ["Voters."],
  members_healthy: ["Voters that have caught up with a quorum."],
  has_quorum: ["1 while a member confirms a quorum."],
  volume_too_small: ["1 while a member's volume can fill before etcd's quota is reached."],
  alarm: ["1 while etcd has raised the alarm.", "alarm"],
  member_is_leader: ["1 for the member that leads.", "member"],
  member_corrupt: ["1 while the member's data is in doubt.", "member"],
  db_size_bytes: ["The size of the member's database file.", "member"],
  db_size_in_use_bytes: ["The part of that file which is in use.", "member"],
  db_quota_bytes: ["The size at which the member raises NOSPACE.", "member"],
  defragmentation_timestamp_seconds: ["When the member's last defragmentation ended.", "member"],
  defragmentation_failed: ["1 if that one failed.", "member"],
  hash_check_timestamp_seconds: ["When this process last compared the members' hashes."],
  hash_check_failed: ["1 if the last check could not compare them."],
  site_primary: ["1 at the primary site, and 0 at a standby."],
  site_promotable: ["1 while a standby site could take over."],
  site_primary_heard_timestamp_seconds: ["At a standby site, when the primary last reported."],
  site_newest_data_timestamp_seconds: ["At a standby site, when the last write in the store was made."],
  certificate_start_timestamp_seconds: ["When the certificate became valid.", "use"],
  certificate_expiry_timestamp_seconds: ["When the certificate expires.", "use"],
} as const satisfies Record<string, [help: string, label?: string]>;

/** A value that is undefined gets no series. */
export type GaugeValue = [gauge: keyof typeof gauges, value: number | boolean | undefined, label?: string];

function ofMember(state: ClusterState, member: Member): GaugeValue[] {
  const { name, answer } = member;
  const space = answer && spaceOf(state, member);
  const last = state.stored.maintenance?.defragmented?.find((past) => past.member === name);
  return [
    ["member_is_leader", member.leader, name],
    ["member_corrupt", suspicionOf(member) !== undefined, name],
    ["db_size_bytes", space?.size, name],
    ["db_size_in_use_bytes", space?.inUse, name],
    ["db_quota_bytes", space?.quota, name],
    ["defragmentation_timestamp_seconds", last && Date.parse(last.time) / 1000, name],
    ["defragmentation_failed", last && last.outcome === "Failed", name],
  ];
}

/** A switchover that is stuck leaves no site serving, so the one that the store names as the primary must raise the alert. */
function isMeantToStop(state: ClusterState): boolean {
  const [closure, { site }] = [closureOf(state), state.record];
  return closure !== undefined && (closure.reason === "Hibernated" || site?.primary !== site?.name);
}

function ofObserved(state: ClusterState): GaugeValue[] {
  const { spec, voters, quorum, tls, maintenance } = state;
  const raised = (type: "Nospace" | "Corrupt") => alarmsOf(state, type)?.some(Boolean);
  return [
    ["members_desired", isMeantToStop(state) ? 0 : spec.size],
    ["members", voters.length],
    ["members_healthy", voters.filter(({ healthy }) => healthy).length],
    ["has_quorum", quorum !== undefined],
    ["volume_too_small", volumeTooSmall(state) !== undefined],
    ["alarm", raised("Nospace"), "NOSPACE"],
    ["alarm", raised("Corrupt"), "CORRUPT"],
    ["hash_check_timestamp_seconds", maintenance?.comparedAt && maintenance.comparedAt / 1000],
    ["hash_check_failed", checksHashes(state) && Boolean(maintenance?.verdict && !maintenance.verdict.groups)],
    ...voters.flatMap((voter) => ofMember(state, voter)),
    ...certificateDates(tls).flatMap(({ use, notBefore, notAfter }): GaugeValue[] => [
      ["certificate_start_timestamp_seconds", notBefore / 1000, use],
      ["certificate_expiry_timestamp_seconds", notAfter / 1000, use],
    ]),
  ];
}

/** A cluster whose spec is invalid is not observed. */
export const valuesOfPass = (state: ClusterState | undefined, now: number): GaugeValue[] => [
  ["observed_timestamp_seconds", now / 1000],
  ...(state ? ofObserved(state) : []),
];

const warnings = ["LowSpace", "LowMemory", "SlowMember", "Colocated"];

export function valuesOfStatus({ conditions = [], site }: ClusterStatus): GaugeValue[] {
  const types = ["Available", "Degraded", "Primary", "Promotable"];
  const [available, degraded, primary, promotable] = types.map((type) => conditions.find((each) => each.type === type));
  return [
    ["site_primary", primary && primary.status === "True"],
    ["site_promotable", promotable && promotable.status === "True"],
    ["site_primary_heard_timestamp_seconds", Date.parse(site?.primaryHeard ?? "") / 1000],
    ["site_newest_data_timestamp_seconds", Date.parse(site?.newestData?.date ?? "") / 1000],
    ["available", available && available.reason !== "InvalidSpec" ? available.status === "True" : undefined],
    ["degraded", degraded && degraded.status === "True"],
    ...warnings.map((type): GaugeValue => ["warning", conditions.some((each) => each.type === type), type]),
  ];
}

export function registerClusterMetrics(
  registry: Registry,
  current: () => (ObjectRef & { values: GaugeValue[] })[],
): void {
  for (const [gauge, [help, label]] of Object.entries<readonly [string, string?]>(gauges)) {
    new Gauge({
      name: `etcd_operator_cluster_${gauge}`,
      help,
      labelNames: ["namespace", "name", ...(label ? [label] : [])],
      registers: [registry],
      collect() {
        this.reset();
        for (const { namespace, name, values } of current()) {
          for (const [of, value, detail] of values) {
            if (of !== gauge || !Number.isFinite(Number(value))) continue;
            this.set({ namespace, name, ...(label && { [label]: detail }) }, Number(value));
          }
        }
      },
    });
  }
}
