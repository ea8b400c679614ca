/** Builds the affinity and other scheduling fields of a member's Pod. */
import type { Pod } from "../../../framework/index.ts";
import type { ClusterState } from "../model/state.ts";

type Affinity = NonNullable<NonNullable<Pod["spec"]>["affinity"]>;

const hostname = "kubernetes.io/hostname";
const zone = "topology.kubernetes.io/zone";

function antiAffinityOf({ name, spec: { pod } }: ClusterState): Affinity["podAntiAffinity"] {
  const term = (topologyKey: string) => ({ labelSelector: { matchLabels: { etcd_cluster: name } }, topologyKey });
  if (pod?.antiAffinity && !pod.affinity) return { requiredDuringSchedulingIgnoredDuringExecution: [term(hostname)] };
  return {
    preferredDuringSchedulingIgnoredDuringExecution: [
      { weight: 100, podAffinityTerm: term(hostname) },
      { weight: 50, podAffinityTerm: term(zone) },
    ],
  };
}

/** A Pod that tolerates every taint would land on a cordoned node, and be moved again for ever. */
function offCordonedNodes(wanted: Affinity["nodeAffinity"], nodes: string[]): Affinity["nodeAffinity"] {
  const avoid = nodes.map((node) => ({ key: "metadata.name", operator: "NotIn", values: [node] }));
  const terms = wanted?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [{}];
  const nodeSelectorTerms = terms.map((term) => ({ ...term, matchFields: [...(term.matchFields ?? []), ...avoid] }));
  return { ...wanted, requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } };
}

export function placementOf(state: ClusterState) {
  const { spec, members, cordoned } = state;
  const { affinity, nodeSelector, tolerations, topologySpreadConstraints, priorityClassName } = spec.pod ?? {};
  const drained = members.flatMap(({ node, drained }) => (drained && node) || []);
  const moving = tolerations?.length && drained.length > 0;
  return {
    affinity: {
      podAntiAffinity: antiAffinityOf(state),
      ...affinity,
      ...(moving && { nodeAffinity: offCordonedNodes(affinity?.nodeAffinity, cordoned ?? drained) }),
    },
    nodeSelector,
    tolerations,
    topologySpreadConstraints,
    priorityClassName,
  };
}

type Selector = NonNullable<NonNullable<Pod["spec"]>["topologySpreadConstraints"]>[number]["labelSelector"];

const selectsMembersOf = (cluster: string, selector: Selector) =>
  selector?.matchLabels?.["etcd_cluster"] === cluster ||
  selector?.matchExpressions?.some(
    ({ key, operator, values }) => key === "etcd_cluster" && operator === "In" && values?.join() === cluster,
  );

/**
 * The rules that keep members apart, rewritten to keep the Pods with these labels apart instead. Returns undefined if a
 * rule is about other Pods as well.
 */
export function spreadAmong(state: ClusterState, matchLabels: Record<string, string>) {
  const {
    affinity: { podAntiAffinity },
    topologySpreadConstraints,
  } = placementOf(state);
  const required = podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  const preferred = podAntiAffinity?.preferredDuringSchedulingIgnoredDuringExecution;
  const terms = [
    ...(required ?? []),
    ...(preferred ?? []).map(({ podAffinityTerm }) => podAffinityTerm),
    ...(topologySpreadConstraints ?? []),
  ];
  if (!terms.every(({ labelSelector }) => selectsMembersOf(state.name, labelSelector))) return undefined;

  const rewritten = <Term>(term: Term) => ({ ...term, labelSelector: { matchLabels } });
  return {
    podAntiAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: required?.map(rewritten),
      preferredDuringSchedulingIgnoredDuringExecution: preferred?.map(({ weight, podAffinityTerm }) => ({
        weight,
        podAffinityTerm: rewritten(podAffinityTerm),
      })),
    },
    topologySpreadConstraints: topologySpreadConstraints?.map(rewritten),
  };
}
