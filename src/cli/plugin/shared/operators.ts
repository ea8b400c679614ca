/** Finds out from the Leases whether an operator manages an object. If none does, its status may be out of date. */
import { keyOf, type KubeObject, type Lease, leases, type Pod, pods, type Resource } from "../../../framework/index.ts";
import { clusters } from "../../../resources/kinds.ts";
import { managerOf } from "../../../resources/managed-by.ts";
import { leaseName, readScopeInLease, skipReason, watchesNamespace } from "../../../resources/scope.ts";
import { holdersOf } from "../../../runtime/lease-holders.ts";
import { unlessForbidden } from "./clusters.ts";
import type { Session } from "./session.ts";

export interface RunningOperator {
  namespace: string;
  /** Its Lease, as `namespace/name`. */
  lease: string;
  /** Undefined if its Lease does not say, and its Pod cannot be read. */
  clusterWide?: boolean;
  namespaces?: string[];
  selector?: string;
  pod?: Pod;
}

export interface Operators {
  running: RunningOperator[];
  /** Where RBAC allowed the Leases to be listed. */
  seen: "everywhere" | "namespace" | "nowhere";
}

/** This is well over a Lease's duration of 15 s, because the user's clock may be off. */
const leaseExpiresAfter = 60_000;

const isHeld = ({ spec }: Lease) =>
  spec?.holderIdentity && Date.now() - Date.parse(spec.renewTime ?? "") < leaseExpiresAfter;

const runsClusterWide = ({ spec }: Pod) =>
  spec?.containers.some(({ command = [], args = [] }) =>
    [...command, ...args].some((word) => /(^|\s)--?cluster-wide(=(1|t|true))?(\s|$)/i.test(word)),
  );

/** Each controller has its own Lease, and may run in a Pod of its own. */
export async function findOperators(session: Session, managed: Resource = clusters): Promise<Operators> {
  const { client } = session;
  const namespace = session.allNamespaces ? undefined : session.namespace;
  const all = await unlessForbidden(client.list(leases, { fieldSelector: "metadata.namespace!=kube-node-lease" }));
  const found = all ?? (await unlessForbidden(client.list(leases, { namespace })));
  // An operator with --selector appends a dot and a hash to the Lease's name.
  const own = (found ?? []).filter(({ metadata }) => metadata.name.split(".")[0] === leaseName({}, managed));
  const running = own.filter(isHeld).map(async (lease) => {
    const [{ namespace = "" }, { scope, holders }] = [lease.metadata, holdersOf(lease)];
    const pod = await client.get(pods, { namespace, name: holders.at(-1)?.identity ?? "" }).catch(() => undefined);
    return {
      namespace,
      lease: keyOf(lease.metadata),
      clusterWide: pod && runsClusterWide(pod),
      ...readScopeInLease(scope),
      pod,
    };
  });
  return { running: await Promise.all(running), seen: all ? "everywhere" : found ? "namespace" : "nowhere" };
}

interface Managed {
  namespace: string;
  object: KubeObject;
}

const wantsClusterWide = ({ namespace, object }: Managed) => !skipReason({ namespace, clusterWide: true }, object);

function isManagedFromElsewhere({ namespace, object }: Managed): boolean {
  const lease = managerOf(object)?.lease;
  return lease !== undefined && !lease.startsWith(`${namespace}/`);
}

export const canSeeOperators = (managed: Managed, { seen }: Operators) =>
  seen === "everywhere" || (seen === "namespace" && !wantsClusterWide(managed) && !isManagedFromElsewhere(managed));

/** Says what to do if no operator manages the object. Undefined if one does, or if RBAC hides the answer. */
export function howToManage(managed: Managed, operators: Operators): string | undefined {
  const { namespace, object } = managed;
  const clusterWide = wantsClusterWide(managed);
  const misspelled = skipReason({ namespace, clusterWide }, object);
  if (misspelled) return misspelled;
  const fits = (operator: RunningOperator) =>
    (operator.clusterWide ?? clusterWide) === clusterWide && watchesNamespace({ ...operator, clusterWide }, namespace);
  const inScope = operators.running.filter(fits);
  // An operator marks each object that its selector matches.
  const takes = ({ selector, lease }: RunningOperator) => !selector || managerOf(object)?.lease === lease;
  if (!canSeeOperators(managed, operators) || inScope.some(takes)) return undefined;
  if (inScope.length > 0)
    return `give it labels that match an operator's selector: ${inScope.map(({ selector }) => selector).join(" or ")}`;
  if (clusterWide) return skipReason({ namespace, clusterWide: false }, object);
  return operators.running.some((operator) => operator.clusterWide)
    ? "annotate it etcd.database.coreos.com/scope=clusterwide for the cluster-wide operator, or run one in its namespace"
    : `install the operator in namespace ${namespace}, or find out why its Pod there is not running`;
}
