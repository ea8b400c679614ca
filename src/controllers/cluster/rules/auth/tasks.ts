/** Compares etcd's users and roles with the spec and the auth ledger, and lists the changes to make, in order. */
import { createHash } from "node:crypto";
import { authVersionRule, wantsAuth } from "../../../../api/auth-policy.ts";
import type { Explanation } from "../../../../api/reasons.ts";
import type { AuthChange, AuthState } from "../../../../etcd/auth.ts";
import { releaseOf } from "../../../../etcd/versions.ts";
import { file, type Ledger, namesIn } from "../../../../resources/cluster/auth-ledger.ts";
import { ledgerValues } from "../../model/ledger-values.ts";
import { operatorUser } from "../../model/members.ts";
import type { ClusterState, Task } from "../../model/state.ts";
import { withSecondaryTls } from "../../model/tls-setup.ts";
import { roleChanges } from "./roles.ts";

export const ledgerFiles = (ledger: Ledger) => ({ [file]: JSON.stringify(ledger) });

/** Stored before etcd is changed, so that whatever an interrupted step has created is known to be the operator's. */
export const claimed = "claimed";

export const isGone = (ledgerValue: string | undefined) => ledgerValue?.startsWith("gone/") ?? false;

export interface Inputs {
  store: AuthState;
  ledger: Ledger;
  /** The passwords by user name. A user whose Secret is missing or invalid is absent. */
  passwords: Map<string, string>;
}

export const randomPassword = ({ secretEntropy }: ClusterState, user: string) =>
  createHash("sha256").update(`password/${user}/${secretEntropy}`).digest("hex").slice(0, 32);

const honoursLogins = ({ voters }: ClusterState) =>
  voters.every(({ version }) => !version || releaseOf(version).minor >= 3);

const declaredUsers = (state: ClusterState) =>
  state.spec.auth?.users?.filter(({ name }) => name !== operatorUser(state)) ?? [];

const roleExists = ({ spec }: ClusterState, { roles }: AuthState, role: string) =>
  role === "root" || roles.has(role) || Boolean(spec.auth?.roles?.some(({ name }) => name === role));

/** A role that is about to be deleted counts as missing. */
const isAvailable = (state: ClusterState, inputs: Inputs, role: string) =>
  roleExists(state, inputs.store, role) && !removals(state, inputs, "role").some(({ name }) => name === role);

function removals(state: ClusterState, { ledger }: Inputs, kind: "user" | "role") {
  const { users = [], roles = [] } = state.spec.auth ?? {};
  const kept = (kind === "user" ? users : roles).map(({ name }) => name);
  const reserved = kind === "user" ? ["root", operatorUser(state), operatorUser(withSecondaryTls(state))] : ["root"];
  return namesIn(ledger, kind)
    .filter((name) => !kept.includes(name) && !reserved.includes(name))
    .map((name) => ({ name, entry: `${kind}/${name}` }))
    .filter(({ entry }) => ledger[entry] !== ledgerValues(state).gone);
}

/** What is deleted stays in the ledger, so that it is deleted again if a restore brings it back. */
function removalTasks(state: ClusterState, inputs: Inputs, kind: "user" | "role"): Task[] {
  const { store, ledger } = inputs;
  const { gone } = ledgerValues(state);
  const present = kind === "user" ? store.users : store.roles;
  const deletion = (name: string): AuthChange =>
    kind === "user" ? { do: "deleteUser", user: name } : { do: "deleteRole", role: name };
  const declared = (kind === "user" ? state.spec.auth?.users : state.spec.auth?.roles) ?? [];
  const madeByHand = namesIn(ledger, kind).filter(
    (name) => ledger[`${kind}/${name}`] === gone && present.has(name) && !declared.some((own) => own.name === name),
  );
  return [
    ...removals(state, inputs, kind).map(({ name, entry }) => ({
      what: `delete ${kind} ${name}`,
      changes: present.has(name) ? [deletion(name)] : [],
      entry,
      ledgerValue: gone,
    })),
    ...madeByHand.map((name) => ({ what: `leave ${kind} ${name} alone`, changes: [], entry: `${kind}/${name}` })),
  ];
}

interface WantedUser {
  name: string;
  roles: string[];
  /** Whether roles that a person has granted may stay. */
  keepsOtherRoles?: boolean;
  certificateOnly?: boolean;
}

export function userChanges(state: ClusterState, { store, passwords }: Inputs, wanted: WantedUser): AuthChange[] {
  const { name: user, roles, keepsOtherRoles, certificateOnly } = wanted;
  const [held, password] = [store.users.get(user), passwords.get(user)];
  const changes: AuthChange[] = [];
  // Nobody knows a random password, so the user cannot log in until there is a real one.
  if (!held) changes.push({ do: "addUser", user, password: password ?? randomPassword(state, user), certificateOnly });
  else if (password && store.hasPassword.get(user) === false) changes.push({ do: "setPassword", user, password });
  for (const role of new Set(roles)) if (!held?.includes(role)) changes.push({ do: "grant", user, role });
  for (const role of held ?? [])
    if (!keepsOtherRoles && !roles.includes(role)) changes.push({ do: "revoke", user, role });
  return changes;
}

