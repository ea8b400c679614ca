/** Rehearsals' metrics. They are read from status, so they outlive the process that ran the rehearsal. */
import type { Registry } from "prom-client";
import type { Verification } from "../../api/rehearsal.ts";
import type { EtcdBackup } from "../../resources/kinds.ts";
import { backupGauge } from "../shared/backup-gauge.ts";

export function rehearsalMetrics(registry: Registry, rehearsed: () => EtcdBackup[]): void {
  const gauge = (name: string, help: string, read: (verification: Verification) => number | undefined) =>
    backupGauge(registry, rehearsed, `verify_${name}`, help, ({ status }) => read(status?.verification ?? {}));
  gauge("succeeded", "1 if the latest rehearsal succeeded, 0 if it failed.", ({ last }) => Number(last?.succeeded));
  gauge("duration_seconds", "How long the latest rehearsal took.", ({ last }) => parseFloat(last?.duration ?? ""));
  gauge(
    "last_success_timestamp_seconds",
    "When the last good rehearsal started.",
    ({ lastSuccessDate = "" }) => Date.parse(lastSuccessDate) / 1000,
  );
  gauge(
    "next_run_timestamp_seconds",
    "When the next rehearsal is due. It stays in the past until that has ended.",
    ({ nextRunDate = "" }) => Date.parse(nextRunDate) / 1000,
  );
}
