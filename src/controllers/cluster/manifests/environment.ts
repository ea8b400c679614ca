/**
 * Builds etcd's environment: the user's variables override the defaults, except those that would change a member's
 * identity.
 */
import { posix } from "node:path";
import { type ClusterSpec, defaultVersion } from "../../../api/cluster.ts";
import { maintenanceDefaults } from "../../../api/maintenance.ts";
import { bytesOf, milliseconds } from "../../../api/units.ts";
import { variableFor } from "../../../etcd/flags.ts";
import { invalidVariables, isReadBy, nameIn, wouldLeak } from "../../../etcd/variables.ts";
import { supports } from "../../../etcd/versions.ts";
import { hasClientTls, hasPeerTls, httpVariables, ports } from "../../../resources/cluster/addresses.ts";
import { etcdctlVariables, metricsVariable } from "../../../resources/cluster/etcd-container.ts";
import { etcdSpecOf } from "../../../resources/cluster/pod-status.ts";
import type { Pod } from "../../../runtime/kube/objects.ts";
import { isImporting, releaseFor } from "../model/members.ts";
import type { ClusterState, Target } from "../model/state.ts";
import { certificateFlags, certificateVariables } from "./certificates.ts";
import { fromAnnotation } from "./check-dns.ts";
import { catchUpVariable, isCatchUpVariable } from "./sizing.ts";

/** Turns `spec.tuning` into the variables that a release reads. */

const oldLevels = { debug: "DEBUG", info: "INFO", warn: "WARNING", error: "ERROR" };

/** A variable that `etcdEnv` sets is left out. */
export function tuningVariables({ tuning = {}, pod }: ClusterSpec, target: Target) {
  const { heartbeatInterval, electionTimeout, maxRequestSize, logLevel } = tuning;
  const values = {
    ETCD_HEARTBEAT_INTERVAL: heartbeatInterval && milliseconds(heartbeatInterval),
    ETCD_ELECTION_TIMEOUT: electionTimeout && milliseconds(electionTimeout),
    ETCD_MAX_REQUEST_BYTES: maxRequestSize && Math.floor(bytesOf(maxRequestSize)),
    // Older releases ignore the first, and it stays in effect through an upgrade that changes only the image.
    ETCD_LOG_LEVEL: logLevel,
    ETCD_LOG_PACKAGE_LEVELS: logLevel && releaseFor(target) < 5 ? `*=${oldLevels[logLevel]}` : undefined,
  };
  return Object.entries(values).flatMap(([name, value]) =>
    value && !pod?.etcdEnv?.some((own) => own.name === name) ? { name, value: String(value) } : [],
  );
}

const identity =
  /^ETCD_(NAME|DATA_DIR|CONFIG_FILE|FORCE_NEW_CLUSTER|PROXY|DISCOVERY.*|INITIAL_CLUSTER.*|(LISTEN|ADVERTISE|INITIAL_ADVERTISE)_(PEER|CLIENT)_URLS)$/;

/**
 * From etcd 3.4, a variable that repeats a flag is fatal. Before that the flag won, so old specs may contain such
 * variables.
 */
