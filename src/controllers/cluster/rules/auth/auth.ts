/**
 * Brings etcd's users and roles in line with `spec.auth`. Each change is first noted in the auth ledger as intended,
 * then made in etcd, and then recorded as done.
 */
import { rootPasswordSecret, wantsAuth } from "../../../../api/auth-policy.ts";
import { explained, type Explanation } from "../../../../api/reasons.ts";
import type { AuthChange } from "../../../../etcd/auth.ts";
import type { Endpoint } from "../../../../etcd/connection.ts";
import { isDenial } from "../../../../etcd/errors.ts";
import { supports } from "../../../../etcd/versions.ts";
import { hasClientCertAuth, hasClientTls } from "../../../../resources/cluster/addresses.ts";
import { isIssued } from "../../../../resources/cluster/annotations.ts";
import {
  type Ledger,
  ledgerName,
  rootPasswordsEntry,
  rootPasswordsIn,
  withRootPassword,
} from "../../../../resources/cluster/auth-ledger.ts";
import { writeSecrets } from "../../manifests/secrets.ts";
import { ledgerValues } from "../../model/ledger-values.ts";
import { anyoneServes, operatorUser } from "../../model/members.ts";
import type { AuthReading } from "../../model/observation.ts";
import type { AuthPlan, ClusterState, Task } from "../../model/state.ts";
import { blocked, type Decision, type Step, type Wait, wait } from "../../model/steps.ts";
import { accessDenied } from "../common/access-problems.ts";
import { reconcileSecretOwners, secretConflict, secretTarget } from "../common/secrets.ts";
import { hasOtherTokens, issuesJwt } from "../edits/tokens.ts";
import { claimed, declarationProblems, isGone, ledgerFiles, randomPassword, tasksFor } from "./tasks.ts";
import { userTasks } from "./user-tasks.ts";

const reason = "Authorizing";
const retryAfter = 5000;

/** Other rules wait during a step, so it is kept to about a second. Hashing a password takes a tenth of that. */
const costOf = (change: AuthChange) =>
  "password" in change && !("certificateOnly" in change && change.certificateOnly) ? 30 : 1;
const costPerStep = 330;

function batchOf(tasks: Task[]): Task[] {
  let cost = 0;
  const end = tasks.findIndex(
    ({ changes }) => (cost += changes.reduce((sum, each) => sum + costOf(each), 0)) > costPerStep,
  );
  return end < 0 ? tasks : tasks.slice(0, Math.max(end, 1));
}

function writeLedger(state: ClusterState, { ledger, ledgerSecret }: AuthPlan, lines: Ledger) {
  const secret = secretTarget(state, ledgerName(state.name), ledgerSecret, "ledger");
  return writeSecrets([{ ...secret, files: ledgerFiles({ ...ledger, ...lines }) }]);
}

const linesOf = (tasks: Task[], valueOf: (task: Task) => string | undefined): Ledger =>
  Object.fromEntries(tasks.flatMap((task) => (task.entry ? [[task.entry, valueOf(task)]] : [])));

/** Whether a member that is older than the one at `at` would store an empty password. */
function wouldEmptyPasswords({ members }: ClusterState, at: Endpoint): boolean {
  const older = members.filter(({ version }) => version && !supports(version, "hashesPasswordsFirst"));
  return older.length > 0 && !older.some(({ healthy, answer }) => healthy && answer?.endpoint === at);
}

function describe(tasks: Task[]): string {
  const all = [...new Set(tasks.map(({ what }) => what))];
  return all.slice(0, 10).join(", ") + (all.length > 10 ? ` and ${all.length - 10} more` : "");
}

