/** The kinds of work that the rules do, and whether a kind of work is held back at the moment. */

/** Each rule declares one of these effects. They are listed most urgent first, which is the order of the plan. */
export const effects = [
  /** Keeps the operator's own records on the EtcdCluster. Nothing holds this back. */
  "keepRecords",
  /** Writes Services, Secrets, certificates and annotations. */
  "supportingObjects",
  /** Stops every member, to hibernate. */
  "stopCluster",
  "disruptionBudget",
  /** Compares the members' hashes, and keeps members that are corrupt or slow from clients. */
  "checkData",
  "changeUsers",
  /** Gives Pods to the members that there are, and sends clients to them. */
  "startMembers",
  /** Compacts the history before it fills the database. */
  "compactHistory",
  /** Takes a rebuild forward. */
  "replaceData",
  /** Asks for a rebuild because quorum is lost. */
  "recoverQuorum",
  /** Removes members that will not come back. */
  "removeLostMembers",
  /** Adds members, the first ones included. */
  "addMembers",
  /** Restarts or removes a working voter. Rollouts and scaling down do this. */
  "stopVoters",
  /** Applies the settings that need no restart, and deletes what is no longer needed. */
  "housekeeping",
  /** Keeps a member from serving for a while, to defragment it. */
  "blockMember",
  /** Joins or leaves the other sites, and begins a switchover. */
  "talkToSites",
  /** Sets up and ends the logins of EtcdUsers. It comes last, so that no tenant's edits can hold up other work. */
  "changeLogins",
] as const;

export type Effect = (typeof effects)[number];

/** A procedure or a circumstance that holds other work back. */
export interface Hold {
  name: string;
  /** Completes the sentence "This waits while ...". */
  while: string;
  /** Any other effect waits. */
  allows: readonly Effect[];
  /** A request for one of these is turned down instead, with this advice. */
  refuses?: Partial<Record<Effect, string>>;
}

export const heldBy = ({ holds }: { holds: Hold[] }, effect: Effect) =>
  effect === "keepRecords" ? undefined : holds.find(({ allows }) => !allows.includes(effect));
