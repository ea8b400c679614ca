/** Reads what Kubernetes, etcd and this process's background jobs say about one cluster. It changes nothing. */
import { randomUUID } from "node:crypto";
import { readClusterStatus } from "../../../api/cluster-status.ts";
import type { ClusterSpec } from "../../../api/cluster.ts";
import type { ImageDefaults } from "../../../api/pod-policy.ts";
import { tokenKeyName } from "../../../resources/cluster/addresses.ts";
import { annotationOf } from "../../../resources/cluster/annotations.ts";
import { type LoginCache, readLogin } from "../../../resources/cluster/login.ts";
import { endpointOf, missingCertificate, readTls } from "../../../resources/cluster/tls/read-secrets.ts";
import type { ReadAssignedIDs } from "../../../resources/helper-pods/assigned-ids.ts";
import type { TenantLimits } from "../../../resources/tenant-limits.ts";
import type { ObjectRef } from "../../../runtime/kube/objects.ts";
import { secrets } from "../../../runtime/kube/resources.ts";
import type { MaintenanceProgress, Transfer } from "../model/jobs.ts";
import { mayAnswer } from "../model/members.ts";
import type { Objects, Observation } from "../model/observation.ts";
import { type AuthCache, readAuthState } from "./auth.ts";
import { readBackups } from "./backups.ts";
import { scrapeSizes } from "./database-size.ts";
import { queryMembers } from "./etcd.ts";
import { findUnexpandable } from "./expansion.ts";
import { readImport } from "./import.ts";
import { identityOf, matchMembers, ownOf } from "./members.ts";
import { readNetworkPolicy } from "./network-policy.ts";
import { withProtections } from "./protections.ts";
import { readSeeds } from "./seed.ts";
import type { SourceAccess } from "./source.ts";
import { hasV2Keys } from "./v2-keys.ts";

export interface ObserveContext extends SourceAccess {
  now: () => number;
  random?: () => string;
  images?: ImageDefaults;
  operatorImage?: string;
  tenantLimits?: TenantLimits;
  assignedIDs?: ReadAssignedIDs;
  /** The remaining fields hold in-memory state, which is empty after the operator restarts. */
  authCache?: AuthCache;
  logins?: LoginCache;
  maintenanceJobs?: { progress(cluster: ObjectRef): MaintenanceProgress };
  transfers?: { progress(cluster: ObjectRef, seed: string | undefined): Transfer | undefined };
  reportedStopped?: (namespace: string, member: string) => boolean;
}

export async function observe(context: ObserveContext, objects: Objects, stated: ClusterSpec): Promise<Observation> {
  const { client, etcd, images, operatorImage, tenantLimits, random = randomUUID } = context;
  const { cluster } = objects;
  const now = context.now();
  const stored = readClusterStatus(cluster.status);
  const own = ownOf(objects, now);
  const { spec, dropped } = await withProtections(client, objects, { stated, stored, own });
  const named = { name: cluster.metadata.name, namespace: cluster.metadata.namespace ?? "", spec };
  const inUse = objects.claims.filter((claim) => !annotationOf(claim, "retired"));
  const tls = await readTls(client, named, now, [...objects.pods, ...inUse]);
  const assignedIDs = await context.assignedIDs?.(named.namespace);
  // Read before the members are asked, so that their responses are newer than the end of any job.
  const progress = context.maintenanceJobs?.progress(cluster.metadata);
  const transfer = context.transfers?.progress(cluster.metadata, stored.rebuild?.seed?.name);

  const { clusterID } = identityOf({ cluster, stored }, own);
  const reachable = own.pods.filter((pod) => mayAnswer(pod) && !missingCertificate(named, tls, pod.object));
  const [login, tokenKey] = await Promise.all([
    readLogin(client, named, { stored, pods: own.pods.map(({ object }) => object) }, context.logins),
    spec.auth && client.get(secrets, { namespace: named.namespace, name: tokenKeyName(named.name) }),
  ]);
  const ownReport = await queryMembers(etcd, reachable, (pod) => endpointOf(named, tls, pod.object, login), clusterID);

  const known = { ...named, stored, dropped, tls, login, etcdReport: ownReport };
  const ofImport = await readImport(context, objects, known, !clusterID && own.pods.length + own.claims.length === 0);
  const settings = { images, operatorImage, tenantLimits, assignedIDs, entropy: random(), secretEntropy: random() };
  const observation = matchMembers({ ...objects, ...known, ...settings, ...ofImport, tokenKey, now });

  const [v2Keys, scraped, access, networkPolicy, seeds, unexpandable, backups] = await Promise.all([
    hasV2Keys(etcd, observation),
    scrapeSizes(etcd, observation),
    readAuthState(client, observation, context.authCache),
    readNetworkPolicy(client, observation),
    readSeeds(client, etcd, observation),
    findUnexpandable(client, observation),
    readBackups(client, observation),
  ]);
  const reportedStopped = observation.members.flatMap(({ name }) =>
    context.reportedStopped?.(named.namespace, name) ? name : [],
  );
  const record = { ...observation.record, v2Keys, raftLogCleared: stored.raftLogCleared };
  const maintenance = { ...progress, scraped };
  return {
    ...observation,
    record,
    maintenance,
    access,
    networkPolicy,
    ...seeds,
    transfer,
    reportedStopped,
    unexpandable,
    backups,
  };
}
