/** What a site tells the other sites, and what it tells people. */
import type { Condition } from "../../../../api/kind.ts";
import { shortened } from "../../../../api/kind.ts";
import { explained, type Explanation } from "../../../../api/reasons.ts";
import { compareVersions } from "../../../../etcd/versions.ts";
import { isSameSite } from "../../../../snapshots/sites/records.ts";
import { condition } from "../../model/procedure.ts";
import type { SiteOrder } from "../../model/sites.ts";
import { type ClusterState, underWay } from "../../model/state.ts";
import { namesOf } from "../../model/steps.ts";
import { standbyNamed } from "./hand-over.ts";
import { offerOf } from "./preload.ts";
import { doubtOf, heldCopy, obstacleOf } from "./standby.ts";
import { hasData, isReplaced, isToStart, type Standing, standingOf } from "./standing.ts";
import { isAgreed, readinessOf } from "./take-over.ts";

const isPrimary = (standing: Standing) =>
  standing.site.term !== undefined && !standing.isForeign && !isReplaced(standing);

function dataOf({ voters, quorum }: ClusterState, term: number) {
  const release = voters
    .flatMap(({ version }) => version ?? [])
    .sort(compareVersions)
    .at(-1);
  return { term, revision: quorum?.answer?.revision, size: quorum?.answer?.dbSize, release };
}

/** A standby's own judgement of whether it could take over with no harm. */
const inabilityOf = (state: ClusterState, standing: Standing): Explanation | undefined =>
  hasData(state)
    ? {
        reason: standing.site.term && !standing.isForeign ? "Replaced" : "SiteConflict",
        message: "it still has members of its own",
      }
    : (obstacleOf(state, standing) ?? doubtOf(state));

export function orderOf(state: ClusterState): SiteOrder | undefined {
  const { record, login, admissions = [] } = state;
  if (!record.site) return undefined;
  const standing = standingOf(state, record.site);
  const { site, self, wants, last } = standing;
  const { backupName, term = 0 } = site;
  const common = {
    ...self,
    version: 1,
    uid: state.cluster.metadata.uid,
    wants,
    yielded: wants && wants !== self.name ? last?.term : undefined,
  } as const;
  if (isPrimary(standing)) {
    const successor = wants === self.name ? undefined : standbyNamed(standing, wants);
    return {
      backupName,
      report: { ...common, data: dataOf(state, term), offer: offerOf(standing) },
      publishes: record.clusterID ? { term, admissions, hasPassword: login !== undefined } : undefined,
      isStandby: false,
      isUrgent:
        site.handover !== undefined || (successor?.wants === wants && successor !== undefined && !successor.obstacle),
    };
  }
  // A site that has not read the store yet, as after a restart, must not call a switchover off.
  const isUnread = !state.sites?.view;
  const inability = isUnread || state.sites?.problem ? undefined : inabilityOf(state, standing);
  return {
    backupName,
    report: {
      ...common,
      obstacle: inability && shortened(inability.message),
      copy: heldCopy(state),
      ...readinessOf(state),
    },
    isStandby: !hasData(state),
    isUrgent: !inability && !isUnread && (isAgreed(state, standing) || isToStart(state, standing)),
  };
}

function standbysOf({ sites }: ClusterState, { live, isInTouch }: Standing): [boolean | undefined, Explanation] {
  const problem = sites?.problem ?? sites?.view?.copyProblem;
  if (problem) return [false, problem];
  if (!isInTouch) return [undefined, { reason: "JoiningSites", message: "the store has not been read yet" }];
  const able = live.filter(({ obstacle, copy }) => copy && !obstacle);
  const [other] = live;
  if (able.length > 0) return [true, { reason: "StandbyAble", message: `${namesOf(able)} could take over` }];
  if (!other) return [false, explained("NoStandby", "no other site has reported lately")];
  return [
    false,
    {
      reason: "StandbyUnable",
      message: `${other.name} cannot take over: ${other.obstacle ?? "it is copying the Secrets"}`,
    },
  ];
}

function primaryAsHeard({ site, self, last, ofPrimary, live, isInTouch }: Standing): Explanation {
  const { primary, primaryHeard, replaced } = site;
  const past = replaced?.outcome ? `; ${replaced.outcome}` : "";
  if (!primary) return { reason: "JoiningSites", message: "no site is known to be the primary" };
  const isSilent = isInTouch && !isSameSite(last?.primary, self) && !(ofPrimary && live.includes(ofPrimary));
  return isSilent
    ? explained(
        "PrimarySilent",
        `${primary} is the primary, and has not reported${primaryHeard ? ` since ${primaryHeard}` : ""}`,
      )
    : { reason: "Standby", message: `${primary} is the primary${past}` };
}

/** At the primary, Promotable says whether any standby is. */
export function siteConditions(state: ClusterState): Condition[] {
  if (!state.record.site) return [];
  const standing = standingOf(state, state.record.site);
  const { site } = standing;
  if (isPrimary(standing)) {
    const own = { reason: "PrimarySite", message: `this site, ${site.name}, is the primary` } as const;
    return [condition("Primary", true, own), condition("Promotable", ...standbysOf(state, standing))];
  }
  const inability = inabilityOf(state, standing);
  const able = { reason: "StandbyAble", message: `this site, ${site.name}, could take over` } as const;
  const why =
    underWay(state, "Site")?.reason === "SwitchingOver"
      ? { reason: "SwitchingOver" as const, message: "this site is taking over" }
      : undefined;
  return [
    condition("Primary", false, why ?? primaryAsHeard(standing)),
    condition("Promotable", !inability, inability ?? able),
  ];
}
