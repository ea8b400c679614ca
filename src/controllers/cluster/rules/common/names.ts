/** Generates member names. */
import { createHash } from "node:crypto";
import type { ClusterState } from "../../model/state.ts";

// Kubernetes' own alphabet for generated names: with no vowels, it spells no words.
const alphabet = "bcdfghjklmnpqrstvwxz2456789";

/** Names are never reused: a name stands for one member ID and one copy of the data. */
export function newNames({ name, entropy }: Pick<ClusterState, "name" | "entropy">, count: number): string[] {
  return Array.from({ length: count }, (_, index) => {
    const bytes = createHash("sha256").update(`${entropy}/${index}`).digest().subarray(0, 10);
    return `${name}-${Array.from(bytes, (byte) => alphabet[byte % alphabet.length]).join("")}`;
  });
}
