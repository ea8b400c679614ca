/** A lease list is a JSON object with the granted TTL in seconds of each lease ID. */
import type { Leases } from "./segment.ts";

export const encodeLeases = (leases: Leases) =>
  Buffer.from(JSON.stringify(Object.fromEntries([...leases].map(([id, ttl]) => [String(id), ttl]))));

export function decodeLeases(bytes: Buffer): Leases {
  const ttls = JSON.parse(String(bytes)) as Record<string, number>;
  return new Map(Object.entries(ttls).map(([id, ttl]) => [BigInt(id), ttl]));
}
