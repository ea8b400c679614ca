/** Tells whether any operator is at work on an object. Without one, its status is only the last that was written. */
import { skipReason } from "../../controllers/shared/scope.ts";
import { type KubeObject, type Lease, leases, type Pod, pods } from "../../framework/index.ts";
import { unlessForbidden } from "./clusters.ts";
import type { Session } from "./session.ts";

export interface RunningOperator {
  namespace: string;
  /** Undefined where its Pod cannot be read, or it runs outside one. */
  clusterWide?: boolean;
}

export interface Operators {
  running: RunningOperator[];
  /** Whose Leases could be read. */
  seen: "everywhere" | "namespace" | "nowhere";
}

/** Well over a Lease's 15 s, for the sake of a laptop's clock. */
const lapsesAfter = 60_000;

const isHeld = ({ spec }: Lease) => spec?.holderIdentity && Date.now() - Date.parse(spec.renewTime ?? "") < lapsesAfter;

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
  // An operator with a selector adds to the name, after a dot.
  const own = (found ?? []).filter(({ metadata }) => metadata.name.split(".")[0] === lease);
  const running = own.filter(isHeld).map(async ({ metadata: { namespace = "" }, spec }) => {
    const pod = await client.get(pods, { namespace, name: spec?.holderIdentity ?? "" }).catch(() => undefined);
    return { namespace, clusterWide: pod && runsClusterWide(pod) };
  });
  return { running: await Promise.all(running), seen: all ? "everywhere" : found ? "namespace" : "nowhere" };
}

interface Managed {
  namespace: string;
  object: KubeObject;
}

const wantsClusterWide = ({ namespace, object }: Managed) => !skipReason({ namespace, clusterWide: true }, object);

export const canTell = (managed: Managed, { seen }: Operators) =>
  seen === "everywhere" || (seen === "namespace" && !wantsClusterWide(managed));

/** The cure, if no operator manages the object. */
export function howToManage(managed: Managed, operators: Operators): string | undefined {
  const { namespace, object } = managed;
  const clusterWide = wantsClusterWide(managed);
  const misspelled = skipReason({ namespace, clusterWide }, object);
  if (misspelled) return misspelled;
  const fits = (operator: RunningOperator) =>
    (operator.clusterWide ?? clusterWide) === clusterWide &&
    (operator.namespace === namespace || (clusterWide && operator.clusterWide !== false));
  if (!canTell(managed, operators) || operators.running.some(fits)) return undefined;
  if (clusterWide) return skipReason({ namespace, clusterWide: false }, object);
  return operators.running.some((operator) => operator.clusterWide)
    ? "annotate it etcd.database.coreos.com/scope=clusterwide for the cluster-wide operator, or run one in its namespace"
    : `install the operator in namespace ${namespace}, or see why its Pod there does not run`;
}
