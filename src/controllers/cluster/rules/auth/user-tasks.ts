/** Lists the changes that give each admitted EtcdUser its login and its role, and that end all other such logins. */
import type { AuthChange } from "../../../../etcd/auth.ts";
import { type Admission, isLoginName } from "../../../../resources/users/admission.ts";
import { entriesOf, isNoted, linesFor, loginNamesIn } from "../../../../resources/users/ledger-lines.ts";
import type { UserSample } from "../../model/observation.ts";
import type { ClusterState, Task } from "../../model/state.ts";
import { roleChanges } from "./roles.ts";
import { type Inputs, isUnfinished, userChanges } from "./tasks.ts";

/**
 * These are recognized by their names and not by the ledger, so that one which a snapshot brings back is ended even if
 * the ledger is lost, or is another cluster's.
 */
function endedLogins(admitted: Admission[], { store, ledger }: Inputs): Task[] {
  const { users, roles } = store.listed;
  const kept = new Set(admitted.map(({ name }) => name));
  const ended = [...new Set([...users, ...roles, ...loginNamesIn(ledger)])].filter(
    (name) => !kept.has(name) && isLoginName(name),
  );
  return ended.flatMap((name) => {
    const only = (exists: boolean, change: AuthChange) => (exists ? [change] : []);
    const [entries, what] = [entriesOf(name), `delete user ${name}`];
    return [
      { what, changes: only(users.has(name), { do: "deleteUser", user: name }), entry: entries.user },
      { what, changes: only(roles.has(name), { do: "deleteRole", role: name }), entry: entries.role },
    ];
  });
}

/** What root has deleted by hand is struck from the ledger, and so is set up again in the next pass. */
function vanished({ record }: ClusterState, admitted: Admission[], { store, ledger }: Inputs): Task[] {
  return admitted.flatMap((each) => {
    const { name } = each;
    const [hasUser, hasRole] = [store.listed.users.has(name), store.listed.roles.has(name)];
    if (hasUser && hasRole) return [];
    const { role, user } = linesFor(each, record.clusterID);
    const untrue = (hasRole ? [user] : [role, user]).filter((line) => isNoted(ledger, line));
    return untrue.map(({ entry }) => ({ what: `set up user ${name} again`, changes: [], entry }));
  });
}

export function userTasks(state: ClusterState, inputs: Inputs, sample: UserSample): Task[] {
  const { store } = inputs;
  const admitted = state.admissions?.filter(({ permissions }) => permissions.length > 0) ?? [];
  const corrections = [...endedLogins(admitted, inputs), ...vanished(state, admitted, inputs)];
  const lines = (each: Admission) => linesFor(each, state.record.clusterID);
  const roles = sample.roles.map((each) => ({
    what: `set up user ${each.name}`,
    changes: roleChanges(each, store.roles.get(each.name)),
    ...lines(each).role,
  }));
  const users = sample.users.map((each) => ({
    what: `set up user ${each.name}`,
    changes: userChanges(state, inputs, { name: each.name, roles: [each.name], certificateOnly: !each.hasPassword }),
    ...lines(each).user,
  }));
  const unfinished = (tasks: Task[]) => tasks.filter((task) => isUnfinished(task, inputs.ledger));
  const first = unfinished(corrections);
  return first.length > 0 ? first : unfinished([...roles, ...users]);
}