function carryOut(state: ClusterState, access: AuthPlan, at: Endpoint, due: Task[]): Decision | undefined {
  const tasks = batchOf(due);
  if (tasks.length === 0) return undefined;
  if (tasks.some(({ changes }) => changes.some((change) => "password" in change)) && wouldEmptyPasswords(state, at))
    return wait(reason, "passwords are set once a member of etcd 3.4 is healthy, or none is left", 1000);
  const changing = tasks.filter(({ changes }) => changes.length > 0);
  const message = describe(changing);
  const unclaimed = changing.filter(({ entry, ledgerValue }) => {
    const known = entry && access.ledger[entry];
    return entry && ledgerValue && !isGone(ledgerValue) && known !== ledgerValue && known !== claimed;
  });
  if (unclaimed.length > 0) {
    const claims = linesOf(unclaimed, () => claimed);
    return { ...writeLedger(state, access, claims), reason, message: `prepare to ${message}` };
  }
  const changes = tasks.flatMap((task) => task.changes);
  const lines = linesOf(tasks, ({ ledgerValue }) => ledgerValue);
  if (changes.length === 0)
    return { ...writeLedger(state, access, lines), reason, message: "note which users and roles etcd has" };
  const unrecorded = Object.entries(lines).some(([entry, ledgerValue]) => access.ledger[entry] !== ledgerValue);
  const afterwards = unrecorded ? writeLedger(state, access, lines) : undefined;
  const logsOut = access.enabled && issuesJwt(state) && !changes.some((change) => change.do === "disable");
  const consequence = logsOut ? ", which logs out every client that has a JWT token" : "";
  return {
    kind: "changeAccess",
    at,
    changes,
    afterwards,
    reason,
    message: message + consequence,
    events: ["Access Changed"],
  };
}

function generateRootPassword(state: ClusterState, { rootSecret }: AuthPlan): Step | undefined {
  const { name, spec } = state;
  if (rootSecret || !wantsAuth(spec) || spec.auth?.rootPasswordSecret) return undefined;
  const secret = secretTarget(state, rootPasswordSecret(name), undefined, "password");
  const files = { username: "root", password: randomPassword(state, "root") };
  const write = writeSecrets([{ ...secret, type: "kubernetes.io/basic-auth", files }]);
  return { ...write, reason, message: `generate root's password into Secret ${secret.metadata.name}` };
}

/**
 * Handles etcd denying the operator access, as after its certificate's common name changes. It logs in with root's
 * password to grant the certificate's user the root role.
 */
function regainAccess(state: ClusterState, access: AuthPlan, at: Endpoint): Decision {
  const { passwords, ledger, failure = "" } = access;
  const rootPassword = passwords.get("root");
  const user = operatorUser(state);
  const denial = accessDenied(state, failure);
  const refusal = blocked(denial.reason, denial.message, retryAfter);
  if (!user || !rootPassword || !hasClientCertAuth(state.spec)) return refusal;
  const changes: AuthChange[] = [
    { do: "addUser", user, password: randomPassword(state, user) },
    { do: "grant", user, role: "root" },
  ];
  const message = `log in as root, and give the operator's user ${user} the role root`;
  // Record the user, so that it is deleted if the name changes again. If the operator does not manage authentication
  // yet, a person may have created it.
  const afterwards = ledger["switch"] ? writeLedger(state, access, { [`user/${user}`]: claimed }) : undefined;
  return {
    kind: "changeAccess",
    at,
    changes,
    rootPassword,
    afterwards,
    refusal,
    reason,
    message,
    events: ["Access Changed"],
  };
}

/** Comes before any change of the password, so that the operator never holds only a password that etcd does not know. */
function rememberRootPassword(state: ClusterState, access: AuthPlan): Step | undefined {
  const password = access.passwords.get("root");
  if (!password || !state.record.passwordLogin || rootPasswordsIn(access.ledger)[0] === password) return undefined;
  const lines = { [rootPasswordsEntry]: withRootPassword(access.ledger, password) };
  return { ...writeLedger(state, access, lines), reason, message: "remember root's password, to log in with it" };
}

