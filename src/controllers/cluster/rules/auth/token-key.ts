/** Keeps the key with which members sign JWT tokens. etcd's simple tokens are lost when a member restarts. */
import { createHash } from "node:crypto";
import { wantsAuth } from "../../../../api/auth-policy.ts";
import { supports } from "../../../../etcd/versions.ts";
import { writeSecrets } from "../../manifests/secrets.ts";
import { tokenKeyFile, tokenKeyVolume } from "../../manifests/tokens.ts";
import { tokenKeyName } from "../../model/addresses.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Decision } from "../../model/steps.ts";
import { reconcileSecretOwners, secretConflict, secretTarget } from "../common/secrets.ts";

const reason = "Authorizing";

/** Without `auth.tokens`, the Secret's existence is what records that a cluster uses JWT. */
function wantsKey({ spec, record, identity, members, unlisted, stored, target }: ClusterState): boolean {
  if (!spec.auth || !supports(target.version, "jwt")) return false;
  if (spec.auth.tokens) return spec.auth.tokens === "JWT";
  const isMounted = members.some(({ pod }) => pod?.object.spec?.volumes?.some(({ name }) => name === tokenKeyVolume));
  const hasPast = record.clusterID ?? record.adopted ?? identity.problem ?? stored.rebuild ?? spec.import;
  return isMounted || (wantsAuth(spec) && !hasPast && members.length + unlisted.claims.length === 0);
}

export function reconcileTokenKey(state: ClusterState): Decision | undefined {
  const { name, tokenKey, secretEntropy } = state;
  if (tokenKey && wantsKey(state))
    return secretConflict(state, [tokenKey], reason) ?? reconcileSecretOwners(state, [tokenKey]);
  if (!wantsKey(state)) return undefined;
  const files = { [tokenKeyFile]: createHash("sha256").update(`tokens/${secretEntropy}`).digest("hex") };
  const write = writeSecrets([{ ...secretTarget(state, tokenKeyName(name), undefined, "token key"), files }]);
  return { ...write, reason, message: `generate the key for JWT tokens into Secret ${tokenKeyName(name)}` };
}
