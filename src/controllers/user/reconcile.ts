/** One pass over one EtcdUser: it keeps the Secret, and reports whether the login works. It never talks to etcd. */
import { isDeepStrictEqual } from "node:util";
import { conditionOf, datedConditions } from "../../api/kind.ts";
import { ExplainedError, explained, type Explanation } from "../../api/reasons.ts";
import type { UserStatus } from "../../api/user.ts";
import { ApiError, type KubeClient, type Secret, secrets } from "../../framework/index.ts";
import { controllerOf } from "../../resources/cluster/ownership.ts";
import { type EtcdUser, users } from "../../resources/kinds.ts";
import { userSpecOf } from "../../resources/users/admission.ts";
import type { Connection, Grant, Offer } from "../../resources/users/offer.ts";
import { writeStatus } from "../../runtime/kube/status.ts";
import { replacing } from "../cluster/manifests/secrets.ts";
import { holdsLogin, isSecretOf, secretFor } from "./secret.ts";

export interface Report extends Explanation {
  issued?: Pick<UserStatus, "username" | "secretName" | "secretVersion" | "inherited">;
  renewAt?: number;
}

export function writeReport(client: KubeClient, user: EtcdUser, { reason, message, issued }: Report, now: number) {
  const observedGeneration = user.metadata.generation;
  const ready = { type: "Ready", status: reason === "Granted" ? "True" : "False", reason, message, observedGeneration };
  const conditions = datedConditions(user.status?.conditions, [ready], now);
  return writeStatus(client, users, user, { ...user.status, ...issued, observedGeneration, conditions });
}

async function writeSecret(client: KubeClient, wanted: Secret, existing: Secret | undefined): Promise<Secret> {
  if (!existing) return client.create(secrets, wanted);
  if (isDeepStrictEqual(existing.data, wanted.data) && controllerOf(existing)) return existing;
  const { resourceVersion } = existing.metadata;
  const metadata = { resourceVersion, ownerReferences: wanted.metadata.ownerReferences };
  return client.patch(secrets, existing.metadata, { metadata, data: replacing(existing.data, wanted.data) });
}

function obstacleFor({ hasPassword, refusal }: Grant, { demands }: Connection): Explanation | undefined {
  if (refusal || hasPassword || demands === "issued") return refusal;
  const problem = demands ? "the cluster's certificates are not the operator's" : "the cluster asks for no certificate";
  return explained("CertificatesUnavailable", problem);
}

function progressOf({ user, isApplied, ofPrimary }: Grant, { demands }: Connection, secret: Secret): Explanation {
  const { name, resourceVersion } = secret.metadata;
  const before = conditionOf(user.status, "Ready");
  // A cluster that is hibernated or being restored cannot say, and nothing that the login depends on has changed.
  const wasApplied = before?.status === "True" && before.observedGeneration === user.metadata.generation;
  const isSameSecret = user.status?.secretVersion === resourceVersion || !secret.data?.["password"];
  if (!ofPrimary && (!isSameSecret || !(isApplied ?? wasApplied)))
    return { reason: "Granting", message: "waiting for the cluster to set up the login; see its status if this lasts" };
  const also = demands === "provided" ? "; the client also needs a certificate from the cluster's own CA" : "";
  return { reason: "Granted", message: `Secret ${name} holds the credentials${also}` };
}

async function keepSecret(client: KubeClient, grant: Grant, offer: Offer, name: string, now: number): Promise<Report> {
  const { user, permissions, refusal } = grant;
  const { namespace } = user.metadata;
  const names = new Set([name, user.status?.secretName ?? name]);
  const found = await Promise.all([...names].map((each) => client.get(secrets, { namespace, name: each })));
  const own = found.flatMap((secret) => (secret && isSecretOf(secret, user) ? secret : []));
  const remove = (unwanted: Secret[]) => Promise.all(unwanted.map((secret) => client.delete(secrets, secret)));

  if (refusal?.reason === "NamespaceNotAllowed") {
    await remove(own);
    return { ...refusal, issued: { username: undefined, secretName: undefined, secretVersion: undefined } };
  }
  const [present, held] = [found[0], own.find((secret) => holdsLogin(secret, grant))];
  const obstacle = obstacleFor(grant, offer.connection);
  const isKnown = held ?? grant.ofPrimary ?? (user.status?.username === grant.name && !offer.closed);
  const refused = (permissions.length === 0 || !isKnown) && (obstacle ?? offer.closed);
  if (refused) return refused;
  if (present && !own.includes(present))
    return { reason: "NameTaken", message: `Secret ${name} is not this user's; delete it or change spec.secretName` };

  const { secret: wanted, renewAt } = await secretFor(grant, offer.connection, { name, held, now });
  // The garbage collector may be about to delete an earlier EtcdUser's Secret, so that one cannot be taken over.
  if (present && present !== held) await remove([present]);
  const secret = await writeSecret(client, wanted, present === held ? held : undefined);
  await remove(own.filter((each) => each !== present));
  const inherited = grant.ofPrimary ? { username: grant.name, hasPassword: grant.hasPassword } : user.status?.inherited;
  const issued = { username: grant.name, secretName: name, secretVersion: secret.metadata.resourceVersion, inherited };
  return { ...(obstacle ?? progressOf(grant, offer.connection, secret)), issued, renewAt };
}

function faultOf(error: unknown): Explanation {
  if (error instanceof ExplainedError) return { reason: error.reason, message: error.message };
  if (!(error instanceof ApiError && [400, 403, 422].includes(error.code))) throw error;
  return { reason: "Refused", message: `the API server refused the Secret: ${error.message}` };
}

/** Returns undefined while there is nothing new to report. `user` is no older than the one in its grant. */
export async function reconcile(client: KubeClient, user: EtcdUser, offer: Offer, now: number) {
  const [spec, offered] = [userSpecOf(user), offer.grants.get(user.metadata.uid ?? "")];
  if (!spec.ok || offered?.user.metadata.generation !== user.metadata.generation || !offered) return undefined;
  const wasGranted = conditionOf(user.status, "Ready")?.status === "True";
  if (offer.hold)
    return wasGranted && user.status?.observedGeneration === user.metadata.generation ? undefined : offer.hold;

  // What the cluster has said about an earlier password says nothing about this one.
  const isOutdated = offered.hasPassword && offered.user.status?.secretVersion !== user.status?.secretVersion;
  const grant = { ...offered, user, isApplied: isOutdated ? false : offered.isApplied };
  const name = spec.value.secretName ?? user.metadata.name;
  return keepSecret(client, grant, offer, name, now).catch((error: unknown): Report => faultOf(error));
}
