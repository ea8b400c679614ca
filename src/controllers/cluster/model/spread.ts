/** Says how the voters are spread over nodes and zones. */
import type { Observation, ObservedMember } from "./observation.ts";

export const zoneLabel = "topology.kubernetes.io/zone";

export type Level = "node" | "zone";

/** Recent releases of Kubernetes copy a Node's zone to its Pods, which helps where the operator may not read Nodes. */
export const placeOf = ({ topology }: Observation, { node, pod }: ObservedMember, level: Level) =>
  level === "node" ? node : (topology?.zoneOf(node ?? "") ?? pod?.object.metadata.labels?.[zoneLabel]);

/** Those of `among` that are on the member's node, or in its zone. That includes the member itself. */
export function beside<M extends ObservedMember>(observation: Observation, member: M, level: Level, among: M[]): M[] {
  const place = placeOf(observation, member, level);
  return among.filter((other) => other === member || (place && placeOf(observation, other, level) === place));
}

/** Whether a member is being moved only to spread the members better. */
export const isSpreading = ({ stored }: Observation) => stored.maintenance?.move?.member !== undefined;

export interface Crowd {
  level: Level;
  place: string;
  members: ObservedMember[];
}

/** A Kubernetes that has only one zone offers nothing better, so that zone is not held against the members. */
function hasSeveralZones(observation: Observation): boolean {
  const { topology, voters } = observation;
  const ofNodes = topology?.usableNodes().map((node) => topology.zoneOf(node)) ?? [];
  return new Set([...ofNodes, ...voters.map((voter) => placeOf(observation, voter, "zone"))].filter(Boolean)).size > 1;
}

/** The node, or else the zone, that has a majority. A cluster of fewer than three survives no failure anyway. */
export function crowdOf(observation: Observation): Crowd | undefined {
  const { voters } = observation;
  function crowdAt(level: Level): Crowd | undefined {
    const groups = Map.groupBy(voters, (voter) => placeOf(observation, voter, level));
    const [place, members] = [...groups].find(([key, { length }]) => key && length > voters.length / 2) ?? [];
    return place && members && (level === "node" || hasSeveralZones(observation))
      ? { level, place, members }
      : undefined;
  }
  return voters.length >= 3 ? (crowdAt("node") ?? crowdAt("zone")) : undefined;
}

/** Where a member of the crowd would be no better off. A move out of a zone must not end on another member's node. */
export function placesToAvoid(observation: Observation, { level, members }: Crowd) {
  const { voters } = observation;
  const placesWith = (least: number, at: Level) =>
    voters.flatMap((voter) =>
      beside(observation, voter, at, voters).length >= least ? (placeOf(observation, voter, at) ?? []) : [],
    );
  const full = [...new Set(placesWith(members.length - 1, level))];
  return level === "node" ? { nodes: full, zones: [] } : { nodes: [...new Set(placesWith(1, "node"))], zones: full };
}
