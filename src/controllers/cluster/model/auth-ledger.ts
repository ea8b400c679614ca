/**
 * Which users and roles are the operator's, and which passwords it has set. etcd can tell neither, so a Secret keeps
 * them: it outlives the status, and no fingerprint of a password is shown to those who may only read the cluster.
 */
import { z } from "zod";
import type { Secret } from "../../../framework/index.ts";
import { textOf } from "./certificate-authorities.ts";

/** From `user/NAME`, `role/NAME` or `switch` to a stamp. */
export type Ledger = Partial<Record<string, string>>;

export const ledgerName = (cluster: string) => `${cluster}-auth-ledger`;
export const file = "ledger.json";

export function readLedger(secret: Secret | undefined): Ledger {
  try {
    return z.record(z.string(), z.string()).parse(JSON.parse(textOf(secret, file)));
  } catch {
    return {};
  }
}

export const namesIn = (ledger: Ledger, kind: "user" | "role") =>
  Object.keys(ledger).flatMap((entry) => (entry.startsWith(`${kind}/`) ? entry.slice(kind.length + 1) : []));