export function ignoredVariables(spec: ClusterSpec): string[] {
  const flags = {
    ...(hasPeerTls(spec) && certificateFlags("peer", spec)),
    ...(hasClientTls(spec) && certificateFlags("server", spec)),
  };
  const taken = Object.keys(flags).map(variableFor);
  const breaksProbe = (name: string) =>
    etcdctlSettings.test(name) && probeTarget(spec, spec.version || defaultVersion) === "etcdctl";
  return (spec.pod?.etcdEnv ?? [])
    .filter(
      ({ name, value }) =>
        identity.test(name) ||
        taken.includes(name) ||
        breaksProbe(name) ||
        (name === walVariable && (isOffVolume(value) || spec.pod?.walPersistentVolumeClaimSpec)),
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

// These are variables instead of flags because etcd ignores an unknown variable, so an upgrade needs only a new image.
const defaults = [
  { name: metricsVariable, value: `http://0.0.0.0:${ports.metrics}` },
  // A member that returns cannot unseat a working leader.
  { name: "ETCD_PRE_VOTE", value: "true" },

  // The kubelet reports only the end of a crashed container's output, and a stack trace would push the cause out of it.
  { name: "GOTRACEBACK", value: "none" },
];

type Settings = Pick<ClusterState, "spec" | "target" | "tls">;

/** The user's variables that a member gets, under the names that its release reads. */
function ownVariables({ spec, target }: Settings) {
  const ignored = ignoredVariables(spec);
  const own = (spec.pod?.etcdEnv ?? []).filter(({ name }) => !ignored.includes(name) && !wouldLeak(name));
  return own.flatMap((variable) => {
    const name = nameIn(releaseFor(target), variable.name);
    // etcd 3.6 exits if a setting is given under both of its names.
    return name !== variable.name && own.some((other) => other.name === name) ? [] : { ...variable, name };
  });
}

/** The user's variables that the release does not read under any name. */
export const unreadVariables = (settings: Settings) =>
  ownVariables(settings).flatMap(({ name }) =>
    name.startsWith("ETCD_") && !isReadBy(releaseFor(settings.target), name) ? name : [],
  );

/** A new image alone leaves a Pod's variables as they are, and some of their names depend on the release. */
export function hasReleaseVariables(settings: Settings, pod: Pod): boolean {
  const renamed = ownVariables(settings).filter(({ name }) => [5, 7].some((minor) => nameIn(minor, name) !== name));
  const needed: { name: string }[] = [
    ...certificateVariables(settings),
    ...etcdctlVariables(releaseFor(settings.target)),
    ...renamed,
  ];
  const env = etcdSpecOf(pod)?.env ?? [];
  if (releaseFor(settings.target) !== 6 && env.some(isCatchUpVariable))
    needed.push({ name: catchUpVariable(settings.target) });
  return needed.every(({ name }) => env.some((present) => present.name === name));
}

/** A member that is repaired while the spec has an invalid value gets the value that the other members run with. */
export function environmentOf(state: ClusterState) {
  const variables = [...tuningVariables(state.spec, state.target), ...ownVariables(state)];
  const invalid = invalidVariables(releaseFor(state.target), variables);
  const working = etcdSpecOf(state.members.find(({ healthy }) => healthy)?.pod?.object)?.env ?? [];
  const own = [
    ...variables.filter(({ name }) => !invalid.has(name)),
    ...working.filter(({ name }) => invalid.has(name)),
  ];
  const byDefault = [...defaults, ...etcdctlVariables(releaseFor(state.target))];
  return [...byDefault.filter(({ name }) => !own.some((variable) => variable.name === name)), ...own];
}

/**
 * Makes etcd defragment as it starts, while its Pod has the `defragment` annotation. The kubelet reads that at each
 * start, and etcd ignores an empty value. If an upgrade renames the variable, the member is defragmented while it runs.
 */
export function defragmentationVariables(settings: Settings) {
  const release = releaseFor(settings.target);
  const name = nameIn(release, "ETCD_BOOTSTRAP_DEFRAG_THRESHOLD_MEGABYTES");
  const isUsersOwn = ownVariables(settings).some((own) => own.name.endsWith("_BOOTSTRAP_DEFRAG_THRESHOLD_MEGABYTES"));
  return isReadBy(release, name) && !isUsersOwn ? [{ name, valueFrom: fromAnnotation("defragment") }] : [];
}

export const retentionVariable = "ETCD_AUTO_COMPACTION_RETENTION";
const modeVariable = "ETCD_AUTO_COMPACTION_MODE";

/**
 * If `etcdEnv` sets either variable, neither is added: with the user's mode, "1" for one hour could mean one revision.
 */
export function compactionVariables(state: Pick<ClusterState, "cluster" | "spec" | "record" | "target">) {
  const { spec, record, target } = state;
  const {
    retention,
    revisions,
    enabled = (retention ?? revisions) !== undefined || record.compacts,
  } = spec.maintenance?.compaction ?? {};
  if (
    !enabled ||
    isImporting(state) ||
    spec.pod?.etcdEnv?.some(({ name }) => [retentionVariable, modeVariable].includes(name))
  )
    return [];
  if (revisions && releaseFor(target) >= 3) {
    return [
      { name: modeVariable, value: "revision" },
      { name: retentionVariable, value: String(revisions) },
    ];
  }
  const seconds = Math.ceil(milliseconds(retention ?? maintenanceDefaults.retention) / 1000);
  // A bare number is hours in every release, so it outlasts an upgrade that changes only the image.
  const inHours = seconds % 3600 === 0 || !supports(target.version, "retentionUnits");
  return [
    { name: modeVariable, value: "periodic" },
    { name: retentionVariable, value: inHours ? String(Math.ceil(seconds / 3600)) : `${seconds}s` },
  ];
}
