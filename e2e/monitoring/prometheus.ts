// Extracts the chart's alert and dashboard queries, and starts a real Prometheus to run them.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import { parse } from "yaml";
import { chart } from "../../scripts/project.ts";
import type { Json } from "../lab/api.ts";
import { prometheusFolder } from "../lab/tools.ts";
import { defer, dial } from "../support/index.ts";

const shipped = (file: string) => parse(fs.readFileSync(`${chart}/monitoring/${file}`, "utf8"));

export const alertQueries: string[] = shipped("alerts.yaml").groups.flatMap(({ rules }) =>
  rules.map(({ expr }) => expr),
);

/** As Grafana would send them. A variable's query is reduced to its selector. */
export function dashboardQueries(namespace: string, cluster: string): string[] {
  const { panels, templating } = shipped("dashboard.json");
  return [
    ...panels.flatMap(({ targets = [] }) => targets.map(({ expr }) => expr)),
    ...templating.list.flatMap(({ query }) => /^label_values\((.*), \w+\)$/.exec(query)?.[1] ?? []),
  ].map((query) =>
    query.replaceAll("$namespace", namespace).replaceAll("$cluster", cluster).replaceAll("$__rate_interval", "5m"),
  );
}

/** The metrics that a query names: every word that is not a function, keyword or label. */
export const metricsIn = (query: string): string[] =>
  query
    .replaceAll(/\{[^}]*\}|\[[^\]]*\]|\b(by|on) \([^)]*\)|\boffset \w+/g, " ")
    .match(/\b[a-z_]\w*\b(?!\s*\()/g)!
    .filter((word) => !["and", "or", "unless", "max", "min", "sum"].includes(word));

export async function scrape(pod: Json, port: number): Promise<string> {
  const route = await dial(pod, port);
  return (await fetch(`http://${route.address}/metrics`)).text().finally(() => route.close());
}

/** Scrapes as the chart's PodMonitors ask, and evaluates its alerts. Resolves to a function that runs a query. */
export async function startPrometheus(operator: Json, members: Json[]) {
  const target = ({ metadata, status }: Json, port: number, labels = {}) => ({
    targets: [`${status.podIP}:${port}`],
    labels: { namespace: metadata.namespace, pod: metadata.name, ...labels },
  });
  const member = (pod: Json) => target(pod, 2381, { etcd_cluster: pod.metadata.labels.etcd_cluster });
  const config = {
    global: { scrape_interval: "2s", scrape_timeout: "2s", evaluation_interval: "2s" },
    rule_files: [`${chart}/monitoring/alerts.yaml`],
    scrape_configs: [
      { job_name: "operator", honor_labels: true, static_configs: [target(operator, 8080)] },
      { job_name: "members", static_configs: members.map(member) },
    ],
  };
  const folder = fs.mkdtempDisposableSync(`${os.tmpdir()}/prometheus-`);
  fs.writeFileSync(`${folder.path}/prometheus.yml`, JSON.stringify(config));
  const address = `127.90.${(process.pid >> 8) % 250}.${(process.pid % 250) + 1}:9090`;
  const flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", `--web.listen-address=${address}`];
  const server = spawn(`${prometheusFolder}/prometheus`, flags, { cwd: folder.path, stdio: "ignore" });
  const exited = once(server, "exit");
  defer(async () => {
    server.kill("SIGKILL");
    await exited;
    folder.remove();
  });
  return async (query: string): Promise<Json[]> => {
    const reply = await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query }).toString()}`);
    const { data, error }: Json = await reply.json();
    if (error) throw new Error(`${query}: ${error}`);
    return data.result;
  };
}
