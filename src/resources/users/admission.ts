/** Decides what an EtcdUser gets from its cluster: a name in etcd, and the permissions that its namespace is allowed. */
import { hash } from "node:crypto";
import { type DeclaredPermission, wantsAuth } from "../../api/auth-policy.ts";
import { type Parsed, parseSpec } from "../../api/kind.ts";
import { explained, type Explanation } from "../../api/reasons.ts";
import { type UserSpec, userSpec } from "../../api/user.ts";
import { keyOf, type ObjectRef } from "../../runtime/kube/objects.ts";
import type { Named } from "../cluster/addresses.ts";
import type { EtcdUser } from "../kinds.ts";

export interface Admission {
  user: EtcdUser;
  /** The name of the etcd user, and of its role. */
  name: string;
  hasPassword: boolean;
  /** At a standby site: the login is the primary's, with this password if it has one. */
  ofPrimary?: { password?: string };
  /** The permissions that are allowed. Without any, there is no login. */
  permissions: DeclaredPermission[];
  /** A fingerprint of those permissions. */
  rights: string;
  /** Why some or all of the permissions are left out. */
  refusal?: Explanation;
}

/** Cached objects never change, and a cluster's every reconcile looks at all of its users. */
const specs = new WeakMap<EtcdUser, Parsed<UserSpec>>();
const admissions = new WeakMap<EtcdUser, { terms: string; admission: Admission }>();

export function userSpecOf(user: EtcdUser): Parsed<UserSpec> {
  const parsed = specs.get(user) ?? parseSpec(userSpec, user.spec);
  specs.set(user, parsed);
  return parsed;
}

export function clusterOfUser(user: EtcdUser): ObjectRef | undefined {
  const spec = userSpecOf(user);
  return spec.ok ? { namespace: user.metadata.namespace, ...spec.value.etcdCluster } : undefined;
}

/** With its suffix, a name fits the 64 characters of a certificate's common name. */
export const loginStem = ({ metadata }: EtcdUser) => `${keyOf(metadata).slice(0, 51)}~`;

/**
 * A certificate cannot be revoked, so a name must never be used twice. It comes from the UID, which nobody can choose,
 * and `spec.auth` cannot declare a name with a tilde.
 */
const ownName = (user: EtcdUser, { login = "Certificate" }: UserSpec) =>
  loginStem(user) + hash("sha256", `${user.metadata.uid}/${login}`).slice(0, 12);

/** Another site's login is shared only by the EtcdUser of the same namespace and name. */
export const mayShare = (user: EtcdUser, username: string) =>
  isLoginName(username) && username.startsWith(loginStem(user));

/** An inherited name is in the status, which an EtcdUser that is created again does not have. */
function loginName(user: EtcdUser, spec: UserSpec): string {
  const { username = "", hasPassword } = user.status?.inherited ?? {};
  return mayShare(user, username) && hasPassword === (spec.login === "Password") ? username : ownName(user, spec);
}

export const isLoginName = (name: string) => /^[a-z0-9][-a-z0-9./]*~[0-9a-f]{12}$/.test(name);

/** The prefixes that a namespace's users may have permissions in, or why they may have none. */
function allowanceOf({ name, namespace, spec }: Named, from: string): string[] | Explanation {
  const listed = spec.auth?.allowedNamespaces?.find((each) => each.name === from);
  const cluster = `EtcdCluster ${namespace}/${name}`;
  if (!listed && from !== namespace)
    return explained("NamespaceNotAllowed", `${cluster} does not allow users from the namespace ${from}`);
  if (!wantsAuth(spec)) return explained("AuthenticationOff", `${cluster} could not enforce any permission`);
  return listed?.prefixes ?? [""];
}

function within(allowance: string[] | Explanation, asked: DeclaredPermission[]) {
  if (!Array.isArray(allowance)) return { permissions: [], refusal: allowance };
  const startOf = ({ key, prefix }: DeclaredPermission) => key ?? prefix ?? "";
  const permissions = asked.filter((each) => allowance.some((prefix) => startOf(each).startsWith(prefix)));
  const quoted = (texts: string[]) => texts.map((text) => JSON.stringify(text)).join(", ");
  const refused = asked.filter((each) => !permissions.includes(each)).map(startOf);
  const problem = `the namespace may use only keys under ${quoted(allowance)}, and not ${quoted(refused)}`;
  return { permissions, refusal: refused.length > 0 ? explained("PermissionNotAllowed", problem) : undefined };
}

function admit(user: EtcdUser, spec: UserSpec, allowance: string[] | Explanation): Admission {
  const allowed = within(allowance, spec.permissions);
  const rights = hash("sha256", JSON.stringify(allowed.permissions), "base64url").slice(0, 16);
  return { user, name: loginName(user, spec), hasPassword: spec.login === "Password", ...allowed, rights };
}

/** Each takes two lines of the auth ledger, which must fit into a Secret. */
const mostUsers = 2000;

/** A newcomer must not take the place of a login that is in use. */
function withinLimit(all: Admission[]): Admission[] {
  if (all.length <= mostUsers) return all;
  const ageOf = ({ user: { metadata } }: Admission) => `${metadata.creationTimestamp}${metadata.uid}`;
  const allowed = all.filter(({ permissions }) => permissions.length > 0);
  const excess = new Set(allowed.sort((a, b) => (ageOf(a) < ageOf(b) ? -1 : 1)).slice(mostUsers));
  const refusal = explained("TooManyUsers", `the cluster already has ${mostUsers} EtcdUsers`);
  return all.map((each) => (excess.has(each) ? { ...each, permissions: [], refusal } : each));
}

/** `users` are all that name this cluster. One that is invalid or is being deleted gets nothing. */
export function admissionsOf(cluster: Named, users: EtcdUser[]): Admission[] {
  const byNamespace = Map.groupBy(users, ({ metadata }) => metadata.namespace ?? "");
  const all = [...byNamespace].flatMap(([namespace, neighbours]) => {
    const allowance = allowanceOf(cluster, namespace);
    const terms = JSON.stringify(allowance);
    return neighbours.flatMap((user) => {
      const [spec, known] = [userSpecOf(user), admissions.get(user)];
      if (!spec.ok || user.metadata.deletionTimestamp) return [];
      const admission = known?.terms === terms ? known.admission : admit(user, spec.value, allowance);
      admissions.set(user, { terms, admission });
      return admission;
    });
  });
  return withinLimit(all);
}

/** Changes whenever the cluster has to look at the user again, and not when only its conditions do. */
export const revisionOfUser = ({ metadata, status }: EtcdUser) =>
  [metadata.uid, metadata.generation, metadata.deletionTimestamp, status?.secretVersion].join();
