/**
 * What holds other work back. This is the whole list, and docs/procedures.md is generated from it.
 *
 * A rollout has the effect `stopVoters`, and `addMembers` too if it replaces members. It waits while any row of `table`
 * that lacks its effect applies, and one member's turn waits while a row of `memberHolds` applies to it. Otherwise it
 * waits only for its own steps:
 *
 * - The next Pod must be possible: its Secrets exist, its image can be pulled, and the API server accepts a dry run.
 * - Every other voter must serve, so a rollout halts at the first member that fails with the new settings.
 * - A change of minor version first prepares the members' data, and a change of TLS pauses between its stages.
 */
import { canAbandon } from "../../api/rebuild.ts";
import { type Effect, effects } from "./model/effects.ts";
import { anyoneServes } from "./model/members.ts";
import type { Row } from "./model/procedure.ts";
import { caRotation } from "./procedures/ca-rotation/procedure.ts";
import { defragmentation } from "./procedures/defragmentation/procedure.ts";
import { disconnection } from "./procedures/disconnection/procedure.ts";
import { founding } from "./procedures/founding/procedure.ts";
import { handover } from "./procedures/handover/procedure.ts";
import { hibernation } from "./procedures/hibernation/procedure.ts";
import { importing } from "./procedures/import/procedure.ts";
import { memberChange } from "./procedures/member-change/procedure.ts";
import { rebuild } from "./procedures/rebuild/procedure.ts";
import { site } from "./procedures/site/procedure.ts";
import { tlsChange } from "./procedures/tls-change/procedure.ts";
import { isDowngradeEnabled, versionChange } from "./procedures/version-change/procedure.ts";
import {
  awaitVolumes,
  awaitWindow,
  type MemberHold,
  waitsForCorrection,
  waitsForVolume,
  waitsForWindow,
} from "./rules/edits/postpone.ts";

const allBut = (...held: Effect[]) => effects.filter((effect) => !held.includes(effect));

/** The members keep running, and stay the same members. */
const keepRunning: Effect[] = ["supportingObjects", "changeUsers", "startMembers", "compactHistory", "changeLogins"];

const duringImport: Effect[] = ["supportingObjects", "startMembers", "removeLostMembers", "housekeeping"];
const notDuringImport = { stopCluster: "finish the import, or unset spec.hibernated", replaceData: "cut over first" };

/**
 * The rows are in order of precedence. A procedure is held back only by the rows above it, and takes over from a
 * procedure below it whose effect it does not allow. Of a procedure's rows, the first that fits applies.
 */
