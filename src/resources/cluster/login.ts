/** Reads the passwords with which the operator logs in as root, where no client certificate says who it is. */
import { rootPasswordKey, rootPasswordSecret } from "../../api/auth-policy.ts";
import type { ClusterStatus } from "../../api/cluster-status.ts";
import { Login } from "../../etcd/login.ts";
import { type KubeClient, type Pod, secrets } from "../../framework/index.ts";
import { keyOf } from "../../runtime/kube/objects.ts";
import { passwordIn } from "../secrets/passwords.ts";
import { checksClientCertificates, hasClientCertAuth, type Named } from "./addresses.ts";
import { isIssued } from "./annotations.ts";
import { ledgerName, readLedger, rootPasswordsIn } from "./auth-ledger.ts";
import { setupOf } from "./tls/member-setup.ts";

/** Keeps each cluster's tokens from one reconcile to the next, by the cluster's namespace and name. */
export type LoginCache = Map<string, Login>;

async function readPasswords(client: KubeClient, { name, namespace, spec }: Named): Promise<string[]> {
  const named = [
    { secret: rootPasswordSecret(name, spec.auth), key: rootPasswordKey(spec.auth) },
    { secret: spec.import?.credentialsSecret, key: spec.import?.passwordKey },
  ];
  const [ledger, ...passwords] = await Promise.all([
    client.get(secrets, { namespace, name: ledgerName(name) }),
    ...named.map(async ({ secret, key }) =>
      secret ? passwordIn(await client.get(secrets, { namespace, name: secret }), namespace, secret, key) : undefined,
    ),
  ]);
  const earlier = rootPasswordsIn(readLedger(ledger && isIssued(ledger) ? ledger : undefined));
  return [...passwords.filter((password) => typeof password === "string"), ...earlier];
}

export async function readLogin(
  client: KubeClient,
  cluster: Named,
  { stored, pods }: { stored: ClusterStatus; pods: Pod[] },
  cache?: LoginCache,
): Promise<Login | undefined> {
  const { name, namespace, spec } = cluster;
  const isChangingTls = pods.some((pod) => setupOf(pod)?.secondary);
  const byCertificate =
    hasClientCertAuth(spec) && pods.every(checksClientCertificates) && !spec.import && !isChangingTls;
  if (byCertificate || !(spec.auth ?? spec.import?.credentialsSecret ?? stored.passwordLogin ?? stored.rebuild))
    return undefined;
  const passwords = await readPasswords(client, cluster);
  if (passwords.length === 0) return undefined;

  const [key, fresh] = [keyOf({ namespace, name }), new Login("root", passwords)];
  const known = cache?.get(key);
  if (known?.isLike(fresh)) return known;
  cache?.set(key, fresh);
  return fresh;
}
