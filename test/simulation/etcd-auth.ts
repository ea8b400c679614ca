// A model of etcd's authentication, after server/auth/store.go. An auth store never changes: a change gives a new one.
import assert from "node:assert/strict";
import { minorOf } from "./etcd-versions.ts";

export const noAuth = { enabled: false, revision: 1, users: {}, roles: {} };

export const withRootPassword = (password) => ({
  ...noAuth,
  enabled: true,
  users: { root: { password, roles: ["root"] } },
  roles: { root: [] },
});

export function fail(message) {
  throw new Error(`etcdserver: ${message}`);
}

const userOf = ({ users }, name) => users[name] ?? fail("user name not found");
const roleOf = ({ roles }, name) => roles[name] ?? fail("role name not found");
const without = (all, name) => Object.fromEntries(Object.entries(all).filter(([each]) => each !== name));
const withUser = (auth, name, change) => ({ users: { ...auth.users, [name]: { ...userOf(auth, name), ...change } } });
const isRange = (key, end) => (permission) => permission.key.equals(key) && permission.range_end.equals(end);

function keepRoot({ enabled }, isRoot) {
  if (enabled && isRoot) fail("invalid auth management");
}

/** By the name of the gRPC method. Each returns the parts of the store that it changes. */
export const authChanges = {
  authEnable(auth) {
    if (!auth.users.root) fail("root user does not exist");
    if (!auth.users.root.roles.includes("root")) fail("root user does not have root role");
    return { enabled: true };
  },
  authDisable: () => ({ enabled: false }),
  userAdd({ users }, { name, password, options }) {
    if (users[name]) fail("user name already exists");
    return { users: { ...users, [name]: { password: options?.no_password ? null : password, roles: [] } } };
  },
  userDelete(auth, { name }) {
    keepRoot(auth, name === "root");
    return userOf(auth, name) && { users: without(auth.users, name) };
  },
  userChangePassword: (auth, { name, password }) => withUser(auth, name, { password }),
  userGrantRole(auth, { user, role }) {
    if (role !== "root") roleOf(auth, role);
    return withUser(auth, user, { roles: [...new Set([...userOf(auth, user).roles, role])] });
  },
  userRevokeRole(auth, { name, role }) {
    keepRoot(auth, name === "root" && role === "root");
    return withUser(auth, name, { roles: userOf(auth, name).roles.filter((each) => each !== role) });
  },
  roleAdd: ({ roles }, { name }) =>
    roles[name] ? fail("role name already exists") : { roles: { ...roles, [name]: [] } },
  roleDelete(auth, { role }) {
    keepRoot(auth, role === "root");
    const revoked = ([name, user]) => [name, { ...user, roles: user.roles.filter((each) => each !== role) }];
    const users = Object.fromEntries(Object.entries(auth.users).map(revoked));
    return roleOf(auth, role) && { users, roles: without(auth.roles, role) };
  },
  roleGrantPermission(auth, { name, perm }) {
    const others = roleOf(auth, name).filter((each) => !isRange(perm.key, perm.range_end)(each));
    return { roles: { ...auth.roles, [name]: [...others, perm] } };
  },
  roleRevokePermission: (auth, { role, key, range_end }) => ({
    roles: { ...auth.roles, [role]: roleOf(auth, role).filter((each) => !isRange(key, range_end)(each)) },
  }),
};

export const authReads = {
  authStatus: ({ enabled, revision }) => ({ enabled, authRevision: revision }),
  userList: ({ users }) => ({ users: Object.keys(users) }),
  roleList: ({ roles }) => ({ roles: Object.keys(roles) }),
  userGet: (auth, { name }) => ({ roles: userOf(auth, name).roles }),
  roleGet: (auth, { role }) => ({ perm: roleOf(auth, role) }),
};

/** `connected` are the processes that apply the change, and `via` is the one that was asked. */
export function changeAuth(via, connected, method, request) {
  const { cluster } = via.disk.data;
  const isHashed = request.password !== undefined && minorOf(via.version) >= 5;
  assert.ok(
    !isHashed || connected.every(({ version }) => minorOf(version) >= 5),
    "nobody gets in: a member of etcd 3.4 stored an empty password",
  );
  const { auth } = cluster;
  const isNeedless = method === "userChangePassword" && auth.users[request.name]?.password === request.password;
  assert.ok(!(isNeedless && auth.enabled), `logged out: ${request.name} was given the password that it had`);
  cluster.auth = { ...auth, ...authChanges[method](auth, request), revision: auth.revision + 1 };
  const endsTokens = ({ user }) =>
    method === "authDisable" || (["userDelete", "userChangePassword"].includes(method) && user === request.name);
  for (const { disk, tokens } of connected) {
    disk.data.auth = cluster.auth;
    for (const [token, holder] of tokens ?? []) if (endsTokens(holder)) tokens.delete(token);
  }
}

/** A JWT token works wherever its key is. A simple one is kept in the memory of the members that saw the login. */
export function logIn(via, connected, { name, password }, now) {
  const { auth } = via.disk.data;
  if (!auth.enabled) fail("authentication is not enabled");
  if (auth.users[name]?.password !== password) fail("authentication failed, invalid user ID or password");
  if (via.tokenKey) return `${name}.${auth.revision}.${via.tokenKey}`;
  const token = `${name}@${via.name}.${now}`;
  for (const each of connected) (each.tokens ??= new Map()).set(token, { user: name, used: now });
  return token;
}

/** While the kinds are mixed, a login at a member with JWT leaves a token on the others that can be guessed. */
export function checkTokenKinds(started, connected) {
  const beginsToMix = connected.length > 0 && connected.every(({ tokenKey }) => !tokenKey !== !started.tokenKey);
  assert.ok(
    !beginsToMix || !started.disk.data.cluster.auth.enabled,
    `nobody gets in: ${started.name} issues another kind of token than the members that run`,
  );
}

const simpleTokenLasts = 300_000;

function identify({ disk, tokenKey, tokens }, { token, commonName }, now) {
  const { revision } = disk.data.auth;
  if (!token) return commonName ? { user: commonName, revision } : fail("user name is empty");
  const [user, signedAt, key] = token.split(".");
  if (tokenKey && key === tokenKey) return { user, revision: Number(signedAt) };
  const holder = tokens?.get(token);
  if (!holder || now - holder.used > simpleTokenLasts) fail("invalid auth token");
  holder.used = now;
  return { user: holder.user, revision };
}

/** `needs` is `login`, `root` or `keys`. Only a call on keys notices that a JWT token is older than the auth store. */
export function authorize(process, caller, needs, now) {
  const { auth } = process.disk.data;
  if (!auth.enabled || !needs) return;
  const { user, revision } = identify(process, caller, now);
  if (needs === "login") return;
  if (needs === "keys" && revision < auth.revision) fail("revision of auth store is old");
  const { roles = [] } = (needs === "root" ? userOf(auth, user) : auth.users[user]) ?? {};
  if (!roles.includes("root")) fail("permission denied");
}
