/**
 * Keeps the key with which members sign JWT tokens. etcd's administrative calls accept a token whatever has happened
 * to its password, so only a new key revokes it.
 */
import { createHash, createHmac } from "node:crypto";
import * as z from "zod";
import { wantsAuth } from "../../../../api/auth-policy.ts";
import { parseJson } from "../../../../api/kind.ts";
import { supports } from "../../../../etcd/versions.ts";
import { tokenKeyName } from "../../../../resources/cluster/addresses.ts";
import { annotationKeys, annotationOf } from "../../../../resources/cluster/annotations.ts";
import { textOf } from "../../../../resources/cluster/tls/certificate-authorities.ts";
import type { Secret } from "../../../../runtime/kube/objects.ts";
import { secrets } from "../../../../runtime/kube/resources.ts";
import { writeSecrets } from "../../manifests/secrets.ts";
import { mountsTokenKey, tokenKeyFile } from "../../manifests/tokens.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Decision, Step } from "../../model/steps.ts";
import { mergeEdit } from "../common/patches.ts";
import { reconcileSecretOwners, secretConflict, secretTarget } from "../common/secrets.ts";
import { replacementKey } from "../edits/tokens.ts";

const reason = "Authorizing";

const isMounted = ({ members }: ClusterState) => members.some(({ pod }) => mountsTokenKey(pod?.object));

/**
 * Simple tokens are the default, because any change to any user ends every JWT token with an error that many clients
 * never recover from. Without `auth.tokens`, the Secret's existence is what records that a cluster uses JWT.
 */
function wantsKey(state: ClusterState): boolean {
  const { spec, target } = state;
  if (!spec.auth || !supports(target.version, "jwt")) return false;
  return spec.auth.tokens ? spec.auth.tokens === "JWT" : isMounted(state);
}

/** For each user who may hold a token: a fingerprint of their first password under this key, and whether they were root. */
const holders = z.record(z.string(), z.object({ password: z.string(), isRoot: z.boolean() }));
type Holders = z.infer<typeof holders>;

function recordedHolders(secret: Secret): Holders {
  return parseJson(holders, annotationOf(secret, "tokenHolders")) ?? {};
}

const declaredUsers = ({ spec }: ClusterState) => [{ name: "root", roles: ["root"] }, ...(spec.auth?.users ?? [])];

function presentHolders(state: ClusterState, key: string): Holders {
  const entries = declaredUsers(state).flatMap(({ name, roles = [] }) => {
    const password = state.access?.passwords.get(name);
    const hash = password && createHmac("sha256", key).update(`${name}\n${password}`).digest("base64url").slice(0, 22);
    return hash ? [[name, { password: hash, isRoot: roles.includes("root") }] as const] : [];
  });
  return Object.fromEntries(entries);
}

function newKey(state: ClusterState, message: string): Step {
  const { name, tokenKey, secretEntropy } = state;
  const key = createHash("sha256").update(`tokens/${secretEntropy}`).digest("hex");
  const target = secretTarget(state, tokenKeyName(name), tokenKey, isMounted(state) ? replacementKey : "token key");
  const annotations = {
    ...target.metadata.annotations,
    [annotationKeys.tokenHolders]: JSON.stringify(presentHolders(state, key)),
  };
  const metadata = { ...target.metadata, annotations };
  return { ...writeSecrets([{ ...target, metadata, files: { [tokenKeyFile]: key } }]), reason, message };
}

/** Comes after etcd's users have changed, because an old password would otherwise get a token under the new key. */
function revokeTokens(state: ClusterState, secret: Secret): Step | undefined {
  const { access, spec, dropped } = state;
  if (!access?.store || access.tasks.length > 0 || !wantsAuth(spec) || dropped?.includes("auth")) return undefined;
  const [recorded, present] = [recordedHolders(secret), presentHolders(state, textOf(secret, tokenKeyFile))];
  const revoked = Object.entries(recorded).flatMap(([user, before]) => {
    const isRoot = declaredUsers(state).some(({ name, roles }) => name === user && roles?.includes("root"));
    const { password = before.password } = present[user] ?? {};
    return (isRoot ? password !== before.password : before.isRoot) ? user : [];
  });
  if (revoked.length > 0)
    return {
      ...newKey(state, `replace the key for JWT tokens, to revoke those of ${revoked.join(", ")}`),
      events: ["Access Changed"],
    };

  const unrecorded = Object.entries(present).filter(
    ([user, { isRoot }]) => !Object.hasOwn(recorded, user) || (isRoot && !recorded[user]?.isRoot),
  );
  if (unrecorded.length === 0) return undefined;
  const annotations = {
    [annotationKeys.tokenHolders]: JSON.stringify({ ...recorded, ...Object.fromEntries(unrecorded) }),
  };
  const edits = [mergeEdit(secrets, secret, { metadata: { annotations } })];
  return { kind: "patch", edits, reason, bookkeeping: true, message: "note who may hold a JWT token" };
}

export function reconcileTokenKey(state: ClusterState): Decision | undefined {
  const { name, tokenKey } = state;
  if (!wantsKey(state) && !(tokenKey && isMounted(state))) return undefined;
  if (!tokenKey) return newKey(state, `generate the key for JWT tokens into Secret ${tokenKeyName(name)}`);
  return (
    secretConflict(state, [tokenKey], reason) ??
    reconcileSecretOwners(state, [tokenKey]) ??
    revokeTokens(state, tokenKey)
  );
}
