/**
 * The Prometheus metrics of EtcdBackups and their rehearsals. They are computed from status at each scrape, so they
 * outlive the process that did the work, and none outlives its object.
 */
import { Gauge, type Registry } from "prom-client";
import type { Verification } from "../../api/rehearsal.ts";
import { duration, milliseconds } from "../../api/units.ts";
import type { ObjectRef } from "../../framework/index.ts";
import type { EtcdBackup } from "../../resources/kinds.ts";

/** A backup for which `read` returns no finite number has no sample. */
function backupGauge(
  registry: Registry,
  list: () => EtcdBackup[],
  suffix: string,
  help: string,
  read: (backup: EtcdBackup) => number | undefined,
): Gauge {
  return new Gauge({
    name: `etcd_operator_backup_${suffix}`,
    help,
    labelNames: ["namespace", "name"],
    registers: [registry],
    collect() {
      this.reset();
      for (const backup of list()) {
        const { namespace, name } = backup.metadata;
        const value = read(backup);
        if (value !== undefined && Number.isFinite(value)) this.set({ namespace, name }, value);
      }
    },
  });
}

const epochSeconds = (date?: string) => Date.parse(date ?? "") / 1000;
const seconds = (text = "") => (duration.safeParse(text).success ? milliseconds(text) / 1000 : undefined);

export function registerBackupMetrics(
  registry: Registry,
  served: () => EtcdBackup[],
  lagOf: (ref: ObjectRef) => number | undefined,
): void {
  const gauge = (suffix: string, help: string, read: (backup: EtcdBackup) => number | undefined) =>
    backupGauge(registry, served, suffix, help, read);
  gauge("succeeded", "1 if the latest run stored a snapshot, 0 if it failed or none can start.", ({ status }) =>
    Number(status?.succeeded),
  );
  gauge("last_success_timestamp_seconds", "When the last good backup started.", ({ status }) =>
    epochSeconds(status?.lastSuccessDate),
  );
  gauge("next_run_timestamp_seconds", "When the next backup or retry is due.", ({ status }) =>
    epochSeconds(status?.nextRunDate),
  );
  gauge("last_duration_seconds", "How long the last good backup took.", ({ status }) =>
    seconds(status?.lastBackup?.duration),
  );
  gauge("last_size_bytes", "The stored size of the last good backup.", ({ status }) => status?.lastBackup?.size);
  gauge("lag_seconds", "How far back a continuous backup's store may be missing writes.", ({ metadata }) =>
    lagOf(metadata),
  );
}

export function registerRehearsalMetrics(registry: Registry, rehearsed: () => EtcdBackup[]): void {
  const gauge = (name: string, help: string, read: (verification: Verification) => number | undefined) =>
    backupGauge(registry, rehearsed, `verify_${name}`, help, ({ status }) => read(status?.verification ?? {}));
  gauge("succeeded", "1 if the latest rehearsal succeeded, 0 if it failed.", ({ last }) => Number(last?.succeeded));
  gauge("duration_seconds", "How long the latest rehearsal took.", ({ last }) => parseFloat(last?.duration ?? ""));
  gauge("last_success_timestamp_seconds", "When the last good rehearsal started.", ({ lastSuccessDate }) =>
    epochSeconds(lastSuccessDate),
  );
  gauge(
    "next_run_timestamp_seconds",
    "When the next rehearsal is due. It stays in the past until that has ended.",
    ({ nextRunDate }) => epochSeconds(nextRunDate),
  );
}
