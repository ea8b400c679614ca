/** Builds the affinity and other scheduling fields of a member's Pod. */
import type { Pod } from "../../../framework/index.ts";
import { leastMissed } from "../model/least-missed.ts";
import { needsReplacing } from "../model/members.ts";
import { crowdOf, isSpreading, placesToAvoid, zoneLabel } from "../model/spread.ts";
import type { ClusterState } from "../model/state.ts";

type Affinity = NonNullable<NonNullable<Pod["spec"]>["affinity"]>;

const hostname = "kubernetes.io/hostname";

/** A Pod does not shun those that are about to go. Otherwise every node that has a member would be as good. */
function antiAffinityOf(state: ClusterState, isJoiner: boolean): Affinity["podAntiAffinity"] {
  const { name, spec, voters, unlisted } = state;
  const matchLabels = { etcd_cluster: name };
  if (spec.pod?.antiAffinity && !spec.pod.affinity)
    return {
      requiredDuringSchedulingIgnoredDuringExecution: [{ labelSelector: { matchLabels }, topologyKey: hostname }],
    };
  const replaced = isJoiner ? leastMissed(state, voters.filter(needsReplacing), 1) : [];
  const values = [...replaced, ...unlisted.pods].map((leaving) => leaving.name);
  const matchExpressions = values.length > 0 ? [{ key: "etcd_node", operator: "NotIn", values }] : undefined;
  const term = (topologyKey: string) => ({ labelSelector: { matchLabels, matchExpressions }, topologyKey });
  return {
    preferredDuringSchedulingIgnoredDuringExecution: [
      { weight: 100, podAffinityTerm: term(hostname) },
      { weight: 50, podAffinityTerm: term(zoneLabel) },
    ],
  };
}

function avoiding(wanted: Affinity["nodeAffinity"], nodes: string[], zones: string[]): Affinity["nodeAffinity"] {
  const fields = nodes.map((node) => ({ key: "metadata.name", operator: "NotIn", values: [node] }));
  const inOtherZone = [
    { key: zoneLabel, operator: "Exists" },
    { key: zoneLabel, operator: "NotIn", values: zones },
  ];
  const terms = wanted?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [{}];
  const nodeSelectorTerms = terms.map((term) => ({
    ...term,
    ...(zones.length > 0 && { matchExpressions: [...(term.matchExpressions ?? []), ...inOtherZone] }),
    matchFields: [...(term.matchFields ?? []), ...fields],
  }));
  return { ...wanted, requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } };
}

/** A Pod that tolerates every taint would land on a cordoned node, and be moved again for ever. */
function drainedNodes({ spec, members, cordoned }: ClusterState): string[] {
  const drained = members.flatMap(({ node, drained }) => (drained && node) || []);
  return spec.pod?.tolerations?.length && drained.length > 0 ? (cordoned ?? drained) : [];
}

export function placementOf(state: ClusterState, isJoiner = false) {
  const { affinity, nodeSelector, tolerations, topologySpreadConstraints, priorityClassName } = state.spec.pod ?? {};
  const crowd = isJoiner && isSpreading(state) ? crowdOf(state) : undefined;
  const { nodes, zones } = crowd ? placesToAvoid(state, crowd) : { nodes: drainedNodes(state), zones: [] };
  return {
    affinity: {
      podAntiAffinity: antiAffinityOf(state, isJoiner),
      ...affinity,
      ...(nodes.length > 0 && { nodeAffinity: avoiding(affinity?.nodeAffinity, nodes, zones) }),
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
