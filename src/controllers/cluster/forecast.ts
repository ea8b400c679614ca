/**
 * Says what the controller would do after an edit, for `kubectl etcd plan`. It runs the controller's own rules, but
 * cannot reach etcd, so it takes the members' health from the status.
 */
import type { ClusterSpec } from "../../api/cluster.ts";
import { conditionOf, shortened } from "../../api/kind.ts";
import type { Reason } from "../../api/reasons.ts";
import { type EtcdCluster, specOf } from "../../resources/kinds.ts";
import type { KubeClient } from "../../runtime/kube/client.ts";
import { assess } from "./assess.ts";
import { procedures } from "./holds.ts";
import { heldBy } from "./model/effects.ts";
import type { Consequences } from "./model/procedure.ts";
import { type ClusterState, refusalFor } from "./model/state.ts";
import { namesOf } from "./model/steps.ts";
import { readSettings } from "./observe.ts";
import { listObjects } from "./observe/caches.ts";
import { imageDefaultsOf, reportFrom } from "./observe/from-status.ts";
import { matchMembers, ownOf } from "./observe/members.ts";
import { findUnexpandable } from "./observe/on-demand.ts";
import { plan, refusedRequests } from "./plan.ts";
import { closureOf } from "./rules/common/progress.ts";
import { awaitWindow, isWindowClosed } from "./rules/edits/postpone.ts";
import { faultOf } from "./status/conditions.ts";

export type Forecast = Consequences & { refusal?: string };

/** What the objects do not show of the running cluster. `dbSize` is the size of the largest member's database. */
interface Present {
  dbSize: number;
  hadAuth: boolean;
}

async function stateAfter(client: KubeClient, edited: EtcdCluster, spec: ClusterSpec, present: Present) {
  const now = Date.now();
  const objects = { ...(await listObjects(client, edited)), cordoned: [] };
  const own = ownOf(objects, now);
  const settings = await readSettings(client, objects, spec, own, now);
  const etcdReport = reportFrom(settings.stored, settings, own, present.dbSize);
  const unread = { etcdReport, images: imageDefaultsOf(own), entropy: "", secretEntropy: "" };
  const observation = matchMembers({
    ...objects,
    ...settings,
    ...unread,
    successor: settings.stored.import?.successor,
  });
  const observed = {
    ...observation,
    record: { ...observation.record, v2Keys: settings.stored.v2Keys },
    access: { enabled: present.hadAuth, ledger: {}, passwords: new Map(), problems: [] },
    unexpandable: await findUnexpandable(client, observation),
  };
  // Pausing and the rollout window only put an edit off, so its consequences are worked out without them.
  const maintenance = { ...settings.spec.maintenance, rollout: undefined };
  return {
    now: assess(observed),
    unheld: assess({ ...observed, spec: { ...settings.spec, paused: false, maintenance } }),
  };
}

/** The members restart only once there is a key, so no member needs that yet. */
function changeToJwt(state: ClusterState): Partial<Consequences> {
  const { spec, voters, tokenKey } = state;
  if (spec.auth?.tokens !== "JWT" || tokenKey || state.tlsChange || refusalFor(state, "TokensNeedStop")) return {};
  return {
    [voters.every(({ claim }) => claim) ? "restarts" : "replacements"]: [`${namesOf(voters)}, to use JWT tokens`],
  };
}

function warnings(state: ClusterState, restarts: boolean): string[] {
  const { spec, voters, quorum } = state;
  const notes = {
    "The cluster has no quorum, so this may be incomplete.": !quorum && !closureOf(state) && !state.shared,
    "The members move to emptyDirs, and their PVCs are deleted.":
      !spec.pod?.persistentVolumeClaimSpec && voters.some(({ claim }) => claim),
    "The kind of token changes only when the cluster next wakes from hibernation.": refusalFor(state, "TokensNeedStop"),
    "Authentication is turned off.": spec.auth?.enabled === false && state.access?.enabled,
    [`At size ${spec.size}, clients are without etcd during each restart.`]:
      restarts && spec.size <= 2 && voters.length <= 2,
  };
  return Object.entries(notes).flatMap(([text, applies]) => (applies ? text : []));
}

/** Says what the edit would wait for, in the words that the status would use. */
function waits(state: ClusterState): string[] {
  const { voters, spec, postponed, tlsChange } = state;
  const onlyGrows = voters.length < spec.size && !voters.some(({ needs }) => needs) && !tlsChange && !state.shared;
  const hold = heldBy(state, onlyGrows ? "addMembers" : "stopVoters");
  // No member needs a change of TLS until its certificates are issued.
  const needsWindow = postponed === awaitWindow || (tlsChange && isWindowClosed(state));
  const cause = hold?.while ?? (needsWindow && "spec.maintenance.rollout.window is closed");
  return cause ? [`Changes to the members wait while ${cause}.`] : [];
}

const inPlaceReasons: Reason[] = ["Preparing", "Expanding", "Certifying", "Authorizing", "Hibernating"];

/** `edited` is the object as the API server would store it. */
export async function forecast(client: KubeClient, edited: EtcdCluster, present: Present): Promise<Forecast> {
  const nothing = { inPlace: [], restarts: [], replacements: [], notes: [] };
  const parsed = specOf(edited);
  if (!parsed.ok) return { ...nothing, refusal: parsed.problem };
  const { now, unheld: state } = await stateAfter(client, edited, parsed.value, present);

  // The status does not say how someone else's members are, so a plan for a shared cluster would be about their absence.
  const decisions = state.shared ? refusedRequests(state) : plan(state);
  const fault = faultOf(state, decisions);
  const isOldFault = fault && shortened(fault.message) === conditionOf(state.stored, "Degraded")?.message;
  if (fault && !isOldFault) return { ...nothing, refusal: `${fault.reason}: ${fault.message}` };

  const steps = decisions.filter(
    (step) => step.kind !== "wait" && !step.bookkeeping && inPlaceReasons.includes(step.reason),
  );
  const parts: Partial<Consequences>[] = [
    { inPlace: steps.map(({ message }) => message) },
    ...procedures.flatMap((procedure) => procedure.forecast?.(state) ?? []),
    changeToJwt(state),
  ];
  const all = (kind: keyof Consequences) => parts.flatMap((part) => part[kind] ?? []);
  const notes = [
    ...waits(now),
    ...all("notes"),
    ...warnings(state, all("restarts").length > 0),
    ...(fault ? [`The cluster is degraded already, which may hold the change back: ${fault.message}`] : []),
  ];
  return { inPlace: all("inPlace"), restarts: all("restarts"), replacements: all("replacements"), notes };
}