export const table: Row[] = [
  {
    while: "the cluster is leaving its source, to be deleted",
    procedure: importing,
    when: (_, phase) => phase === "BackingOut",
    allows: [],
  },
  {
    // Two sites must not serve at once, so not even a pause holds this back.
    while: "another site has become the primary",
    procedure: site,
    when: (_, phase) => phase === "SteppingDown",
    allows: [],
  },
  { while: "spec.paused is set", circumstance: "Paused", when: ({ spec }) => spec.paused, allows: [] },
  {
    while: "the spec asks for something that the installer does not allow",
    circumstance: "NotAllowed",
    when: ({ forbidden }) => forbidden,
    allows: ["supportingObjects", "stopCluster"],
  },
  {
    while: "the primary site is going back to serving",
    procedure: site,
    when: (_, phase) => phase === "Reopening",
    allows: keepRunning,
  },
  {
    while: "this site is restoring the primary's data",
    procedure: site,
    when: (_, phase) => phase === "Restoring",
    allows: ["supportingObjects", "replaceData"],
  },
  {
    while: "this site is a standby",
    procedure: site,
    when: (_, phase) => phase === "Standby",
    allows: ["supportingObjects"],
  },
  {
    while: "this site waits for the store's record that it may take over",
    procedure: site,
    when: (_, phase) => phase === "Prepared" || phase === "Starting",
    allows: ["supportingObjects"],
  },
  {
    while: "this site is handing over to another",
    procedure: site,
    when: (_, phase) => phase === "Saving" || phase === "Stopping",
    allows: [],
  },
  { while: "this site waits to learn the primary, and its CA, from the store", procedure: site, allows: [] },
  {
    // Members that the operator cannot see into may be alive and well.
    while: "the members' certificates are unusable, or etcd denies the operator access",
    circumstance: "AccessProblem",
    when: ({ accessProblem }) => accessProblem,
    allows: allBut("recoverQuorum", "addMembers", "stopVoters"),
  },
  {
    // A member that is added now cannot start, and would keep the downgrade from ending.
    while: "etcd's downgrade mode is on",
    circumstance: "DowngradeMode",
    when: isDowngradeEnabled,
    allows: allBut("addMembers"),
  },
  // The blocked member must not be replaced as dead, and no other may stop.
  { while: "a member is being defragmented", procedure: defragmentation, allows: keepRunning },
  {
    // It still answers for a while, so it must not be counted on for quorum.
    while: "a slow or cut-off member is being restarted",
    procedure: disconnection,
    allows: [...keepRunning, "checkData", "disruptionBudget", "housekeeping"],
  },
  {
    while: "a restore or a recovery is switching to the new data, or being given up",
    procedure: rebuild,
    when: ({ stored }) => stored.rebuild && !canAbandon(stored.rebuild),
    allows: ["supportingObjects", "changeUsers"],
  },
  {
    while: "an import is recovering without its source",
    procedure: importing,
    when: (_, phase) => phase === "Recovering",
    allows: ["supportingObjects", "replaceData"],
    refuses: { stopCluster: notDuringImport.stopCluster },
  },
  {
    // The source's members are a majority by themselves, so the cluster's own may be evicted freely.
    while: "the cluster is still part of the etcd that it imports",
    procedure: importing,
    when: (_, phase) => phase === "Joining",
    allows: duringImport,
    refuses: notDuringImport,
  },
  {
    while: "an import is cutting over",
    procedure: importing,
    allows: [...duringImport, "disruptionBudget"],
    refuses: { ...notDuringImport, replaceData: "let the cutover finish first" },
  },
  {
    // The successor decides who the members are, so the Pods are only kept running, as a StatefulSet would keep them.
    // An EtcdUser that has been pointed at the successor must keep its login.
    while: "another EtcdCluster is importing this one",
    procedure: handover,
    when: (_, phase) => phase === "HandingOver",
    allows: keepRunning.filter((effect) => effect !== "changeLogins"),
    refuses: {
      stopCluster: notDuringImport.stopCluster,
      replaceData: "restore that one once its import has finished, or delete it first",
    },
  },
  {
    while: "the cluster is hibernated",
    procedure: hibernation,
    when: (_, phase) => phase !== "AwaitingClaims",
    allows: ["supportingObjects", "talkToSites"],
  },
  {
    // That can take long, so the old cluster is kept healthy. One that has never served must not be opened to clients
    // now, because the auth store is not read during a rebuild.
    while: "a restore is preparing the new data",
    procedure: rebuild,
    when: (state) => state.stored.rebuild?.cause === "Restore" && anyoneServes(state),
    allows: [...keepRunning, "disruptionBudget", "removeLostMembers", "addMembers"],
  },
  { while: "a cluster that does not serve is being rebuilt", procedure: rebuild, allows: ["supportingObjects"] },
  { while: "the first members are starting", procedure: founding, allows: allBut("recoverQuorum", "stopVoters") },
  { while: "the version is changing", procedure: versionChange, allows: effects },
  { while: "spec.TLS is changing", procedure: tlsChange, allows: effects },
  { while: "the CA is being rotated", procedure: caRotation, allows: effects },
  { while: "the members are being updated, moved or resized", procedure: memberChange, allows: effects },
];

/** What keeps the spec's changes from a member, while other work goes on. The first row that fits applies. */
export const memberHolds: MemberHold[] = [
  // The checks are listed in rules/edits/checks.ts.
  { while: "a part of the edit is refused", when: waitsForCorrection },
  { while: "its volume is still too small for a larger quota", when: waitsForVolume, wait: awaitVolumes },
  { while: "spec.maintenance.rollout.window is closed", when: waitsForWindow, wait: awaitWindow },
];

export const procedures = [...new Set(table.flatMap(({ procedure }) => procedure ?? []))];
