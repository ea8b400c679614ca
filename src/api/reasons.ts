/**
 * Every reason that a condition or a Warning Event can have, with its meaning and, for a fault, its cure. The status,
 * `kubectl etcd doctor` and docs/troubleshooting.md all draw on this.
 */
import { backups, stores } from "./reasons/backups.ts";
import { clusterProgress, kubernetes, members, security, space } from "./reasons/cluster.ts";
import { data } from "./reasons/data.ts";
import { imports } from "./reasons/imports.ts";
import { sites } from "./reasons/sites.ts";
import { users } from "./reasons/users.ts";

type Entries = Record<string, readonly [meaning: string, cure?: string]>;

/** The keys are the headings of the troubleshooting page. */
export const reasonGroups: Record<string, Entries> = {
  Members: members,
  "Quorum and data": data,
  "Disk space": space,
  "TLS and authentication": security,
  EtcdUsers: users,
  "Kubernetes and the operator": kubernetes,
  Imports: imports,
  Sites: sites,
  "Backups and restores": backups,
  Stores: stores,
  "A cluster's progress": clusterProgress,
};

const reasons = {
  ...clusterProgress,
  ...members,
  ...data,
  ...space,
  ...security,
  ...users,
  ...kubernetes,
  ...imports,
  ...sites,
  ...backups,
  ...stores,
};

export type Reason = keyof typeof reasons;

/** A reason, and a message about the case at hand. */
export interface Explanation {
  reason: Reason;
  message: string;
}

/** A fault that the status can report as it is. */
export class ExplainedError extends Error implements Explanation {
  readonly reason: Reason;

  constructor(reason: Reason, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** Accepts any string, because the status may have been written by another release of the operator. */
export const cureOf = (reason: string | undefined) =>
  Object.entries<Entries[string]>(reasons).find(([name]) => name === reason)?.[1][1];

/** Appends the reason's standard cure to a description of the problem. */
export const explained = (reason: Reason, problem: string): Explanation => ({
  reason,
  message: `${problem}; ${cureOf(reason)}`,
});
