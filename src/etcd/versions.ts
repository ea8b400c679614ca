/** What each etcd release can do, from its changelogs, and which upgrades are safe. */

export interface Release {
  minor: number;
  /** A tag such as `3.3` follows that line's newest patch, so it counts as the highest. */
  patch: number;
}

export function releaseOf(version: string): Release {
  const [, minor, patch] = /^v*3\.(\d+)(?:\.(\d+))?/.exec(version) ?? [];
  return { minor: Number(minor ?? 0), patch: patch === undefined ? Infinity : Number(patch) };
}

export function compareVersions(a: string, b: string): number {
  const [left, right] = [releaseOf(a), releaseOf(b)];
  return left.minor - right.minor || Number(left.patch > right.patch) - Number(left.patch < right.patch);
}

/**
 * The first release that has each feature. A backported feature lists one for each minor version, and all later minor
 * versions have it.
 */
const since = {
  moveLeader: ["3.3.0"],
  hashKV: ["3.3.0"],
  metricsPort: ["3.3.0"],
  learners: ["3.4.0"],
  alarmsInStatus: ["3.4.0"],
  /** `/health?exclude=NOSPACE`. Without it, a member with a NOSPACE alarm fails its probe. */
  healthyWhenFull: ["3.4.19", "3.5.2"],
  /** A retention that is not whole hours. */
  retentionUnits: ["3.3.0"],
  bumpRevision: ["3.4.27", "3.5.10"],
  etcdutl: ["3.5.0"],
} satisfies Record<string, string[]>;

export function supports(version: string, feature: keyof typeof since): boolean {
  const { minor } = releaseOf(version);
  const first = since[feature].findLast((release) => releaseOf(release).minor <= minor);
  return first !== undefined && compareVersions(version, first) >= 0;
}

/**
 * The release that must run before an upgrade to each minor version. Earlier patches can leave removed members in the
 * store, and those reappear after the upgrade.
 */
const requiredBefore: Record<number, string> = { 6: "3.5.26" };

/** Why members that run `from` cannot move to `to`, with the path to take. */
export function upgradeProblem(from: string, to: string): string | undefined {
  const [now, wanted] = [releaseOf(from).minor, releaseOf(to).minor];
  if (wanted < now) {
    return `etcd cannot go down from ${from} to ${to}; set spec.version back to a 3.${now} release, or restore a backup that was taken on 3.${wanted}`;
  }
  if (wanted > now + 1) {
    const stops = Array.from({ length: wanted - now }, (_, step) => `3.${now + step + 1}`);
    return `etcd cannot skip from ${from} to ${to}; upgrade to ${stops.join(", then ")}`;
  }
  const stop = wanted > now ? requiredBefore[wanted] : undefined;
  if (stop && compareVersions(from, stop) < 0) return `upgrade from ${from} to ${stop} or later before going to ${to}`;
  return undefined;
}
