/** Holds back changes to healthy members while the rollout window is closed, or until their volumes have grown. */
import { wantsAuth } from "../../../../api/auth-policy.ts";
import type { Observation } from "../../model/observation.ts";
import type { ClusterState, Member } from "../../model/state.ts";
import { wait } from "../../model/steps.ts";
import { isOpen } from "../maintenance/window.ts";
import { awaitsCureForNoSpace, mustGrowFirst } from "./quota.ts";
import { acceptsRevokedTokens, hasOtherTokens } from "./tokens.ts";

type Rollout = Pick<ClusterState, "members" | "target" | "postponed">;

/** These changes end an outage, or shut someone out. Authentication is turned on only after a change of tokens. */
const isUrgent = (state: Observation & Rollout, member: Member) =>
  awaitsCureForNoSpace(state, member) ||
  acceptsRevokedTokens(state, member) ||
  (wantsAuth(state.spec) && hasOtherTokens(state, state.target, member));

export function postpone(observation: Observation, { members, target }: Rollout): Rollout {
  const { spec, now } = observation;
  const window = spec.maintenance?.rollout?.window;
  // A member whose successor has been named is replaced, so that no extra member stays until the next window.
  const isClosed = window && !isOpen(window, now) && members.length <= spec.size;
  function awaitedBy(member: Member): Rollout["postponed"] {
    const { role, needs, leaving, healthy, pod } = member;
    if (role !== "voter" || !needs || leaving || !healthy || pod?.trouble || pod?.crashLoop) return undefined;
    if (mustGrowFirst(observation, member)) return "volumes";
    return isClosed && !isUrgent({ ...observation, members, target }, member) ? "window" : undefined;
  }
  return {
    members: members.map((member) => (awaitedBy(member) ? { ...member, needs: undefined } : member)),
    target: isClosed ? { ...target, next: undefined } : target,
    postponed: members.map(awaitedBy).find(Boolean) ?? (isClosed && target.next ? "window" : undefined),
  };
}

const waits = {
  window: wait("AwaitingWindow", "the members are updated when spec.maintenance.rollout.window opens", 30_000),
  volumes: wait("Expanding", "the members get the larger quota once their volumes have grown", 5000),
};

export const awaitPostponed = ({ postponed }: ClusterState) => postponed && waits[postponed];
