/**
 * How several replicas hold one Lease together. Its work is cut into shares, and an annotation records who has which.
 * To a program that knows only `spec`, it is an ordinary Lease that someone else keeps renewing, so that program stays out
 * until every holder has stopped.
 */
import { hash } from "node:crypto";
import type { Lease } from "./kube/objects.ts";

/** A set of shares, with one bit for each. */
export type ShareSet = bigint;

/** Replicas of different releases must agree on this and on `shareOf`, so neither may ever change. */
const shareCount = 1024;
export const allShares: ShareSet = (1n << BigInt(shareCount)) - 1n;

export const shareOf = (group: string): ShareSet =>
  1n << BigInt(hash("sha256", group, "buffer").readUInt16BE() % shareCount);

export interface Holder {
  identity: string;
  /** Tells this process from another one that was given the same identity. */
  acquireTime?: string;
  renewTime?: string;
  /** How long the holder keeps others out without renewing. */
  seconds?: number;
  shares: ShareSet;
  /** It is stopping, so it gets no shares, and keeps only those that still have work winding down. */
  leaving?: boolean;
}

export interface Holders {
  /** What the holders manage, if they share the Lease. Only a process with the same scope may join them. */
  scope?: string;
  holders: Holder[];
}

const annotation = "leases.handlers.local/holders";

const identitiesOf = (holders: Holder[]) => holders.map(({ identity }) => identity).join(",");

/** The annotation counts only while it fits `spec`. Otherwise a program that does not know it has written the Lease. */
function readShared({ metadata, spec }: Lease): Holders | undefined {
  try {
    const stored = JSON.parse(metadata.annotations?.[annotation] ?? "", (key, value: unknown) =>
      key === "shares" ? BigInt(`0x${String(value)}`) : value,
    ) as Holders & { renewTime: string };
    return stored.renewTime === spec?.renewTime && identitiesOf(stored.holders) === spec.holderIdentity
      ? stored
      : undefined;
  } catch {
    return undefined;
  }
}

export function holdersOf(lease: Lease): Holders {
  const { holderIdentity: identity, acquireTime, renewTime, leaseDurationSeconds: seconds } = lease.spec ?? {};
  if (!identity) return { holders: [] };
  return readShared(lease) ?? { holders: [{ identity, acquireTime, renewTime, seconds, shares: allShares }] };
}

/** The Lease with these holders. With none, it is free at once. */
export function withHolders(lease: Lease, { scope, holders }: Holders, renewTime: string): Lease {
  const { [annotation]: _, ...annotations } = lease.metadata.annotations ?? {};
  if (scope !== undefined && holders.length > 0) {
    annotations[annotation] = JSON.stringify({ scope, renewTime, holders }, (_key, value: unknown) =>
      typeof value === "bigint" ? value.toString(16) : value,
    );
  }
  const acquireTime = holders[0]?.acquireTime ?? lease.spec?.acquireTime;
  const hasChangedHands = lease.spec !== undefined && acquireTime !== lease.spec.acquireTime;
  const spec = {
    holderIdentity: identitiesOf(holders),
    leaseDurationSeconds: Math.max(1, ...holders.map(({ seconds = 1 }) => seconds)),
    acquireTime,
    renewTime,
    leaseTransitions: (lease.spec?.leaseTransitions ?? 0) + Number(hasChangedHands),
  };
  return { ...lease, metadata: { ...lease.metadata, annotations }, spec };
}

/**
 * The shares that belong to `identity` among these holders, by rendezvous hashing. When a holder comes or goes, no
 * share moves between the others, and every Lease with the same holders is divided in the same way.
 */
export function sharesDueTo(identity: string, holders: Pick<Holder, "identity" | "leaving">[]): ShareSet {
  const weightsOf = (name: string) =>
    hash("shake256", name, { outputEncoding: "buffer", outputLength: shareCount * 6 });
  const rivals = holders
    .filter((one) => !one.leaving && one.identity !== identity)
    .map((one) => weightsOf(one.identity));
  if (rivals.length === 0) return allShares;
  const own = weightsOf(identity);
  const wins = (at: number) => rivals.every((rival) => own.readUIntBE(at, 6) > rival.readUIntBE(at, 6));
  return BigInt(`0b${Array.from({ length: shareCount }, (_, share) => Number(wins(share * 6))).join("")}`);
}

export const unionOf = (holders: Iterable<{ shares: ShareSet }>): ShareSet =>
  [...holders].reduce((all, { shares }) => all | shares, 0n);
