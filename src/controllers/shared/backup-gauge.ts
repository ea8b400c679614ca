/** Registers a gauge with a sample for each EtcdBackup. It is computed at each scrape, so none outlives its object. */
import { Gauge, type Registry } from "prom-client";
import type { EtcdBackup } from "../../resources/kinds.ts";

/** A backup for which `read` returns no finite number has no sample. */
export function backupGauge(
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
