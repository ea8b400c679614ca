/** Rehearsals' metrics. They are read from status, so they outlive the process that ran the rehearsal. */
import { Gauge, type Registry } from "prom-client";
import type { Verification } from "../../api/rehearsal.ts";
import type { EtcdBackup } from "../shared/kinds.ts";

export function rehearsalMetrics(registry: Registry, rehearsed: () => EtcdBackup[]): void {
  const gauge = (name: string, help: string, read: (verification: Verification) => number | undefined) =>
    new Gauge({
      name: `etcd_operator_backup_verify_${name}`,
      help,
      labelNames: ["namespace", "name"],
      registers: [registry],
      collect() {
        this.reset();
        for (const { metadata, status } of rehearsed()) {
          const value = read(status?.verification ?? {});
          if (Number.isFinite(value)) this.set({ namespace: metadata.namespace, name: metadata.name }, value ?? 0);
        }
      },
    });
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
