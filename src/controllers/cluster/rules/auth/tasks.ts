/** Compares etcd's auth store with the spec and the ledger, and lists what is to be done, in order. Pure. */
import { createHash } from "node:crypto";
import { authVersionRule, wantsAuth } from "../../../../api/auth-policy.ts";
import type { Why } from "../../../../api/reasons.ts";
import type { AuthChange, AuthState } from "../../../../etcd/auth.ts";
import { releaseOf } from "../../../../etcd/versions.ts";
import { type Ledger, namesIn } from "../../model/auth-ledger.ts";
import { operatorUser } from "../../model/members.ts";
import type { Observation, Task } from "../../model/state.ts";
import { claimed, isGone, stamps } from "./ledger-values.ts";
import { roleChanges } from "./roles.ts";

export interface Inputs {
  store: AuthState;
  ledger: Ledger;
  /** By user. One whose Secret is at fault is absent. */
  passwords: Map<string, string>;
}

export const randomPassword = ({ secretEntropy }: Observation, user: string) =>
  createHash("sha256").update(`password/${user}/${secretEntropy}`).digest("hex").slice(0, 32);

const honoursLogins = ({ voters }: Observation) =>
  voters.every(({ version }) => !version || releaseOf(version).minor >= 3);

const declaredUsers = (observation: Observation) =>
  observation.spec.auth?.users?.filter(({ name }) => name !== operatorUser(observation)) ?? [];

const roleExists = ({ spec }: Observation, { roles }: AuthState, role: string) =>
  role === "root" || roles.has(role) || Boolean(spec.auth?.roles?.some(({ name }) => name === role));

/** A role that is about to be deleted is no more there than one that never was. */
const isAvailable = (observation: Observation, inputs: Inputs, role: string) =>
  roleExists(observation, inputs.store, role) &&
  !removals(observation, inputs, "role").some(({ name }) => name === role);

function removals(observation: Observation, { ledger }: Inputs, kind: "user" | "role") {
  const { users = [], roles = [] } = observation.spec.auth ?? {};
  const kept = (kind === "user" ? users : roles).map(({ name }) => name);
  const reserved = kind === "user" ? ["root", operatorUser(observation)] : ["root"];
  return namesIn(ledger, kind)
    .filter((name) => !kept.includes(name) && !reserved.includes(name))
    .map((name) => ({ name, entry: `${kind}/${name}` }))
    .filter(({ entry }) => ledger[entry] !== stamps(observation).gone);
}

/** What is deleted stays in the ledger, so that it is deleted again if a restore brings it back. */
function removalTasks(observation: Observation, inputs: Inputs, kind: "user" | "role"): Task[] {
  const { store, ledger } = inputs;
  const { gone } = stamps(observation);
  const present = kind === "user" ? store.users : store.roles;
  const deletion = (name: string): AuthChange =>
    kind === "user" ? { do: "deleteUser", user: name } : { do: "deleteRole", role: name };
  const declared = (kind === "user" ? observation.spec.auth?.users : observation.spec.auth?.roles) ?? [];
  const madeByHand = namesIn(ledger, kind).filter(
    (name) => ledger[`${kind}/${name}`] === gone && present.has(name) && !declared.some((own) => own.name === name),
  );
  return [
    ...removals(observation, inputs, kind).map(({ name, entry }) => ({
      what: `delete ${kind} ${name}`,
      changes: present.has(name) ? [deletion(name)] : [],
      entry,
      stamp: gone,
    })),
    ...madeByHand.map((name) => ({ what: `leave ${kind} ${name} alone`, changes: [], entry: `${kind}/${name}` })),
  ];
}

function userTask(observation: Observation, inputs: Inputs, user: string, wanted: string[], exactly: boolean): Task {
  const { store, ledger, passwords } = inputs;
  const [entry, held, password] = [`user/${user}`, store.users.get(user), passwords.get(user)];
  const known = isGone(ledger[entry]) ? undefined : ledger[entry];
  const stamp = password ? stamps(observation).password(user, password) : (known ?? claimed);
  const changes: AuthChange[] = [];
  // Nobody knows a random password, so the user cannot log in until there is a real one.
  if (!held) changes.push({ do: "addUser", user, password: password ?? randomPassword(observation, user) });
  else if (password && stamp !== known) changes.push({ do: "setPassword", user, password });
  for (const role of new Set(wanted)) if (!held?.includes(role)) changes.push({ do: "grant", user, role });
  for (const role of held ?? []) if (exactly && !wanted.includes(role)) changes.push({ do: "revoke", user, role });
  return { what: `set up user ${user}`, changes, entry, stamp: held || password ? stamp : claimed };
}

