// Faults that the operator once had, each as the edit that brings it back. The simulation must fail with `check`.
// The search starts at `seed`, which is the first that noticed.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { registerHooks } from "node:module";

const cluster = "controllers/cluster";

export const undoneFixes = {
  "a recovery takes a stale survivor over a newer backup": {
    seed: 136,
    check: "newest copy",
    file: `${cluster}/procedures/rebuild/newest-copy.ts`,
    edit: ["if (backups.length === 0) return", "if (backups.length === 0 || rival) return"],
  },
  "extra snapshots push out scheduled ones": {
    seed: 102,
    check: "retention",
    file: "snapshots/retention/retention.ts",
    edit: ["return scheduled !== undefined &&", "return false &&"],
  },
  "a restore ignores a field that it does not know": {
    seed: 22,
    check: "writes",
    file: "controllers/restore/plan.ts",
    edit: ["unknownRestoreFields(restore.spec)", "[]"],
  },
  "leaving out the PVCs moves the data to emptyDirs": {
    seed: 13,
    check: "protection",
    file: `${cluster}/observe/protections.ts`,
    edit: ["pod: droppedClaims(stated, claims, objects.claims),", ""],
  },
  "leaving out TLS turns it off": {
    seed: 206,
    check: "protection",
    file: `${cluster}/observe/protections.ts`,
    edit: ["TLS: droppedTls(stated, policies),", ""],
  },
  "leaving out auth turns it off": {
    seed: 170,
    check: "protection",
    file: `${cluster}/observe/protections.ts`,
    edit: ["!stated.auth && mayHaveAuth", "false"],
  },
  "the peer port stays open under authentication": {
    seed: 5,
    check: "convergence: a member has an open peer port",
    file: `${cluster}/observe/protections.ts`,
    edit: ["const autoPeers = isOpen", "const autoPeers = false"],
  },
  "root's old tokens outlast its password": {
    seed: 82,
    check: "convergence: a member accepts a token",
    file: `${cluster}/rules/auth/token-key.ts`,
    edit: ["if (revoked.length > 0)", "if (false)"],
  },
  "members with different kinds of token run together": {
    seed: 223,
    check: "nobody gets in",
    file: `${cluster}/rules/edits/tokens.ts`,
    edit: ["if (!wouldMix ||", "if (true ||"],
  },
  "the finalizer is an import's only record": {
    seed: 227,
    check: "convergence: the source still has members",
    file: `${cluster}/model/members.ts`,
    edit: ["includes(importFinalizer)) return true;", "includes(importFinalizer)) return true; return false;"],
  },
  "nothing recovers from a lost source": {
    seed: 762,
    check: "convergence",
    file: `${cluster}/procedures/import/procedure.ts`,
    edit: ["recoverQuorum: [recoverWithoutSource],", ""],
  },
  "removing spec.import locks the operator out": {
    seed: 22,
    check: "convergence",
    file: `${cluster}/procedures/import/procedure.ts`,
    edit: ["supportingObjects: [keepRootPassword],", ""],
  },
};

/** Makes the edit in this process's copy of the source, which must not have been imported yet. */
export function undoFix(name) {
  const { file, edit } = undoneFixes[name];
  const url = new URL(`../../src/${file}`, import.meta.url);
  const source = readFileSync(url, "utf8");
  assert.ok(source.includes(edit[0]), `src/${file} no longer has ${edit[0]}`);
  registerHooks({
    load: (asked, context, load) =>
      asked === url.href ? { ...load(asked, context), source: source.replace(...edit) } : load(asked, context),
  });
}
