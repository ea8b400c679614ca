/** Compares an observation with the spec: what new Pods get, which members must change, and what holds work back. */
import { wantsAuth } from "../../api/auth-policy.ts";
import type { ClusterStatus } from "../../api/cluster-status.ts";
import { timestamp } from "../../api/kind.ts";
import type { KubeObject } from "../../framework/index.ts";
import { hasClientCertAuth } from "../../resources/cluster/addresses.ts";
import { annotationOf } from "../../resources/cluster/annotations.ts";
import { defaultQuotaFor } from "../../resources/cluster/default-quota.ts";
import { withSize } from "../../resources/cluster/growth.ts";
import { forbiddenSetting } from "../../resources/tenant-limits.ts";
import { memberHolds, procedures } from "./holds.ts";
import { defaultQuotaOf } from "./manifests/sizing.ts";
import { memberDenyingAccess, podsOf } from "./model/members.ts";
import type { Identity, Observation } from "./model/observation.ts";
import { crowdOf } from "./model/spread.ts";
import type { Assessed, ClusterState } from "./model/state.ts";
import { withProcedures } from "./procedure-records.ts";
import { assessAccess } from "./rules/auth/auth.ts";
import { denialOf, schemeMismatch } from "./rules/common/access-problems.ts";
import { useOf } from "./rules/common/database-size.ts";
import { withDowntime } from "./rules/common/downtime.ts";
import { withEditChecked } from "./rules/edits/checks.ts";
import { assessMember, hasAllSecrets } from "./rules/edits/member-updates.ts";
import { awaitWindow } from "./rules/edits/postpone.ts";
import { targetOf } from "./rules/edits/version.ts";

/** This outlasts `spec.auth` until authentication is off, since turning it off takes a login too. */
function mayNeedPassword(observation: Observation): boolean {
  const { spec, stored, access, login } = observation;
  // An imported cluster can have authentication on without `spec.auth`.
  const hasLoggedIn = Boolean(stored.passwordLogin || (login?.acceptedPassword() ?? memberDenyingAccess(observation)));
  return !hasClientCertAuth(spec) && (wantsAuth(spec) || (hasLoggedIn && access?.enabled !== false));
}

/**
 * A default that only new clusters get. The clients of an existing one may rely on its history, and its nodes may have
 * no room for requests.
 */
export function hasDefault(
  key: "compacts" | "defaultRequests",
  stored: ClusterStatus,
  { clusterID, adopted }: Identity,
  holders: KubeObject[],
) {
  const annotated = holders.some(
    (holder) => annotationOf(holder, key) && annotationOf(holder, "clusterID") === clusterID,
  );
  if (stored.clusterID || stored.founding) return stored[key] || annotated || undefined;
  return (clusterID ? annotated : !adopted) || undefined;
}

/** Records the database's size, and since when a majority shares a node or zone. That is not begun during a resize. */
function trendsOf(observation: Observation) {
  const { spec, stored, members, now } = observation;
  const use = useOf(observation);
  const isCrowded = (stored.colocatedSince ?? members.length === spec.size) && !spec.hibernated && crowdOf(observation);
  return {
    sizeHistory: use ? withSize(stored.sizeHistory, use.inUse, use.quota, now) : stored.sizeHistory,
    colocatedSince: isCrowded ? (stored.colocatedSince ?? timestamp(now)) : undefined,
  };
}

/** The observation with the cluster's lasting defaults, and the release that the spec asks for. */
function withDefaults(observation: Observation): Assessed {
  const { spec, stored, identity, members, unlisted, images } = observation;
  const pods = podsOf(observation);
  const claims = [...members.flatMap(({ claim }) => claim ?? []), ...unlisted.claims];
  const holders = [...claims, ...pods.map(({ object }) => object)];
  const defaultQuota = defaultQuotaOf(spec, stored, identity, holders);
  const defaults = {
    compacts: hasDefault("compacts", stored, identity, holders),
    defaultRequests: hasDefault("defaultRequests", stored, identity, holders),
    defaultQuota,
    fittingQuota: defaultQuota && ((identity.clusterID && stored.fittingQuota) || defaultQuotaFor(spec)),
    grownQuota: observation.grownQuota,
    ...trendsOf(observation),
  };
  const record = { ...observation.record, ...(!identity.problem && defaults) };
  return { ...observation, record, target: targetOf(spec, record, pods, images), refusals: [] };
}

function withMemberUpdates(assessed: Assessed) {
  const updates = assessed.members.map((observed) => {
    const member = assessMember(assessed, observed);
    const hold = member.needs && !member.leaving ? memberHolds.find(({ when }) => when(assessed, member)) : undefined;
    return { member: hold ? { ...member, needs: undefined } : member, wait: hold?.wait };
  });
  const members = updates.map(({ member }) => member);
  const postponed = updates.find(({ wait }) => wait)?.wait ?? (assessed.target.postponed ? awaitWindow : undefined);
  return { ...assessed, members, voters: members.filter(({ role }) => role === "voter"), postponed };
}

export function assess(observation: Observation): ClusterState {
  let assessed = withDefaults(observation);
  for (const procedure of procedures) assessed = { ...assessed, ...procedure.assess?.(assessed) };
  assessed = withEditChecked(assessed);
  const passwordLogin = (!assessed.identity.problem && mayNeedPassword(assessed)) || undefined;
  const mismatch = schemeMismatch(assessed);
  const { tls, secondaryTls, tenantLimits, namespace, spec } = assessed;
  const state = withDowntime(
    withProcedures({
      ...withMemberUpdates({ ...assessed, record: { ...assessed.record, passwordLogin } }),
      access: undefined,
      accessProblem: mismatch ?? tls.problem ?? secondaryTls?.tls.problem ?? denialOf(assessed),
      canBuildPods: !mismatch && hasAllSecrets(assessed),
      forbidden: forbiddenSetting(tenantLimits, namespace, spec),
    }),
  );
  return { ...state, access: observation.access && assessAccess(state, observation.access) };
}
