/** Gives the cluster its own copy of root's password, since the source's Secret is usually deleted with the source. */
import { rootPasswordSecret, wantsAuth } from "../../../../api/auth-policy.ts";
import { isIssued } from "../../../../resources/cluster/annotations.ts";
import { textOf } from "../../../../resources/cluster/tls/certificate-authorities.ts";
import { writeSecrets } from "../../manifests/secrets.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Decision } from "../../model/steps.ts";
import { reconcileSecretOwners, secretConflict, secretTarget } from "../../rules/common/secrets.ts";

const reason = "Authorizing";

/** Only a password that etcd has accepted is copied, because a chart may generate a new one that etcd never gets. */
export function keepRootPassword(state: ClusterState): Decision | undefined {
  const { name, spec, login, source, importSecrets } = state;
  const password = login?.acceptedPassword();
  if (!importSecrets || !password) return undefined;
  const { root } = importSecrets;
  const isInUse = rootPasswordSecret(name, spec.auth) === rootPasswordSecret(name);
  // After the import, this Secret is where a person changes the password of a root that `spec.auth` manages.
  if (root && isInUse && wantsAuth(spec) && !source) return undefined;
  const isCopied = textOf(root, "password") === password;
  if (root && !isIssued(root) && (isCopied || spec.auth?.rootPasswordSecret)) return undefined;
  const conflict = root && secretConflict(state, [root], reason);
  if (root && (conflict ?? isCopied)) return conflict ?? reconcileSecretOwners(state, [root]);

  const secret = secretTarget(state, rootPasswordSecret(name), root, "password");
  const write = writeSecrets([{ ...secret, type: "kubernetes.io/basic-auth", files: { username: "root", password } }]);
  return { ...write, reason, message: `copy root's password into Secret ${secret.metadata.name}` };
}
