/** Picks the member to take a snapshot from, and works out whose data it holds. */
import { wantsAuth } from "../../../api/auth-policy.ts";
import { readClusterStatus } from "../../../api/cluster-status.ts";
import { ExplainedError } from "../../../api/reasons.ts";
import type { SiteStatus } from "../../../api/site.ts";
import type { Endpoint } from "../../../etcd/connection.ts";
import { Login } from "../../../etcd/login.ts";
import { isSameID, memberWithQuorum } from "../../../etcd/revisions.ts";
import { type SnapshotOrigin, snapshotOrigins } from "../../../etcd/snapshot.ts";
import { type KubeClient, secrets } from "../../../framework/index.ts";
import { clusterEndpoints } from "../../../resources/cluster/endpoints.ts";
import { clusters, type EtcdCluster, specOf } from "../../../resources/kinds.ts";
import { type Scope, spansNamespaces, watchedNamespaces } from "../../../resources/scope.ts";
import { readClientCredentials } from "../../../resources/secrets/certificates.ts";
import { passwordIn } from "../../../resources/secrets/passwords.ts";
import { type Address, endpointFor } from "../../shared/etcd-addresses.ts";
import type { Source } from "../model/config.ts";

export interface EtcdAccess {
  client: KubeClient;
  scope: Scope;
  allowForeignEndpoints: boolean;
}

/** `cluster` is the name of the EtcdCluster, if the member belongs to one. */
export type Origin = SnapshotOrigin & { lineage: string; cluster?: string; hasAuth?: boolean; site?: SiteStatus };

type Origins = [Origin, ...Origin[]];

const unreachable = ({ message }: Error) => Promise.reject(new ExplainedError("EtcdUnreachable", message));

export async function withQuorum(origins: Origin[]): Promise<Origin> {
  const found = await memberWithQuorum(origins.map(({ endpoint }) => endpoint)).catch(unreachable);
  return origins.find(({ endpoint }) => endpoint === found.endpoint) as Origin;
}

/** The members that answer, highest revision first. */
export function findOrigins(
  access: EtcdAccess,
  namespace: string,
  source: Source,
  signal: AbortSignal,
): Promise<Origins> {
  return "cluster" in source
    ? fromCluster(access.client, namespace, source.cluster, signal)
    : fromAddresses(access, namespace, source, signal);
}

async function fromCluster(client: KubeClient, namespace: string, name: string, signal: AbortSignal): Promise<Origins> {
  const notReady = (problem: string) => new ExplainedError("ClusterNotReady", `EtcdCluster "${name}" ${problem}`);
  const cluster = await client.get(clusters, { namespace, name });
  if (!cluster) throw notReady(`does not exist in namespace ${namespace}`);
  const { clusterID } = readClusterStatus(cluster.status);
  if (!clusterID) throw notReady("has not formed yet");
  const endpoints = await clusterEndpoints(client, cluster);
  if (endpoints.length === 0) throw notReady("has no running member");
  // During a rebuild, members with another cluster ID run beside the cluster's own.
  const [origin, ...others] = (await snapshotOrigins(endpoints, signal).catch(unreachable)).filter((member) =>
    isSameID(clusterID, member.clusterID),
  );
  if (!origin) throw notReady("is being rebuilt");
  return ofLineage([origin, ...others], cluster);
}

async function readLogin(client: KubeClient, namespace: string, name: string, key?: string): Promise<Login> {
  const secret = await client.get(secrets, { namespace, name });
  const password = passwordIn(secret, namespace, name, key);
  if (typeof password !== "string") throw new ExplainedError(password.reason, password.message);
  const user = passwordIn(secret, namespace, name, "username");
  return new Login(typeof user === "string" ? user : "root", [password]);
}

async function fromAddresses(
  { client, scope, allowForeignEndpoints }: EtcdAccess,
  namespace: string,
  { addresses, tlsSecret, credentials: password }: Extract<Source, { addresses: Address[] }>,
  signal: AbortSignal,
): Promise<Origins> {
  const confined = spansNamespaces(scope) && !allowForeignEndpoints;
  const credentials = tlsSecret ? await readClientCredentials(client, namespace, tlsSecret) : undefined;
  const login = password && (await readLogin(client, namespace, password.secret, password.key));
  const endpoints: Endpoint[] = [];
  for (const address of addresses)
    endpoints.push({ ...(await endpointFor(client, { namespace, confined }, address, credentials)), login });

  const [origin, ...others] = await snapshotOrigins(endpoints, signal).catch(unreachable);
  const mismatched = others.find(({ clusterID }) => clusterID !== origin.clusterID);
  if (mismatched) {
    const pair = [origin, mismatched]
      .map(({ endpoint }) => endpoint.address)
      .sort()
      .join(" and ");
    throw new ExplainedError(
      "MixedClusters",
      `${pair} belong to different etcd clusters; give each its own EtcdBackup`,
    );
  }
  const known = await client.list(clusters, confined ? { namespace } : watchedNamespaces(scope));
  const ours = known.find(({ status }) => isSameID(readClusterStatus(status).clusterID, origin.clusterID));
  return ofLineage([origin, ...others], ours);
}

function ofLineage(members: [SnapshotOrigin, ...SnapshotOrigin[]], cluster?: EtcdCluster) {
  const { lineage, site } = readClusterStatus(cluster?.status);
  const spec = cluster && specOf(cluster);
  const known = {
    cluster: cluster?.metadata.name,
    hasAuth: spec?.ok && wantsAuth(spec.value),
    site: site?.term ? site : undefined,
  };
  return members.map((member) => ({ ...member, ...known, lineage: lineage || member.clusterID })) as Origins;
}
