/**
 * Builds etcd's environment: the user's variables override the defaults, except those that would change a member's
 * identity.
 */
import { posix } from "node:path";
import { type ClusterSpec, defaultVersion } from "../../../api/cluster.ts";
import { milliseconds } from "../../../api/duration.ts";
import { maintenanceDefaults } from "../../../api/maintenance.ts";
import { supports } from "../../../etcd/versions.ts";
import { hasClientTls, hasPeerTls, httpVariables, ports } from "../model/addresses.ts";
import type { ClusterState } from "../model/state.ts";
import { certificateFlags } from "./certificates.ts";

const identity =
  /^ETCD_(NAME|DATA_DIR|CONFIG_FILE|FORCE_NEW_CLUSTER|PROXY|DISCOVERY.*|INITIAL_CLUSTER.*|(LISTEN|ADVERTISE|INITIAL_ADVERTISE)_(PEER|CLIENT)_URLS)$/;

const variableOf = (flag: string) => `ETCD_${flag.toUpperCase().replaceAll("-", "_")}`;

/**
 * From etcd 3.4, a variable that repeats a flag is fatal. Before that the flag won, so old specs may contain such
 * variables.
 */
export function ignoredVariables(spec: ClusterSpec): string[] {
  const flags = {
    ...(hasPeerTls(spec) && certificateFlags("peer")),
    ...(hasClientTls(spec) && certificateFlags("server")),
  };
  const taken = Object.keys(flags).map(variableOf);
  const breaksProbe = (name: string) =>
    etcdctlSettings.test(name) && probeTarget(spec, spec.version || defaultVersion) === "etcdctl";
  return (spec.pod?.etcdEnv ?? [])
    .filter(
      ({ name, value }) =>
        identity.test(name) ||
        taken.includes(name) ||
        breaksProbe(name) ||
        (name === walVariable && isOffVolume(value)),
    )
    .map(({ name }) => name);
}

export const walVariable = "ETCD_WAL_DIR";

/** A WAL outside the member's volume would be lost whenever its container restarts. */
const isOffVolume = (path: string | undefined) =>
  Boolean(path) && !posix.normalize(path ?? "").startsWith("/var/etcd/");

/** etcdctl refuses a variable that repeats one of its flags. */
const etcdctlSettings = /^ETCDCTL_(API|ENDPOINTS|CACERT|CERT|KEY)$/;

/** Where the kubelet can ask a member for its health. */
export function probeTarget(spec: ClusterSpec, version: string): "client" | "metrics" | "etcdctl" {
  const sets = (variable: string) => spec.pod?.etcdEnv?.some(({ name }) => name === variable);
  if (!hasClientTls(spec) && !httpVariables.some(sets)) return "client";
  return supports(version, "metricsPort") && !sets(metricsVariable) ? "metrics" : "etcdctl";
}

export const metricsVariable = "ETCD_LISTEN_METRICS_URLS";

// These are variables instead of flags because etcd ignores an unknown variable, so an upgrade needs only a new image.
const defaults = [
  { name: metricsVariable, value: `http://0.0.0.0:${ports.metrics}` },
  // A member that returns cannot unseat a working leader.
  { name: "ETCD_PRE_VOTE", value: "true" },
  { name: "ETCDCTL_API", value: "3" },
  // The kubelet reports only the end of a crashed container's output, and a stack trace would push the cause out of it.
  { name: "GOTRACEBACK", value: "none" },
];

export function environmentOf(spec: ClusterSpec) {
  const ignored = ignoredVariables(spec);
  const own = (spec.pod?.etcdEnv ?? []).filter(({ name }) => !ignored.includes(name));
  return [...defaults.filter(({ name }) => !own.some((variable) => variable.name === name)), ...own];
}

export const retentionVariable = "ETCD_AUTO_COMPACTION_RETENTION";
const modeVariable = "ETCD_AUTO_COMPACTION_MODE";

/**
 * If `etcdEnv` sets either variable, neither is added: with the user's mode, "1" for one hour could mean one revision.
 */
export function compactionVariables({ spec, record, target }: Pick<ClusterState, "spec" | "record" | "target">) {
  const { retention, enabled = retention !== undefined || record.compacts } = spec.maintenance?.compaction ?? {};
  if (!enabled || spec.pod?.etcdEnv?.some(({ name }) => [retentionVariable, modeVariable].includes(name))) return [];
  const seconds = Math.ceil(milliseconds(retention ?? maintenanceDefaults.retention) / 1000);
  // A bare number is hours in every release, so it outlasts an upgrade that changes only the image.
  const inHours = seconds % 3600 === 0 || !supports(target.version, "retentionUnits");
  return [
    { name: modeVariable, value: "periodic" },
    { name: retentionVariable, value: inHours ? String(Math.ceil(seconds / 3600)) : `${seconds}s` },
  ];
}
