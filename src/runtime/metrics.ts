/** The framework's own metrics. No label names an object, so their number does not grow with the cluster. */
import { Counter, Gauge, Histogram, type Registry } from "prom-client";

const buckets = [0.005, 0.025, 0.1, 0.5, 2.5, 10, 60];

export type Metrics = ReturnType<typeof createMetrics>;

export function createMetrics(operator: string, registry: Registry) {
  const prefix = operator.replace(/\W/g, "_").replace(/^\d/, "_$&");
  const metric = (name: string, help: string, ...labelNames: string[]) => ({
    name: `${prefix}_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const queues = new Map<string, { depth: number; running: number }>();
  const queueGauge = (name: string, help: string, field: "depth" | "running") =>
    new Gauge({
      ...metric(name, help, "controller"),
      collect() {
        for (const [controller, queue] of queues) this.set({ controller }, queue[field]);
      },
    });
  queueGauge("queue_depth", "Objects that wait for a worker.", "depth");
  queueGauge("reconciles_running", "Reconciles in progress.", "running");
  const total = new Counter(metric("reconciles_total", "Reconciles, by how they ended.", "controller", "result"));
  const duration = new Histogram({
    ...metric("reconcile_seconds", "Time that a reconcile took.", "controller"),
    buckets,
  });
  const wait = new Histogram({
    ...metric("queue_wait_seconds", "Time spent waiting for a worker.", "controller"),
    buckets,
  });
  return {
    queues,
    requests: new Counter(metric("api_requests_total", "Answers from the API server.", "method", "code")),
    leader: new Gauge(metric("leader", "1 while this process holds the Lease.", "lease")),
    paused: new Gauge(metric("paused", "1 while peering pauses this process.")),
    reconciled(controller: string, result: string, waitedMs: number, tookMs: number) {
      total.inc({ controller, result });
      wait.observe({ controller }, waitedMs / 1000);
      duration.observe({ controller }, tookMs / 1000);
    },
  };
}
