/** What the rules need to know about the source of an import. */
import { wantsAuth } from "../../../../api/auth-policy.ts";
import { volumesAdvice } from "../../../../api/import.ts";
import type { Explanation } from "../../../../api/reasons.ts";
import { compareVersions } from "../../../../etcd/versions.ts";
import { isImporting } from "../../model/members.ts";
import type { Observation, Source } from "../../model/observation.ts";

export const sourceVersion = ({ members }: Source) =>
  members.flatMap(({ answer }) => answer?.version ?? []).sort(compareVersions)[0];

export const sourceVoters = (state: Observation) =>
  isImporting(state) ? (state.source?.members.filter(({ listed }) => !listed.learner) ?? []) : [];

/** Authentication is turned on only after the import, so the clients would have moved and worked until then. */
export function lockOutProblem({ spec, sourceSetup }: Observation): Explanation | undefined {
  if (sourceSetup?.authentication !== false || !wantsAuth(spec) || spec.auth?.enabled) return undefined;
  const message =
    "the source has authentication off, and spec.auth would lock its clients out after the import; set spec.auth.enabled to false, or to true if they are ready to log in";
  return { reason: "SourceUnsuitable", message };
}

function volumesProblem({ spec: { pod }, stored }: Observation): Explanation | undefined {
  const isChosen = pod?.persistentVolumeClaimSpec ?? pod?.emptyDir;
  return isChosen || stored.import?.onVolumes === false
    ? undefined
    : { reason: "SourceUnsuitable", message: volumesAdvice };
}

export const cutoverProblem = (state: Observation) => lockOutProblem(state) ?? volumesProblem(state);

/** Once an old member has been removed, nothing in the spec stops the cutover. */
export const isCuttingOver = (state: Observation) =>
  state.stored.import?.removed !== undefined || (state.spec.import?.cutover === true && !cutoverProblem(state));

/** How many of the cluster's members may vote. Until the cutover, the source's members alone must be a majority. */
export const votersAllowed = (state: Observation) =>
  isCuttingOver(state) ? state.spec.size : Math.min(state.spec.size, Math.max(0, sourceVoters(state).length - 1));
