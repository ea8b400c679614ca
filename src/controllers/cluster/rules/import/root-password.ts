/** Gives the cluster its own copy of root's password, since the source's Secret is usually deleted with the source. */
import { rootPasswordSecret, wantsAuth } from "../../../../api/auth-policy.ts";
import { writeSecrets } from "../../manifests/secrets.ts";
import { isIssued } from "../../model/annotations.ts";
import { textOf } from "../../model/certificate-authorities.ts";
import { isImporting } from "../../model/members.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Decision } from "../../model/steps.ts";
import { reconcileSecretOwners, secretConflict, secretTarget } from "../common/secrets.ts";

const reason = "Authorizing";

/** Only a password that etcd has accepted is copied, because a chart may generate a new one that etcd never gets. */
export function keepRootPassword(state: ClusterState): Decision | undefined {
  const { name, spec, login, source, importSecrets } = state;
  if (!importSecrets || !spec.import?.credentialsSecret || spec.auth?.rootPasswordSecret) return undefined;
  const { root } = importSecrets;
  // Once `spec.auth` manages root, this Secret is where a person changes the password.
  if (root && wantsAuth(spec) && !source && !isImporting(state)) return undefined;
  const password = login?.acceptedPassword();
  if (!password) return undefined;
  if (textOf(root, "password") === password)
    return root && isIssued(root)
      ? (secretConflict(state, [root], reason) ?? reconcileSecretOwners(state, [root]))
      : undefined;
  const secret = {
    ...secretTarget(state, rootPasswordSecret(name), root, "password"),
    type: "kubernetes.io/basic-auth",
  };
  const write = writeSecrets([{ ...secret, files: { username: "root", password } }]);
  const message = `copy root's password into Secret ${secret.metadata.name}`;
  return (root && secretConflict(state, [root], reason)) ?? { ...write, reason, message };
}
