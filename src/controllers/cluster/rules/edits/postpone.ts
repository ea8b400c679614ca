/** The reasons for which one member's update waits. holds.ts lists them. */
import { wantsAuth } from "../../../../api/auth-policy.ts";
import { isOpen } from "../../../../api/maintenance.ts";
import { type Assessed, type Member, refusalFor, refusedEdit } from "../../model/state.ts";
import { type Wait, wait } from "../../model/steps.ts";
import { awaitsCureForNoSpace, mustGrowFirst } from "./quota.ts";
import { acceptsRevokedTokens, hasOtherTokens } from "./tokens.ts";

export interface MemberHold {
  /** Completes the sentence "The member's update waits while ...". */
  while: string;
  when: (state: Assessed, member: Member) => boolean;
  /** What the status says meanwhile, unless it reports a fault. */
  wait?: Wait;
}

/** In place of a refused release, quota or variable, a new Pod gets the present one. So a revocation need not wait. */
export function waitsForCorrection(state: Assessed, member: Member): boolean {
  const isSafe = !refusalFor(state, "ProtectionLeftOut") && !refusalFor(state, "StorageShrinkRefused");
  return refusedEdit(state) !== undefined && !(isSafe && acceptsRevokedTokens(state, member));
}

const isWell = ({ role, healthy, pod }: Member) => role === "voter" && healthy && !pod?.trouble && !pod?.crashLoop;

export const waitsForVolume = (state: Assessed, member: Member) => isWell(member) && mustGrowFirst(state, member);

export const awaitVolumes = wait("Expanding", "the members get the larger quota once their volumes have grown", 5000);

/** These changes end an outage, or shut someone out. Authentication is turned on only after a change of tokens. */
const isUrgent = (state: Assessed, member: Member) =>
  awaitsCureForNoSpace(state, member) ||
  acceptsRevokedTokens(state, member) ||
  (wantsAuth(state.spec) && hasOtherTokens(state, state.target, member));

/** A member whose successor has been named is replaced, so that no extra member stays until the next window. */
export function isWindowClosed({ spec, members, now }: Assessed): boolean {
  const window = spec.maintenance?.rollout?.window;
  return window !== undefined && !isOpen(window, now) && members.length <= spec.size;
}

export const waitsForWindow = (state: Assessed, member: Member) =>
  isWell(member) && isWindowClosed(state) && !isUrgent(state, member);

export const awaitWindow = wait(
  "AwaitingWindow",
  "the members are updated when spec.maintenance.rollout.window opens",
  30_000,
);
