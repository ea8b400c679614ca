/**
 * What the auth ledger says about EtcdUsers. Reading a role takes a round through Raft and checking a password takes a
 * hash, so each is done once for each cluster ID and each change, and noted here.
 */
import type { Ledger } from "../cluster/auth-ledger.ts";
import type { Admission } from "./admission.ts";

export interface LedgerLine {
  entry: string;
  ledgerValue: string;
}

export const entriesOf = (name: string) => ({ role: `rights/${name}`, user: `login/${name}` });

export const loginNamesIn = (ledger: Ledger) =>
  Object.keys(ledger).flatMap((entry) => /^(?:rights|login)\/(.+)/.exec(entry)?.[1] ?? []);

/** The lines that the ledger has once etcd has the user's role, and the user itself. */
export function linesFor(
  { name, rights, hasPassword, user }: Admission,
  clusterID: string | undefined,
): Record<"role" | "user", LedgerLine> {
  const entries = entriesOf(name);
  return {
    role: { entry: entries.role, ledgerValue: `${clusterID}/${rights}` },
    user: { entry: entries.user, ledgerValue: `${clusterID}/${hasPassword ? user.status?.secretVersion : ""}` },
  };
}

export const isNoted = (ledger: Ledger, { entry, ledgerValue }: LedgerLine) => ledger[entry] === ledgerValue;
