/** Reads what Kubernetes, etcd and this process's background jobs say about one cluster. It changes nothing. */
import { randomUUID } from "node:crypto";
import { readClusterStatus } from "../../api/cluster-status.ts";
import type { ClusterSpec } from "../../api/cluster.ts";
import type { ImageDefaults } from "../../api/pod-policy.ts";
import { signerSecret } from "../../api/tls-policy.ts";
import type { KubeClient } from "../../framework/index.ts";
import { tokenKeyName } from "../../resources/cluster/addresses.ts";
import { annotationOf } from "../../resources/cluster/annotations.ts";
import { withGrowth } from "../../resources/cluster/growth.ts";
import { type LoginCache, readLogin } from "../../resources/cluster/login.ts";
import { endpointOf, missingCertificate, readTls } from "../../resources/cluster/tls/read-secrets.ts";
import type { ReadAssignedIDs } from "../../resources/helper-pods/assigned-ids.ts";
import type { TenantLimits } from "../../resources/tenant-limits.ts";
import { admissionsOf } from "../../resources/users/admission.ts";
import type { ObjectRef } from "../../runtime/kube/objects.ts";
import { secrets } from "../../runtime/kube/resources.ts";
import { procedures } from "./holds.ts";
import type { MaintenanceProgress, Transfer } from "./model/jobs.ts";
import { mayAnswer } from "./model/members.ts";
import type { Objects, Observation } from "./model/observation.ts";
import type { SiteLinks } from "./model/sites.ts";
import type { Vitals } from "./model/vitals.ts";
import { type AuthCache, readAuthState } from "./observe/auth.ts";
import { readForCompaction } from "./observe/backups.ts";
import { hasV2Keys, scrapeSizes } from "./observe/database.ts";
import { queryMembers } from "./observe/etcd.ts";
import { identityOf, matchMembers, ownOf } from "./observe/members.ts";
import { findUnexpandable, readNetworkPolicy } from "./observe/on-demand.ts";
import { withProtections } from "./observe/protections.ts";
import type { Own } from "./observe/record.ts";
import { withResumedProcedures } from "./procedure-records.ts";
import { readImport } from "./procedures/import/observe.ts";
import type { SourceAccess } from "./procedures/import/read-source.ts";
import { needsCompaction } from "./rules/space/early-compaction.ts";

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
  sites?: SiteLinks;
  vitals?: { of(cluster: ObjectRef): Vitals | undefined };
  reportedStopped?: (namespace: string, member: string) => boolean;
}

/** The part of an observation that needs nothing but the API server. */
export async function readSettings(client: KubeClient, objects: Objects, stated: ClusterSpec, own: Own, now: number) {
  const { name, namespace = "" } = objects.cluster.metadata;
  const stored = readClusterStatus(objects.cluster.status);
  const { spec: complete, ...protections } = await withProtections(client, objects, { stated, stored, own });
  const annotated = [...own.claims, ...own.pods.map(({ object }) => object)].map(
    (holder) => Number(annotationOf(holder, "grownQuota")) || 0,
  );
  const grownQuota = stored.grownQuota ?? (Math.max(0, ...annotated) || undefined);
  const spec = withGrowth(complete, grownQuota, stored.defaultQuota);
  const inUse = objects.claims.filter((claim) => !annotationOf(claim, "retired"));
  const [tls, tokenKey, signer] = await Promise.all([
    readTls(client, { name, namespace, spec }, now, [...objects.pods, ...inUse]),
    spec.auth && client.get(secrets, { namespace, name: tokenKeyName(name) }),
    stored.signerSecret ? client.get(secrets, { namespace, name: signerSecret(name) }) : undefined,
  ]);
  const admissions = objects.users && admissionsOf({ name, namespace, spec }, objects.users);
  return { name, namespace, spec, stored, ...protections, grownQuota, tls, tokenKey, signer, admissions, now };
}

export async function observe(context: ObserveContext, found: Objects, stated: ClusterSpec): Promise<Observation> {
  const { client, etcd, images, operatorImage, tenantLimits, random = randomUUID } = context;
  const now = context.now();
  const own = ownOf(found, now);
  const { clusterID } = identityOf({ ...found, stored: readClusterStatus(found.cluster.status) }, own);
  const cluster = withResumedProcedures(found.cluster, clusterID);
  const objects = { ...found, cluster };
  const named = await readSettings(client, objects, stated, own, now);
  const { stored, tls } = named;
  const assignedIDs = await context.assignedIDs?.(named.namespace);
  // Read before the members are asked, so that their responses are newer than the end of any job.
  const progress = context.maintenanceJobs?.progress(cluster.metadata);
  const transfer = context.transfers?.progress(cluster.metadata, stored.rebuild?.seed?.name);

  const reachable = own.pods.filter((pod) => mayAnswer(pod) && !missingCertificate(named, tls, pod.object));
  const login = await readLogin(client, named, { stored, pods: own.pods.map(({ object }) => object) }, context.logins);
  const ownReport = await queryMembers(etcd, reachable, (pod) => endpointOf(named, tls, pod.object, login), clusterID);

  const known = { ...named, login, etcdReport: ownReport };
  // This comes before the other procedures' readings, because it decides whose members etcd's list holds.
  const ofImport = await readImport(context, objects, known, !clusterID && own.pods.length + own.claims.length === 0);
  const settings = { images, operatorImage, tenantLimits, assignedIDs, entropy: random(), secretEntropy: random() };
  const observation = matchMembers({ ...objects, ...known, ...settings, ...ofImport });

  const [v2Keys, scraped, access, networkPolicy, unexpandable, ofProcedures] = await Promise.all([
    hasV2Keys(etcd, observation),
    scrapeSizes(etcd, observation),
    readAuthState(client, observation, context.authCache),
    readNetworkPolicy(client, observation),
    findUnexpandable(client, observation),
    Promise.all(procedures.map(async (procedure) => procedure.observe?.(context, observation))),
  ]);
  const reportedStopped = observation.members.flatMap(({ name }) =>
    context.reportedStopped?.(named.namespace, name) ? name : [],
  );
  const record = { ...observation.record, v2Keys, raftLogCleared: stored.raftLogCleared };
  const [maintenance, vitals] = [{ ...progress, scraped }, context.vitals?.of(cluster.metadata)];
  const readings = { record, maintenance, vitals, access, networkPolicy, transfer, reportedStopped, unexpandable };
  const whole = ofProcedures.reduce<Observation>((all, own) => ({ ...all, ...own }), { ...observation, ...readings });
  return needsCompaction(whole) ? { ...whole, ...(await readForCompaction(context, whole)) } : whole;
}
