/** Reads and changes etcd's users and roles, and turns authentication on and off. */
import type { AuthClient, Etcd3, IPermission } from "etcd3";
import { connect, type Endpoint, within } from "./connection.ts";
import { Login } from "./login.ts";

export interface Permission {
  key: Buffer;
  /** Empty for a single key. */
  end: Buffer;
  access: IPermission["permType"];
}

export interface AuthState {
  enabled: boolean;
  /** The requested users that exist, each with its roles. */
  users: Map<string, string[]>;
  roles: Map<string, Permission[]>;
  /** The names of all users and roles. */
  listed: Record<"users" | "roles", Set<string>>;
  /** Whether each user's password is the one that was given. A user is absent if there was no time to check. */
  hasPassword: Map<string, boolean>;
  /** Whether some user lacks the root role. Of those that were not requested, only the first few are looked at. */
  hasConfinedUsers?: boolean;
}

export type AuthChange =
  | { do: "enable" | "disable" }
  | { do: "addRole" | "deleteRole"; role: string }
  | { do: "permit" | "forbid"; role: string; permission: Permission }
  /** etcd 3.3 does not know `certificateOnly`, and would store an empty password if there were none. */
  | { do: "addUser"; user: string; password: string; certificateOnly?: boolean }
  | { do: "setPassword"; user: string; password: string }
  | { do: "deleteUser"; user: string }
  | { do: "grant" | "revoke"; user: string; role: string };

const readTimeout = 2000;
// Hashing a password is slow on purpose.
const changeTimeout = 5000;

/** AuthStatus exists only from etcd 3.5. Logging in with an empty name works on every release, and writes nothing. */
export async function isEnabled({ auth }: Etcd3): Promise<boolean> {
  const answer = await auth.authenticate({ name: "", password: "" }, within(readTimeout)).catch((e: unknown) => e);
  if (/authentication is not enabled/.test(String(answer))) return false;
  if (/authentication failed/.test(String(answer))) return true;
  throw answer;
}

async function fetchEach<T>(names: string[], existing: string[], get: (name: string) => Promise<T>) {
  const found = existing.filter((name) => names.includes(name));
  return new Map(await Promise.all(found.map(async (name) => [name, await get(name)] as const)));
}

/** No further password is checked after this long, so that the caller's other work does not wait. */
const timeForPasswords = 1000;

/** A login changes nothing in the auth store, whereas setting even the same password again ends every JWT token. */
async function checkPasswords({ auth }: Etcd3, passwords: [name: string, password: string][]) {
  const [results, deadline] = [new Map<string, boolean>(), Date.now() + timeForPasswords];
  for (const [name, password] of passwords) {
    const accepted = await auth.authenticate({ name, password }, within(changeTimeout)).then(
      () => true,
      (error: unknown) => (/authentication failed/.test(String(error)) ? false : Promise.reject(error)),
    );
    results.set(name, accepted);
    if (Date.now() > deadline) break;
  }
  return results;
}

interface Request {
  users: string[];
  roles: string[];
  passwords?: [name: string, password: string][];
}

export async function readAuth(at: Endpoint, names: Request): Promise<AuthState> {
  using etcd = connect(at);
  const { auth } = etcd;
  const rolesOf = async (name: string) => (await auth.userGet({ name }, within(readTimeout))).roles;
  const permissionsOf = async (role: string) =>
    (await auth.roleGet({ role }, within(readTimeout))).perm.map(({ key, range_end, permType }) => ({
      key,
      end: range_end,
      access: permType,
    }));
  const [enabled, { users }, { roles }] = await Promise.all([
    isEnabled(etcd),
    auth.userList(within(readTimeout)),
    auth.roleList(within(readTimeout)),
  ]);
  const others = users.filter((name) => !names.users.includes(name)).slice(0, 3);
  const [requested, rolesOfOthers] = await Promise.all([
    fetchEach(names.users, users, rolesOf),
    Promise.all(others.map(rolesOf)),
  ]);
  const passwords = names.passwords?.filter(([name]) => requested.has(name)) ?? [];
  return {
    enabled,
    listed: { users: new Set(users), roles: new Set(roles) },
    // While authentication is off, no password can be checked, and nobody is logged in.
    hasPassword: enabled ? await checkPasswords(etcd, passwords) : new Map(passwords.map(([name]) => [name, false])),
    hasConfinedUsers: [...requested.values(), ...rolesOfOthers].some((held) => !held.includes("root")),
    users: requested,
    roles: await fetchEach(names.roles, roles, permissionsOf),
  };
}

function send(auth: AuthClient, change: AuthChange): Promise<unknown> {
  const limit = within(changeTimeout);
  switch (change.do) {
    case "enable":
      return auth.authEnable(limit);
    case "disable":
      return auth.authDisable(limit);
    case "addRole":
      return auth.roleAdd({ name: change.role }, limit);
    case "deleteRole":
      return auth.roleDelete({ role: change.role }, limit);
    case "permit": {
      const { key, end, access } = change.permission;
      return auth.roleGrantPermission({ name: change.role, perm: { key, range_end: end, permType: access } }, limit);
    }
    case "forbid": {
      const { key, end } = change.permission;
      return auth.roleRevokePermission({ role: change.role, key, range_end: end }, limit);
    }
    case "addUser": {
      const options = change.certificateOnly ? { no_password: true } : undefined;
      return auth.userAdd({ name: change.user, password: change.password, options }, limit);
    }
    case "setPassword":
      return auth.userChangePassword({ name: change.user, password: change.password }, limit);
    case "deleteUser":
      return auth.userDelete({ name: change.user }, limit);
    case "grant":
      return auth.userGrantRole({ user: change.user, role: change.role }, limit);
    case "revoke":
      return auth.userRevokeRole({ name: change.user, role: change.role }, limit);
  }
}

/**
 * Applies the changes in order, as the client certificate's user or else as root with `rootPassword`. In the second
 * case the caller could not read the current state, so a user or role that already exists is not an error.
 */
export async function changeAuth(at: Endpoint, changes: AuthChange[], rootPassword?: string): Promise<void> {
  using etcd = connect(rootPassword === undefined ? at : { ...at, login: new Login("root", [rootPassword]) });
  for (const change of changes) {
    await send(etcd.auth, change).catch((error: unknown) => {
      if (rootPassword === undefined || !/name already exists/.test(String(error))) throw error;
    });
  }
}
