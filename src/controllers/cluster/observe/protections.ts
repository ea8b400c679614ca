/**
 * Completes a spec with the protections that the cluster has without it: those that its members run with and the spec
 * merely leaves out, and peer TLS wherever a plain peer port would let anyone past client TLS or authentication.
 */
import type { ClusterStatus } from "../../../api/cluster-status.ts";
import type { ClusterSpec } from "../../../api/cluster.ts";
import type { Protection } from "../../../api/protections.ts";
import type { TlsPolicy } from "../../../api/tls-policy.ts";
import { bytesOf } from "../../../api/units.ts";
import { hasClientTls, hasPeerTls, isPeerPortOpen } from "../../../resources/cluster/addresses.ts";
import { annotationOf, isIssued } from "../../../resources/cluster/annotations.ts";
import { isSwitchedOn, ledgerName, readLedger } from "../../../resources/cluster/auth-ledger.ts";
import { requestOf } from "../../../resources/cluster/default-quota.ts";
import { isPredecessor, walClaimName } from "../../../resources/cluster/ownership.ts";
import { setupOf, type TlsSetup } from "../../../resources/cluster/tls/member-setup.ts";
import type { KubeClient } from "../../../runtime/kube/client.ts";
import type { Claim } from "../../../runtime/kube/objects.ts";
import { secrets } from "../../../runtime/kube/resources.ts";
import { isImporting } from "../model/members.ts";
import type { Objects, Readings } from "../model/observation.ts";
import { identityOf } from "./members.ts";
import type { Own } from "./record.ts";

const policiesOf = (setups: TlsSetup[]) =>
  setups.flatMap(({ primary, secondary }) => [primary, secondary ?? []].flat());

/** Without what ties a PVC to one volume, or fills it with data. */
function specOfClaim({ spec }: Claim): Claim["spec"] {
  const { volumeName: _volume, dataSource: _source, dataSourceRef: _reference, ...general } = spec ?? {};
  return general;
}

function droppedClaims({ pod }: ClusterSpec, own: Claim[], all: Claim[]): ClusterSpec["pod"] {
  // A larger PVC would make the operator expand the others.
  const [smallest] = own
    .filter(({ status }) => status?.phase === "Bound")
    .sort((a, b) => bytesOf(requestOf(a.spec)) - bytesOf(requestOf(b.spec)));
  if (!smallest || pod?.persistentVolumeClaimSpec || pod?.emptyDir) return undefined;
  const wal = all.find(({ metadata }) => metadata.name === walClaimName(smallest.metadata.name));
  return {
    ...pod,
    persistentVolumeClaimSpec: specOfClaim(smallest),
    walPersistentVolumeClaimSpec: wal && specOfClaim(wal),
  };
}

/** Once a member accepts plain connections, the change was asked for earlier and is under way. */
function droppedTls(spec: ClusterSpec, policies: TlsPolicy[]): TlsPolicy | undefined {
  if (spec.TLS?.enabled === false || hasClientTls(spec)) return undefined;
  const isLost = (TLS: TlsPolicy) => hasClientTls({ TLS }) || (TLS.static?.member?.peerSecret && !hasPeerTls(spec));
  return policies.every(isLost) ? policies[0] : undefined;
}

/** The protections of a Pod that the spec neither asks for nor gives up. */
function unstated({ pod, TLS }: ClusterSpec): Protection[] {
  const fields: Protection[] = [];
  if (!pod?.persistentVolumeClaimSpec && !pod?.emptyDir) fields.push("pod.persistentVolumeClaimSpec");
  if (!TLS?.auto && !TLS?.static && TLS?.enabled !== false) fields.push("TLS");
  return fields;
}

async function hasTurnedAuthOn(client: KubeClient, { cluster }: Objects): Promise<boolean> {
  const { name, namespace } = cluster.metadata;
  const secret = await client.get(secrets, { namespace, name: ledgerName(name) });
  return (
    secret !== undefined && isIssued(secret) && !isPredecessor(cluster, secret) && isSwitchedOn(readLedger(secret))
  );
}

/** A change of TLS needs to know what each member runs with. The CoreOS operator's Pods wait for their first rollout. */
function canChangeTls({ pods, claims }: Own): boolean {
  const isUnknown = (claim: Claim) =>
    !setupOf(claim) && (annotationOf(claim, "peerScheme") === "http" || !annotationOf(claim, "start"));
  return pods.every(({ start, object }) => start && setupOf(object)) && !claims.some(isUnknown);
}

export async function withProtections(
  client: KubeClient,
  objects: Objects,
  { stated, stored, own }: { stated: ClusterSpec; stored: ClusterStatus; own: Own },
): Promise<Pick<Readings, "spec" | "dropped" | "lacksProtection">> {
  const { clusterID } = identityOf({ cluster: objects.cluster, stored }, own);
  // The CoreOS operator left the PVCs of removed members behind.
  const claims = own.claims.filter((claim) =>
    stored.rosterConfirmed
      ? stored.roster?.some(({ name }) => name === claim.metadata.name)
      : (annotationOf(claim, "clusterID") ?? clusterID) === clusterID,
  );
  const idleClaims = claims.filter(({ metadata }) => !own.pods.some(({ name }) => name === metadata.name));
  const holders = [...own.pods.map(({ object }) => object), ...idleClaims];
  const policies = policiesOf(holders.flatMap((holder) => setupOf(holder) ?? []));

  // Every cluster with `auth` has one of these signs, so the others cost no request.
  const mayHaveAuth = stored.passwordLogin ?? policies.some((TLS) => hasPeerTls({ TLS }) || hasClientTls({ TLS }));
  const kept = clusterID && {
    pod: droppedClaims(stated, claims, objects.claims),
    TLS: droppedTls(stated, policies),
    auth: !stated.auth && mayHaveAuth && (await hasTurnedAuthOn(client, objects)) ? {} : undefined,
    retainClaims: stated.retainClaims === undefined && claims.some((claim) => annotationOf(claim, "retained")),
    networkPolicy: !stated.networkPolicy && stored.networkPolicy ? { enabled: true } : undefined,
  };
  const fields = Object.entries(kept || {}).filter(([, value]) => value);
  const spec: ClusterSpec = { ...stated, ...Object.fromEntries(fields) };
  const dropped = fields.map(([field]) => (field === "pod" ? "pod.persistentVolumeClaimSpec" : field) as Protection);
  // Once the members are lost, there is nothing to copy from, and only the status still shows what they had.
  const forgotten = unstated(spec).filter((field) => stored.leftOut?.includes(field));

  // An import's members must use the peer scheme of its source.
  const joinsSource = isImporting(objects) || (spec.import && spec.import.method !== "Copy" && !clusterID);
  const hasBegun = policies.some(({ autoPeers }) => autoPeers) || (joinsSource && Boolean(spec.import?.caSecret));
  const isOpen = isPeerPortOpen(spec) || (stored.passwordLogin && !spec.auth && !hasPeerTls(spec));
  const autoPeers = isOpen
    ? hasBegun || (!joinsSource && canChangeTls({ pods: own.pods, claims: idleClaims }))
    : hasBegun && !hasPeerTls(spec) && spec.TLS?.enabled !== false;
  return {
    spec: autoPeers ? { ...spec, TLS: { ...spec.TLS, autoPeers } } : spec,
    dropped: [...dropped, ...forgotten],
    lacksProtection: forgotten.length > 0,
  };
}
