/** Keeps the NetworkPolicy that lets only members reach the peer port. */
import { isDeepStrictEqual } from "node:util";
import type { V1LabelSelector } from "@kubernetes/client-node";
import { ports } from "../../../../resources/cluster/addresses.ts";
import { clusterLabels } from "../../../../resources/cluster/annotations.ts";
import { belongsTo, controllerOf } from "../../../../resources/cluster/ownership.ts";
import { networkPolicies } from "../../../../resources/kinds.ts";
import { ownedMetadata } from "../../manifests/metadata.ts";
import { isImporting } from "../../model/members.ts";
import type { ClusterState } from "../../model/state.ts";
import { type Decision, blocked } from "../../model/steps.ts";

const tcp = (port: number, endPort?: number) => ({ protocol: "TCP", port, ...(endPort && { endPort }) });

function selects(selector: V1LabelSelector | undefined, labels: Record<string, string>): boolean {
  const equalities = Object.entries(selector?.matchLabels ?? {}).every(([key, value]) => labels[key] === value);
  return (
    equalities &&
    (selector?.matchExpressions ?? []).every(({ key, operator, values }) => {
      const isFound = Object.hasOwn(labels, key) && (values?.includes(labels[key] ?? "") ?? true);
      return isFound === (operator === "In" || operator === "Exists");
    })
  );
}

/** Policies add up, so whatever this one allows would undo what another denies. */
const isRestricted = ({ name, spec, networkPolicy }: ClusterState) =>
  networkPolicy?.others?.some(
    (other) =>
      other.spec?.policyTypes?.includes("Ingress") &&
      selects(other.spec.podSelector, { ...spec.pod?.labels, ...clusterLabels(name) }),
  );

/**
 * A policy closes every port that it does not list. etcd's ports are listed singly, as some network plugins ignore
 * ranges.
 */
function specFor(state: ClusterState) {
  const { name, spec } = state;
  const members = { matchLabels: clusterLabels(name) };
  // An import's source may be anywhere, so the peer port stays open until the cutover.
  const isOpenToSource = isImporting(state) && (spec.networkPolicy?.openOtherPorts || !isRestricted(state));
  const peers = { ...(!isOpenToSource && { from: [{ podSelector: members }] }), ports: [tcp(ports.peer)] };
  const others = [tcp(ports.client), tcp(ports.metrics), tcp(1, ports.peer - 1), tcp(ports.peer + 2, 65_535)];
  return {
    podSelector: members,
    policyTypes: ["Ingress"],
    ingress: (spec.networkPolicy?.openOtherPorts ?? !isRestricted(state)) ? [peers, { ports: others }] : [peers],
  };
}

export function reconcileNetworkPolicy(state: ClusterState): Decision | undefined {
  const { cluster, name, spec, stored, networkPolicy } = state;
  if (!networkPolicy) return undefined;
  if (networkPolicy.refusal) return blocked("Refused", `${networkPolicy.refusal}; the chart's role allows it`, 10_000);
  const { policy } = networkPolicy;
  const why = (verb: string) => ({ reason: "Preparing" as const, message: `${verb} NetworkPolicy ${name}` });
  const ours = policy?.metadata.labels?.["etcd_cluster"] === name && belongsTo(cluster, policy);
  if (!spec.networkPolicy?.enabled) {
    if (ours) return { kind: "delete", subjects: [{ resource: networkPolicies, object: policy }], ...why("delete") };
    return { kind: "record", change: { networkPolicy: undefined }, ...why("forget") };
  }
  if (!stored.networkPolicy) return { kind: "record", change: { networkPolicy: name }, ...why("plan") };
  const wanted = { metadata: ownedMetadata(state, name), spec: specFor(state) };
  if (!ours) return { kind: "create", subjects: [{ resource: networkPolicies, object: wanted }], ...why("create") };
  if (isDeepStrictEqual(policy.spec, wanted.spec) && controllerOf(policy)) return undefined;
  const patch = [
    { op: "replace", path: "/metadata/resourceVersion", value: policy.metadata.resourceVersion },
    { op: "add", path: "/metadata/ownerReferences", value: wanted.metadata.ownerReferences },
    { op: "add", path: "/spec", value: wanted.spec },
  ];
  return {
    kind: "patch",
    edits: [{ resource: networkPolicies, object: policy, patch, type: "json" }],
    ...why("repair"),
  };
}