function userTask(state: ClusterState, inputs: Inputs, wanted: WantedUser): Task {
  const { store, ledger, passwords } = inputs;
  const { name } = wanted;
  const [entry, password] = [`user/${name}`, passwords.get(name)];
  const known = store.users.has(name) && !isGone(ledger[entry]) ? ledger[entry] : undefined;
  const ledgerValue = password ? ledgerValues(state).password(name, password) : (known ?? claimed);
  return { what: `set up user ${name}`, changes: userChanges(state, inputs, wanted), entry, ledgerValue };
}

const asRoot = (name: string) => ({ name, roles: ["root"], keepsOtherRoles: true });

/**
 * If a person created the user of the operator's certificate, it is not entered in the ledger, and so is never deleted.
 */
function operatorTask(state: ClusterState, inputs: Inputs, user: string): Task[] {
  if (user === "root") return [];
  const task = userTask(state, { ...inputs, passwords: new Map() }, asRoot(user));
  const theirs = inputs.store.users.has(user) && inputs.ledger[`user/${user}`] === undefined;
  return [theirs ? { what: task.what, changes: task.changes } : task];
}

function setUp(state: ClusterState, inputs: Inputs, operator: string): Task[] {
  const { store } = inputs;
  return [
    { what: "add the role root", changes: store.roles.has("root") ? [] : [{ do: "addRole", role: "root" }] },
    userTask(state, inputs, asRoot("root")),
    ...operatorTask(state, inputs, operator),
    ...(state.spec.auth?.roles ?? []).map((role) => ({
      what: `set up role ${role.name}`,
      changes: roleChanges(role, store.roles.get(role.name)),
      entry: `role/${role.name}`,
      ledgerValue: claimed,
    })),
    ...declaredUsers(state).map(({ name, roles = [] }) => {
      const available = roles.filter((role) => isAvailable(state, inputs, role));
      return userTask(state, inputs, { name, roles: available });
    }),
    ...removalTasks(state, inputs, "user"),
    ...removalTasks(state, inputs, "role"),
  ];
}

/**
 * Finds the mistakes in `spec.auth` that validation cannot, because they depend on the operator's certificate or on
 * etcd.
 */
export function declarationProblems(state: ClusterState, inputs: Inputs): Explanation[] {
  const operator = operatorUser(state);
  const certificate = `the certificate in Secret "${state.tls.operator?.secret}"`;
  if (!honoursLogins(state)) return [{ reason: "VersionTooOld", message: authVersionRule.message }];
  if (!operator) {
    return [
      { reason: "CertificateUnnamed", message: `${certificate} names no user; issue it with the common name root` },
    ];
  }
  return (state.spec.auth?.users ?? []).flatMap(({ name, roles = [] }): Explanation | Explanation[] => {
    if (name === operator) {
      return {
        reason: "UserReserved",
        message: `user ${name} is the operator's, by ${certificate}; choose another name`,
      };
    }
    return roles
      .filter((role) => !isAvailable(state, inputs, role))
      .map((role) => ({
        reason: "RoleMissing",
        message: `user ${name} has the role ${role}, which does not exist; declare it in spec.auth.roles`,
      }));
  });
}

/**
 * Without `spec.auth`, authentication is turned off only if the operator once managed it, and only once for each
 * cluster ID, so that a person can turn it on again.
 */
function turnOff(state: ClusterState, { store, ledger }: Inputs): Task[] {
  const { off } = ledgerValues(state);
  if (!state.spec.auth) {
    if (!ledger["switch"]) return [];
    const byHand = ledger["switch"] === off && store.enabled;
    if (byHand) return [{ what: "leave authentication alone", changes: [], entry: "switch" }];
  }
  const changes: AuthChange[] = store.enabled ? [{ do: "disable" }] : [];
  return [{ what: "turn authentication off", changes, entry: "switch", ledgerValue: off }];
}

export const isUnfinished = ({ changes, entry, ledgerValue }: Task, ledger: Ledger) =>
  changes.length > 0 || (entry !== undefined && ledger[entry] !== ledgerValue);

/** `mayEnable` is false where turning authentication on would shut out users who could not be set up. */
export function tasksFor(state: ClusterState, inputs: Inputs, mayEnable: boolean): Task[] {
  const { store, ledger } = inputs;
  const operator = operatorUser(state);
  const tasks: Task[] = [];
  if (!wantsAuth(state.spec)) {
    tasks.push(...turnOff(state, inputs));
  } else if (operator && honoursLogins(state)) {
    tasks.push(...setUp(state, inputs, operator));
    const changes: AuthChange[] = store.enabled ? [] : [{ do: "enable" }];
    const ledgerValue = ledgerValues(state).on;
    if (store.enabled || mayEnable)
      tasks.push({ what: "turn authentication on", changes, entry: "switch", ledgerValue });
  }
  return tasks.filter((task) => isUnfinished(task, ledger));
}
