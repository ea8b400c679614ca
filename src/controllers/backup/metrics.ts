/** The Prometheus metrics of EtcdBackups. */
import type { Registry } from "prom-client";
import { duration, milliseconds } from "../../api/units.ts";
import type { ObjectRef } from "../../framework/index.ts";
import type { EtcdBackup } from "../../resources/kinds.ts";
import { backupGauge } from "../shared/backup-gauge.ts";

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
