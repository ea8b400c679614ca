/** Bootstraps a cluster, once. */
import { claims } from "../../../../framework/index.ts";
import { peerURL } from "../../model/addresses.ts";
import { annotationKeys } from "../../model/annotations.ts";
import { etcdContainer } from "../../model/pod-status.ts";
import type { Member, ClusterState } from "../../model/state.ts";
import { type Decision, namesOf, soon, blocked, wait } from "../../model/steps.ts";
import { podSubject } from "../common/edits.ts";
import { newNames } from "../common/names.ts";
import { hasEndedPod } from "../common/progress.ts";
import { majorityOf } from "../common/quorum.ts";
import { bootstrapCannotFinish, hasUnfitClaim } from "./create-pods.ts";
import { openGate } from "./start-pods.ts";

const reason = "Creating";

/** How long the first members wait for a straggler before they start without it. */
const patience = 15_000;

function nameInitialMembers(state: ClusterState): Decision {
  const { spec, entropy, target } = state;
  const roster = newNames(state, spec.size).map((name) => ({ name, role: "voter" as const, claimed: false }));
  const change = { founding: { token: entropy, version: target.version }, roster };
  return { kind: "record", change, reason, message: `name the first members: ${namesOf(roster)}` };
}

/** Names the first members, if nothing suggests that the cluster has ever held data. */
export function bootstrapIfNew(state: ClusterState): Decision | undefined {
  const { record, members, unlisted, predecessors } = state;
  const { doubt } = state.identity;
  if (members.length > 0) return undefined;
  if (doubt) return blocked(doubt.reason, doubt.message);
  if (predecessors.length > 0) {
    return wait(reason, `waiting for an earlier cluster's ${[...new Set(predecessors)].join(", ")} to go`);
  }
  if (record.clusterID || record.adopted || unlisted.pods.length + unlisted.claims.length > 0) {
    return blocked(
      "NoDataLeft",
      "no member's data is left; restore a backup, or delete the cluster and create it again",
    );
  }
  return nameInitialMembers(state);
}

const hasWorked = ({ pod }: Member) => pod && etcdContainer(pod.object)?.ready;

/**
 * Lets a corrected spec reach first members that never formed a cluster. No client has reached them, because none has
 * been Ready. One that may have started keeps its claim, or else its name is given up.
 */
export function correctInitialMembers(state: ClusterState): Decision | undefined {
  const { record, spec, voters } = state;
  if (!record.founding || voters.some(hasWorked)) return undefined;
  const { started } = record.founding;
  const left = voters.filter(({ pod, claim }) => claim || pod);
  const hopeless = bootstrapCannotFinish(state);

  const resized = !started && voters.length !== spec.size;
  const unfit = started ? [] : voters.filter((voter) => resized || hasUnfitClaim(state, voter));
  const outdated = voters.flatMap((voter) =>
    voter.pod &&
    !voter.pod.object.metadata.deletionTimestamp &&
    (voter.needs || hasEndedPod(voter) || hopeless || unfit.includes(voter))
      ? voter.pod
      : [],
  );
  const subjects = [
    ...outdated.map(podSubject),
    ...unfit.flatMap(({ claim }) => (claim ? { resource: claims, object: claim } : [])),
  ];
  if (subjects.length > 0) {
    return {
      kind: "delete",
      subjects,
      gracePeriodSeconds: 1,
      reason,
      message: "discard first members that cannot form",
    };
  }
  if (left.length === 0 && (started || resized)) return nameInitialMembers(state);
  if (!hopeless || left.some(({ pod }) => pod)) return undefined;
  return blocked(
    "FoundersLost",
    `too few first members are left to form; delete the claims ${namesOf(left)} to start again`,
  );
}

/** Lets the first members start together, once nobody's lookup of another can be cached as a miss. */
export function startInitialMembers(state: ClusterState): Decision | undefined {
  const { record, voters } = state;
  if (!record.founding) return undefined;
  const published = voters.flatMap(({ pod }) => (pod?.published ? pod : []));
  const gated = published.filter((pod) => pod.gated);
  const stragglers = voters.filter(({ pod }) => !pod?.published);
  const waitedEnough = stragglers.every(({ pod }) => pod?.trouble) || published.some(({ age }) => age > patience);
  if (published.length < majorityOf(voters.length) || !waitedEnough) {
    return wait(reason, "waiting for the first members' Pods to get addresses", 2000);
  }
  if (gated.length === 0) return wait(reason, "waiting for the first members to elect a leader", soon);
  const message = `let ${namesOf(gated)} start`;
  if (!record.founding.started) {
    return { kind: "record", change: { founding: { ...record.founding, started: true } }, reason, message };
  }
  const annotations = {
    [annotationKeys.gate]: "lookup",
    [annotationKeys.initialState]: "new",
    [annotationKeys.initialCluster]: voters.map(({ name }) => `${name}=${peerURL(state, name)}`).join(","),
  };
  const edits = gated.map((pod) => openGate(pod, annotations, state.now));
  return {
    kind: "patch",
    edits,
    reason,
    message: `add the first members ${namesOf(gated)}`,
    events: ["New Member Added"],
  };
}
