import type { ClusterSpec } from "../../../api/cluster.ts";
import { milliseconds, bytesOf } from "../../../api/units.ts";
import { releaseFor } from "../model/members.ts";
import type { Target } from "../model/state.ts";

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