/** A user that a person made for the operator's certificate stays theirs. */
function operatorTask(observation: Observation, inputs: Inputs, user: string): Task[] {
  if (user === "root") return [];
  const task = userTask(observation, { ...inputs, passwords: new Map() }, user, ["root"], false);
  const theirs = inputs.store.users.has(user) && inputs.ledger[`user/${user}`] === undefined;
  return [theirs ? { what: task.what, changes: task.changes } : task];
}

function setUp(observation: Observation, inputs: Inputs, operator: string): Task[] {
  const { store } = inputs;
  return [
    { what: "add the role root", changes: store.roles.has("root") ? [] : [{ do: "addRole", role: "root" }] },
    userTask(observation, inputs, "root", ["root"], false),
    ...operatorTask(observation, inputs, operator),
    ...(observation.spec.auth?.roles ?? []).map((role) => ({
      what: `set up role ${role.name}`,
      changes: roleChanges(role, store.roles.get(role.name)),
      entry: `role/${role.name}`,
      stamp: claimed,
    })),
    ...declaredUsers(observation).map(({ name, roles = [] }) => {
      const available = roles.filter((role) => isAvailable(observation, inputs, role));
      return userTask(observation, inputs, name, available, true);
    }),
    ...removalTasks(observation, inputs, "user"),
    ...removalTasks(observation, inputs, "role"),
  ];
}

/** Faults of the spec that only the operator's certificate or etcd's store can show. */
export function declarationProblems(observation: Observation, inputs: Inputs): Why[] {
  const operator = operatorUser(observation);
  const certificate = `the certificate in Secret "${observation.tls.operator?.secret}"`;
  if (!honoursLogins(observation)) return [{ reason: "VersionTooOld", message: authVersionRule.message }];
  if (!operator) {
    return [
      { reason: "CertificateUnnamed", message: `${certificate} names no user; issue it with the common name root` },
    ];
  }
  return (observation.spec.auth?.users ?? []).flatMap(({ name, roles = [] }): Why | Why[] => {
    if (name === operator) {
      return {
        reason: "UserReserved",
        message: `user ${name} is the operator's, by ${certificate}; choose another name`,
      };
    }
    return roles
      .filter((role) => !isAvailable(observation, inputs, role))
      .map((role) => ({
        reason: "RoleMissing",
        message: `user ${name} has the role ${role}, which does not exist; declare it in spec.auth.roles`,
      }));
  });
}

/** Without `spec.auth`, it is turned off once in each history, and only where it was once the operator's. */
function turnOff(observation: Observation, { store, ledger }: Inputs): Task[] {
  const { off } = stamps(observation);
  if (!observation.spec.auth) {
    if (!ledger["switch"]) return [];
    const byHand = ledger["switch"] === off && store.enabled;
    if (byHand) return [{ what: "leave authentication alone", changes: [], entry: "switch" }];
  }
  const changes: AuthChange[] = store.enabled ? [{ do: "disable" }] : [];
  return [{ what: "turn authentication off", changes, entry: "switch", stamp: off }];
}

/** `mayEnable` is false where turning authentication on would shut out users who could not be set up. */
export function tasksFor(observation: Observation, inputs: Inputs, mayEnable: boolean): Task[] {
  const { store, ledger } = inputs;
  const operator = operatorUser(observation);
  const tasks: Task[] = [];
  if (!wantsAuth(observation.spec)) {
    tasks.push(...turnOff(observation, inputs));
  } else if (operator && honoursLogins(observation)) {
    tasks.push(...setUp(observation, inputs, operator));
    const changes: AuthChange[] = store.enabled ? [] : [{ do: "enable" }];
    const stamp = stamps(observation).on;
    if (store.enabled || mayEnable) tasks.push({ what: "turn authentication on", changes, entry: "switch", stamp });
  }
  return tasks.filter(({ changes, entry, stamp }) => changes.length > 0 || (entry && ledger[entry] !== stamp));
}
