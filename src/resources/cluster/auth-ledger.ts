/**
 * The auth ledger records which etcd users and roles the operator manages, and which passwords it has set. etcd cannot
 * report either. The ledger is a Secret so that it survives the loss of the status, and so that people who may only
 * read the EtcdCluster see no password fingerprints.
 */
import * as z from "zod";
import { parseJson } from "../../api/kind.ts";
import type { Secret } from "../../framework/index.ts";
import { textOf } from "./tls/certificate-authorities.ts";

/** Its keys are `user/NAME`, `role/NAME`, `switch` for authentication itself, and those in users/ledger-lines.ts. */
export type Ledger = Partial<Record<string, string>>;

export const ledgerName = (cluster: string) => `${cluster}-auth-ledger`;
export const file = "ledger.json";

export function readLedger(secret: Secret | undefined): Ledger {
  return parseJson(z.record(z.string(), z.string()), textOf(secret, file)) ?? {};
}

/** Whether the operator has turned authentication on, or is in the middle of turning it on or off. */
export const isSwitchedOn = (ledger: Ledger) => ledger["switch"]?.startsWith("off/") === false;

/**
 * Where the operator logs in by password, it needs the old one to set a new one, and an older one to open a backup. So
 * the ledger holds root's last few passwords, newest first.
 */
export const rootPasswordsEntry = "root-passwords";

export const rootPasswordsIn = (ledger: Ledger) =>
  ledger[rootPasswordsEntry]?.split(",").map((password) => Buffer.from(password, "base64").toString()) ?? [];

export const withRootPassword = (ledger: Ledger, password: string) =>
  [...new Set([password, ...rootPasswordsIn(ledger)])]
    .slice(0, 3)
    .map((each) => Buffer.from(each).toString("base64"))
    .join(",");

export const namesIn = (ledger: Ledger, kind: "user" | "role") =>
  Object.keys(ledger).flatMap((entry) => (entry.startsWith(`${kind}/`) ? entry.slice(kind.length + 1) : []));
