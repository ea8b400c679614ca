/** Orders voters by how little they would be missed. One that is already out of service sorts early, so a choice is stable. */
import { beside } from "./spread.ts";
import type { ClusterState, Member } from "./state.ts";

type Worth = (member: Member) => (boolean | number | undefined)[];

function sortedBy(worth: Worth, members: Member[]): Member[] {
  const figures = new Map(members.map((member) => [member, worth(member).map((each) => Number(each ?? 0))]));
  const differences = (a: Member, b: Member) =>
    figures.get(a)?.map((figure, index) => figure - (figures.get(b)?.[index] ?? 0));
  return members.toSorted((a, b) => differences(a, b)?.find(Boolean) ?? 0);
}

const isSound = ({ healthy, pod }: Member) => [healthy, !pod?.trouble && !pod?.crashLoop];

/** The leader comes last, so that leadership moves once. */
export const inOrderOfRestart = ({ voters }: ClusterState) =>
  sortedBy((member) => [...isSound(member), member.leader, member.pod?.serving && member.pod.ready], voters);

/** Chooses `count` of the candidates to remove. Each comes from the fullest node and zone that the others leave. */
export function leastMissed(state: ClusterState, candidates: Member[], count: number): Member[] {
  const chosen: Member[] = [];
  const left = (members: Member[]) => members.filter((member) => !chosen.includes(member));
  const worth: Worth = (member) => [
    ...isSound(member),
    member.pod?.serving,
    -beside(state, member, "node", left(state.voters)).length,
    -beside(state, member, "zone", left(state.voters)).length,
    member.leader,
    member.pod?.ready,
    !member.needs,
  ];
  for (let taken = 0; taken < count; taken++) chosen.push(...sortedBy(worth, left(candidates)).slice(0, 1));
  return chosen;
}
