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
  /** JWT tokens that are signed with HS256 and that expire. */
  jwt: ["3.4.0"],
  /** `/health?exclude=NOSPACE`. Without it, a member with a NOSPACE alarm fails its probe. */
  healthyWhenFull: ["3.4.19", "3.5.2"],
  /** A retention that is not whole hours. */
  retentionUnits: ["3.3.0"],
  bumpRevision: ["3.4.27", "3.5.10"],
  etcdutl: ["3.5.0"],
  authStatus: ["3.5.0"],
  /** Plain and TLS clients on one port. Earlier releases sometimes give the plain listener to the TLS server. */
  bothSchemes: ["3.4.25", "3.5.8"],
  /** The number of Raft log entries that stay in memory for slow followers can be set. */
  catchUpEntries: ["3.5.14"],
  /** Permissions are still checked while the NOSPACE alarm is raised. */
  confinesWhenFull: ["3.6.0"],
  /** 3.5 hashes a new password before it goes into the Raft log, and an older member then stores an empty one. */
  hashesPasswordsFirst: ["3.5.0"],
  /** A cluster can go down to the previous minor version in place. */
  downgrade: ["3.6.0"],
} satisfies Record<string, string[]>;

export function supports(version: string, feature: keyof typeof since): boolean {
  const { minor } = releaseOf(version);
  const first = since[feature].findLast((release) => releaseOf(release).minor <= minor);
  return first !== undefined && compareVersions(version, first) >= 0;
}

/** The oldest patch from which etcd's guides allow an upgrade to the next minor version. */
const upgradesFrom: Record<number, string | undefined> = { 5: "3.5.32", 6: "3.6.11" };

function upgradePath(from: string, to: string): string[] {
  const [now, wanted] = [releaseOf(from).minor, releaseOf(to).minor];
  const stops = Array.from({ length: wanted - now }, (_, step) => now + step).flatMap((minor) => {
    const least = upgradesFrom[minor];
    if (minor === now && (!least || compareVersions(from, least) >= 0)) return [];
    return least ? `${least} or a later patch` : `3.${minor}`;
  });
  return [...stops, to];
}

function downgradeProblem(from: string, to: string): string | undefined {
  const [now, wanted] = [releaseOf(from).minor, releaseOf(to).minor];
  if (!supports(`3.${wanted + 1}`, "downgrade")) {
    return `etcd cannot go down from ${from} to ${to}; set spec.version back to a 3.${now} release, or restore a backup that was taken on 3.${wanted}`;
  }
  const stops = Array.from({ length: now - wanted - 1 }, (_, step) => `3.${now - step - 1}`);
  if (stops.length === 0) return undefined;
  return `etcd cannot skip from ${from} to ${to}; downgrade to ${[...stops, to].join(", then ")}`;
}

/** Why members that run `from` cannot move to `to`, with the path to take. */
export function versionChangeProblem(from: string, to: string): string | undefined {
  if (releaseOf(to).minor < releaseOf(from).minor) return downgradeProblem(from, to);
  const path = upgradePath(from, to);
  return path.length > 1 ? `etcd cannot skip from ${from} to ${to}; upgrade to ${path.join(", then ")}` : undefined;
}

/** Faults that etcd's changelogs and advisories list, the most serious first, with the releases that fix them. */
const knownFaults = [
  { fixedIn: ["3.5.6"], fault: "can leave members with different data after a crash" },
  {
    fixedIn: ["3.4.38", "3.5.23", "3.6.5"],
    fault: "can corrupt a member that receives a snapshot while it is being defragmented",
  },
  { fixedIn: ["3.4.42", "3.5.28", "3.6.9"], fault: "lets clients bypass authorization (CVE-2026-33413)" },
  {
    fixedIn: ["3.5.33", "3.6.14", "3.7.1"],
    fault: "has published vulnerabilities, such as GHSA-6vch-q96h-7gc3 in its TLS listener",
  },
];

/** The worst known fault of a release, and the release to move to. */
export function knownFaultOf(version: string): { fault: string; fixedIn: string } | undefined {
  const { minor } = releaseOf(version);
  if (minor < 4) return { fault: "no longer gets fixes for data loss or vulnerabilities", fixedIn: `3.${minor + 1}` };
  const open = knownFaults.flatMap(({ fixedIn, fault }) => {
    const fix = fixedIn.find((release) => releaseOf(release).minor === minor);
    return fix && compareVersions(version, fix) < 0 ? { fault, fixedIn: fix } : [];
  });
  return open[0] && { fault: open[0].fault, fixedIn: open.at(-1)?.fixedIn ?? "" };
}

export const minorOf = ({ version = "" }: { version?: string }) => releaseOf(version).minor;
