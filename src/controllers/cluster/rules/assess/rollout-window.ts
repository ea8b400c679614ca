import type { Observation } from "../../model/observation.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { wait } from "../../model/steps.ts";
import { isOpen } from "../maintenance/window.ts";

/** Holds back changes to healthy members while `spec.maintenance.rollout.window` is closed. */

type Rollout = Pick<ClusterState, "members" | "target" | "awaitsWindow">;

export function withinWindow({ spec, now }: Observation, { members, target }: Rollout): Rollout {
  const window = spec.maintenance?.rollout?.window;
  // A member whose successor has been named is replaced, so that no extra member stays until the next window.
  if (!window || isOpen(window, now) || members.length > spec.size) return { members, target };
  const canWait = ({ role, needs, leaving, healthy, pod }: Member) =>
    role === "voter" && needs && !leaving && healthy && !pod?.trouble;
  return {
    members: members.map((member) => (canWait(member) ? { ...member, needs: undefined } : member)),
    target: { ...target, next: undefined },
    awaitsWindow: members.some(canWait) || target.next !== undefined,
  };
}

export const awaitWindow = ({ awaitsWindow }: ClusterState) =>
  awaitsWindow
    ? wait("AwaitingWindow", "the members are updated when spec.maintenance.rollout.window opens", 30_000)
    : undefined;
