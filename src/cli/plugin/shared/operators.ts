/** Finds out from the Leases whether an operator manages an object. If none does, its status may be out of date. */
import { type KubeObject, type Lease, leases, type Pod, pods } from "../../../framework/index.ts";
import { skipReason } from "../../../resources/scope.ts";
import { unlessForbidden } from "./clusters.ts";
import type { Session } from "./session.ts";

export interface RunningOperator {
  namespace: string;
  /** Undefined if its Pod cannot be read, or if it runs outside a Pod. */
  clusterWide?: boolean;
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
export async function findOperators(session: Session, lease = "etcd-operator"): Promise<Operators> {
  const { client } = session;
  const namespace = session.allNamespaces ? undefined : session.namespace;
  const all = await unlessForbidden(client.list(leases, { fieldSelector: "metadata.namespace!=kube-node-lease" }));
  const found = all ?? (await unlessForbidden(client.list(leases, { namespace })));
  // An operator with --selector appends a dot and a hash to the Lease's name.
  const own = (found ?? []).filter(({ metadata }) => metadata.name.split(".")[0] === lease);
  const running = own.filter(isHeld).map(async ({ metadata: { namespace = "" }, spec }) => {
    const pod = await client.get(pods, { namespace, name: spec?.holderIdentity ?? "" }).catch(() => undefined);
    return { namespace, clusterWide: pod && runsClusterWide(pod), pod };
  });
  return { running: await Promise.all(running), seen: all ? "everywhere" : found ? "namespace" : "nowhere" };
}

interface Managed {
  namespace: string;
  object: KubeObject;
}

const wantsClusterWide = ({ namespace, object }: Managed) => !skipReason({ namespace, clusterWide: true }, object);

export const canSeeOperators = (managed: Managed, { seen }: Operators) =>
  seen === "everywhere" || (seen === "namespace" && !wantsClusterWide(managed));

/** Says what to do if no operator manages the object. Undefined if one does, or if RBAC hides the answer. */
export function howToManage(managed: Managed, operators: Operators): string | undefined {
  const { namespace, object } = managed;
  const clusterWide = wantsClusterWide(managed);
  const misspelled = skipReason({ namespace, clusterWide }, object);
  if (misspelled) return misspelled;
  const fits = (operator: RunningOperator) =>
    (operator.clusterWide ?? clusterWide) === clusterWide &&
    (operator.namespace === namespace || (clusterWide && operator.clusterWide !== false));
  if (!canSeeOperators(managed, operators) || operators.running.some(fits)) return undefined;
  if (clusterWide) return skipReason({ namespace, clusterWide: false }, object);
  return operators.running.some((operator) => operator.clusterWide)
    ? "annotate it etcd.database.coreos.com/scope=clusterwide for the cluster-wide operator, or run one in its namespace"
    : `install the operator in namespace ${namespace}, or find out why its Pod there is not running`;
}
