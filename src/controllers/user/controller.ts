/**
 * Wires the user controller to its cache, and to the cluster controller, whose Lease it shares. That one keeps the users
 * in etcd. This one keeps their Secrets and their statuses, so that hundreds of users hold up no cluster.
 */
import { isDeepStrictEqual } from "node:util";
import { conditionOf } from "../../api/kind.ts";
import { explained, type Explanation } from "../../api/reasons.ts";
import { type KubeClient, keyOf, type ObjectRef, type Operator } from "../../framework/index.ts";
import { clusters, type EtcdUser, specOf, users } from "../../resources/kinds.ts";
import { type Scope, skipReason, watchedNamespaces, watchesNamespace } from "../../resources/scope.ts";
import { clusterOfUser, revisionOfUser, userSpecOf } from "../../resources/users/admission.ts";
import type { Grant, Offer, UserLink } from "../../resources/users/offer.ts";
import { inOneReplica, sharesOf } from "../shared/replicas.ts";
import { reconcile, type Report, writeReport } from "./reconcile.ts";

/**
 * Says why a user's cluster has made no offer. Another operator may manage that cluster, so a status that might be the
 * other's is left alone.
 */
async function withoutOffer(client: KubeClient, scope: Scope, user: EtcdUser): Promise<Explanation | undefined> {
  const [spec, ref] = [userSpecOf(user), clusterOfUser(user)];
  if (!spec.ok) return { reason: "InvalidSpec", message: spec.problem };
  if (!ref) return undefined;
  const unmanaged = (problem: string) =>
    user.status ? undefined : { reason: "Unmanaged" as const, message: `EtcdCluster ${keyOf(ref)} ${problem}` };
  if (!watchesNamespace(scope, ref.namespace))
    return unmanaged("is in another namespace, so one operator must manage both");
  const cluster = await client.get(clusters, ref);
  if (!cluster) return explained("ClusterNotReady", `EtcdCluster ${keyOf(ref)} does not exist`);
  const skipped = skipReason(scope, cluster);
  if (skipped) return unmanaged(`is not managed: ${skipped}`);
  return specOf(cluster).ok ? undefined : unmanaged("is invalid; see its status");
}

const sharedPart = ({ connection: { issuer, ...connection }, hold, closed }: Offer) => {
  const { authority, ...lifetimes } = issuer ?? {};
  const signer = [authority?.certificate.fingerprint256, Boolean(authority?.key)];
  return JSON.stringify([connection, signer, lifetimes, hold, closed]);
};

const isSameGrant = (a: Grant, b: Grant | undefined) =>
  a.isApplied === b?.isApplied &&
  a.rights === b?.rights &&
  a.name === b.name &&
  isDeepStrictEqual(a.ofPrimary, b.ofPrimary) &&
  a.refusal?.message === b.refusal?.message &&
  revisionOfUser(a.user) === revisionOfUser(b.user);

/** These pass by themselves, as when an application is installed together with its cluster. */
const ordinaryReasons = ["Granted", "Granting", "ClusterNotReady", "Unmanaged"];

export function userController(operator: Operator, { scope, workers }: { scope: Scope; workers: number }): UserLink {
  const clusterKeys = (user: EtcdUser) => [clusterOfUser(user) ?? []].flat().map(keyOf);
  const cache = operator.cache(users, { ...watchedNamespaces(scope), indexes: { cluster: clusterKeys } });
  const offers = new Map<string, { offer: Offer; term: AbortSignal }>();
  const usersOf = (cluster: ObjectRef) => cache.byIndex("cluster", keyOf(cluster));

  function offerFor(key: string | undefined): Offer | undefined {
    const { offer, term } = offers.get(key ?? "") ?? {};
    return term?.aborted ? undefined : offer;
  }

  // The operator may not watch Secrets, so it looks for a deleted one. All users together take one request in two seconds.
  const resync = () => Math.max(30_000, cache.list().length * 2000);

  async function pass(user: EtcdUser, signal: AbortSignal) {
    const client = operator.client.withSignal(signal);
    if (user.metadata.deletionTimestamp) return undefined;
    const offer = offerFor(clusterKeys(user)[0]);
    const report: Report | undefined = await (offer
      ? reconcile(client, user, offer, Date.now())
      : withoutOffer(client, scope, user));
    if (!report) return undefined;
    cache.remember(await writeReport(client, user, report, Date.now()));
    const { reason, message, renewAt } = report;
    if (reason !== conditionOf(user.status, "Ready")?.reason && !ordinaryReasons.includes(reason))
      operator.record(user, { type: "Warning", reason, message });
    const renewIn = (renewAt ?? Infinity) - Date.now();
    return renewIn < 2 * resync() ? { after: Math.max(renewIn, 1000) } : undefined;
  }

  // The offers are in memory, so a user must be in its cluster's replica.
  const beside = inOneReplica(
    sharesOf(operator, scope, clusters),
    cache,
    (user) => clusterOfUser(user) ?? user.metadata,
    pass,
  );
  const controller = operator.controller({ name: "user", cache, workers, resync, ...beside });

  return {
    usersOf,
    onChange(wake) {
      cache.onChange((now, before) => {
        if (now && before && revisionOfUser(now) === revisionOfUser(before)) return;
        for (const cluster of [before, now].flatMap((user) => (user && clusterOfUser(user)) ?? [])) wake(cluster);
      });
    },
    publish(cluster, offer, term) {
      const key = keyOf(cluster);
      const before = offerFor(key);
      if (offer) offers.set(key, { offer, term });
      else offers.delete(key);
      const isSame = offer && before && sharedPart(offer) === sharedPart(before);
      for (const { metadata } of usersOf(cluster)) {
        const grant = offer?.grants.get(metadata.uid ?? "");
        const isUnchanged = isSame && grant && isSameGrant(grant, before.grants.get(metadata.uid ?? ""));
        if (!isUnchanged && (offer ?? before)) controller.enqueue(metadata);
      }
    },
  };
}