function firstProblem({ problems: [problem], enabled }: AuthPlan): Wait | undefined {
  const consequence = enabled ? "" : "; authentication is off until then";
  return problem && blocked(problem.reason, problem.message + consequence, retryAfter);
}

export function reconcileAuth(state: ClusterState): Decision[] {
  const { access } = state;
  if (!access?.at || state.dropped?.includes("auth")) return [];
  const { at, failure, ledgerSecret, rootSecret } = access;
  if (isDenial(failure)) return [regainAccess(state, access, at)];
  if (failure) return [wait(reason, `waiting for etcd to list its users: ${failure}`, 1000)];
  // The spec may name any Secret for root's password, even another cluster's, so only the generated one is managed.
  const generated = rootSecret?.metadata.name === rootPasswordSecret(state.name) && isIssued(rootSecret);
  const own = [ledgerSecret ?? [], generated ? rootSecret : []].flat();
  const obstacle =
    secretConflict(state, own, reason) ?? generateRootPassword(state, access) ?? rememberRootPassword(state, access);
  if (obstacle) return [obstacle];
  return [carryOut(state, access, at, access.tasks), reconcileSecretOwners(state, own), firstProblem(access)].filter(
    (decision) => decision !== undefined,
  );
}

/** This waits for `spec.auth` itself, which creates the ledger and must be sure that it is the cluster's own. */
export function reconcileLogins(state: ClusterState): Decision | undefined {
  const { access } = state;
  const ledger = access?.ledgerSecret;
  if (!access?.at || !ledger || secretConflict(state, [ledger], reason)) return undefined;
  return carryOut(state, access, access.at, access.userTasks ?? []);
}

/** A new cluster, or one that is restored from a snapshot without authentication, gets no clients until it is on. */
export function awaitAuthentication(state: ClusterState): Wait | undefined {
  const { spec, access, members } = state;
  if (!wantsAuth(spec) || !access || anyoneServes(state) || !members.some(({ healthy }) => healthy)) return;
  const enforced = access.enabled ?? access.ledger["switch"] === ledgerValues(state).on;
  if (!enforced) return wait(reason, "clients are kept out until authentication is on", 1000);
  if (!access.userTasks?.length) return undefined;
  return wait(reason, "clients are kept out until the EtcdUsers' permissions are up to date", 1000);
}

export const passwordsInClear = ({ spec }: ClusterState) =>
  wantsAuth(spec) && !hasClientTls(spec)
    ? explained("NoTLS", "passwords and tokens cross the network unencrypted")
    : undefined;

/** A snapshot can bring authentication into a cluster whose spec knows nothing of it. */
export function undeclaredAuthentication({ spec, access }: ClusterState): Explanation | undefined {
  if (spec.auth || !access?.enabled || access.ledger["switch"]) return undefined;
  const message =
    "etcd's authentication is on, so clients must log in; set spec.auth, with enabled: false to turn it off";
  return { reason: "NotInSpec", message };
}

/** Adds to what was read of the auth store what is wrong with the spec, and what must change. */
export function assessAccess(state: ClusterState, reading: AuthReading): AuthPlan {
  const { store, ledger, passwords } = reading;
  if (!store || state.dropped?.includes("auth")) return { ...reading, tasks: [], problems: [] };
  const inputs = { store, ledger, passwords };
  const problems = [...reading.problems, ...(wantsAuth(state.spec) ? declarationProblems(state, inputs) : [])];
  const others = state.members.filter((member) => hasOtherTokens(state, state.target, member));
  // Members that are kept from clients cannot be rolled out, so they keep their kind of token unless it is mixed.
  const isMixed = others.length > 0 && others.length < state.members.filter(({ pod }) => pod).length;
  const mayEnable = anyoneServes(state) ? problems.length + others.length === 0 : !isMixed;
  const tasks = tasksFor(state, inputs, mayEnable);
  return { ...reading, problems, tasks, userTasks: reading.sample && userTasks(state, inputs, reading.sample) };
}
