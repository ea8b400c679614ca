/** Parses an EtcdBackup's spec into what a run needs. It applies defaults and merges alternative field names. */
import { backupSpec, type BackupSpec, wantsEncryption } from "../../../api/backup.ts";
import { parseSpec } from "../../../api/kind.ts";
import type { Explanation } from "../../../api/reasons.ts";
import { milliseconds } from "../../../api/units.ts";
import { type Destination, destinationOf } from "../../../resources/storage/destination.ts";
import { longestTimer } from "../../../runtime/time.ts";
import type { Retention } from "../../../snapshots/retention/retention.ts";
import { type Address, parseAddress } from "../../shared/etcd-addresses.ts";
import { faultOf } from "./reports.ts";
import { parseSchedule, type Schedule } from "./schedule.ts";

export type Source =
  { cluster: string } | { addresses: Address[]; tlsSecret?: string; credentials?: { secret: string; key?: string } };

export interface BackupConfig {
  source: Source;
  destination: Destination;
  /** Absent for a one-shot backup, as is `retention`. */
  schedule?: Schedule;
  retention?: Retention;
  /** In milliseconds. */
  timeout: number;
  /** The spec sets no timeout, so it counts only the time in which no data moves. */
  onlyStalls: boolean;
  overwrite: boolean;
  suspended: boolean;
  continuous?: { flushInterval: number };
  compression?: "zstd";
  keySecret?: string;
  /** The spec neither turns encryption on nor off. */
  omitsEncryption: boolean;
  /** The name of the EtcdCluster to store a copy of. */
  includeCluster?: string;
}

export type ParsedConfig =
  { config: BackupConfig; invalid?: undefined } | { config?: undefined; invalid: Explanation & { oneShot: boolean } };

const positive = (value?: number) => (value && value > 0 ? value : undefined);
const hourly: Schedule = (time) => time + 3_600_000;

export function parseConfig(stored: unknown): ParsedConfig {
  const spec = parseSpec(backupSpec, stored);
  if (!spec.ok) return { invalid: { reason: "InvalidSpec", message: spec.problem, oneShot: false } };
  try {
    return { config: configOf(spec.value) };
  } catch (error) {
    const { schedule, backupIntervalInSecond } = spec.value.backupPolicy ?? {};
    return { invalid: { ...faultOf(error), oneShot: !schedule && !backupIntervalInSecond && !spec.value.continuous } };
  }
}

function configOf(spec: BackupSpec): BackupConfig {
  const { backupPolicy: policy = {}, etcdCluster, etcdEndpoints = [] } = spec;
  const tlsSecret = spec.clientTLSSecret || undefined;
  const credentials = spec.credentialsSecret ? { secret: spec.credentialsSecret, key: spec.passwordKey } : undefined;
  const schedule = parseSchedule(policy) ?? (spec.continuous && hourly);
  const maxBackups = positive(policy.maxBackups) ?? positive(policy.maxBackup);
  const maxAge = positive(policy.maxAge ? milliseconds(policy.maxAge) : undefined);
  // The CoreOS operator ignored this spelling, so nobody has asked for its snapshots to be deleted.
  const sparesInherited = !positive(policy.maxBackups) && !maxAge;
  return {
    destination: destinationOf(spec.storageType, spec),
    source: etcdCluster
      ? { cluster: etcdCluster.name }
      : {
          addresses: etcdEndpoints.map((text) => parseAddress("spec.etcdEndpoints", text, Boolean(tlsSecret))),
          tlsSecret,
          credentials,
        },
    schedule,
    retention: schedule && (maxBackups || maxAge) ? { maxBackups, maxAge, sparesInherited } : undefined,
    timeout: Math.min((positive(policy.timeoutInSecond) ?? 60) * 1000, longestTimer),
    onlyStalls: positive(policy.timeoutInSecond) === undefined,
    overwrite: !schedule && Boolean(policy.overwrite),
    suspended: Boolean(policy.suspend),
    continuous: spec.continuous && { flushInterval: milliseconds(spec.continuous.flushInterval ?? "1s") },
    compression: spec.compression === "zstd" ? "zstd" : undefined,
    keySecret: wantsEncryption(spec) ? spec.encryption?.secret : undefined,
    omitsEncryption: !spec.encryption,
    includeCluster: spec.includeCluster ? etcdCluster?.name : undefined,
  };
}
