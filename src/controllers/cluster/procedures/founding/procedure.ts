/** Bootstraps a new cluster, and makes sure that this happens only once. */
import { claims } from "../../../../framework/index.ts";
import { peerURL } from "../../../../resources/cluster/addresses.ts";
import { annotationKeys, annotationOf } from "../../../../resources/cluster/annotations.ts";
import { etcdContainer } from "../../../../resources/cluster/pod-status.ts";
import type { Procedure } from "../../model/procedure.ts";
import { type ClusterState, type Member, refusedEdit } from "../../model/state.ts";
import { blocked, type Decision, namesOf, soon, wait, type Wait } from "../../model/steps.ts";
import { podSubject } from "../../rules/common/patches.ts";
import { hasEndedPod } from "../../rules/common/progress.ts";
import { majorityOf } from "../../rules/common/quorum.ts";
import { newNames } from "../../rules/members/add.ts";
import { bootstrapCannotFinish, hasUnfitClaim } from "../../rules/members/create-pods.ts";
import { openGate } from "../../rules/members/start-pods.ts";

const reason = "Creating";

/** How long the initial members wait for a slow one before they start without it. */
const stragglerTimeout = 15_000;

function nameInitialMembers(state: ClusterState): Decision {
  const { spec, entropy, target } = state;
  const roster = newNames(state, spec.size).map((name) => ({ name, role: "voter" as const, claimed: false }));
  const change = { founding: { token: entropy, version: target.version }, roster };
  return { kind: "record", change, reason, message: `name the initial members: ${namesOf(roster)}` };
}

/** Says what suggests that a cluster without members has held data. */
function signOfEarlierData(state: ClusterState): Wait | undefined {
  const { record, unlisted, predecessors } = state;
  const { problem } = state.identity;
  if (problem) return blocked(problem.reason, problem.message);
  if (predecessors.length > 0) {
    return wait(reason, `waiting for an earlier cluster's ${[...new Set(predecessors)].join(", ")} to go`);
  }
  const retired = state.allClaims.filter(
    (claim) => annotationOf(claim, "retired") && !claim.metadata.deletionTimestamp,
  );
  if (retired.length > 0) {
    const cure = `restore a backup, remove their annotation ${annotationKeys.retired} to go back to that data, or delete them to start anew`;
    return blocked(
      "WaitingForClaims",
      `the PVCs ${namesOf(retired.map(({ metadata }) => metadata))} hold the data from before a rebuild; ${cure}`,
    );
  }
  if (record.clusterID || record.adopted || unlisted.pods.length + unlisted.claims.length > 0) {
    return blocked(
      "NoDataLeft",
      "no member's data is left; restore a backup, or delete the cluster and create it again",
    );
  }
  return undefined;
}

const lacksMembers = (state: ClusterState) => state.members.length === 0 && !refusedEdit(state);

/** Whether the cluster may get its first data: from `spec.import`, from `spec.bootstrap`, or by starting empty. */
export const isNew = (state: ClusterState) => lacksMembers(state) && !signOfEarlierData(state);

function startEmpty(state: ClusterState): Decision | undefined {
  const { spec } = state;
  if (!lacksMembers(state)) return undefined;
  return signOfEarlierData(state) ?? (spec.import || spec.bootstrap ? undefined : nameInitialMembers(state));
}

/** A member that has worked may have been written to through the headless Service. */
const mayHoldData = ({ maintenance }: ClusterState, { name, pod }: Member) =>
  pod && etcdContainer(pod.object)?.ready && !maintenance?.scraped?.get(name)?.isEmpty;

/**
 * Applies a corrected spec to initial members that never formed a cluster. No client has reached them, because none has
 * been Ready. A member that may have started either keeps its PVC or is replaced under a new name.
 */
function correctInitialMembers(state: ClusterState): Decision | undefined {
  const { record, spec, voters } = state;
  if (!record.founding || voters.some((voter) => mayHoldData(state, voter))) return undefined;
  const { started } = record.founding;
  const left = voters.filter(({ pod, claim }) => claim || pod);
  const cannotFinish = bootstrapCannotFinish(state);

  const resized = !started && voters.length !== spec.size;
  // After a lost status it is only assumed that one has started, and PVCs without volumes show that none has.
  const mayHaveRun = started && !voters.every(({ claim }) => claim?.status?.phase === "Pending");
  const unfit = mayHaveRun ? [] : voters.filter((voter) => resized || hasUnfitClaim(state, voter));
  const outdated = voters.flatMap((voter) =>
    voter.pod &&
    !voter.pod.object.metadata.deletionTimestamp &&
    (voter.needs || hasEndedPod(voter) || cannotFinish || unfit.includes(voter))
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
      message: "discard the initial members, which cannot form a cluster",
    };
  }
  if (left.length === 0 && (started || resized)) return nameInitialMembers(state);
  if (!cannotFinish || left.some(({ pod }) => pod)) return undefined;
  return blocked(
    "FoundersLost",
    `too few initial members are left to form a cluster; delete the PVCs ${namesOf(left)} to start again`,
  );
}

/** Only a person can tell damaged data from a setting that no member can run with. */
function adviceOnCrashes({ voters, namespace }: ClusterState): Wait | undefined {
  const crashing = voters.filter(({ pod }) => pod?.crashesAtStart && pod.trouble?.reason === "EtcdCrashed");
  const [first] = crashing;
  if (!first || voters.length - crashing.length >= majorityOf(voters.length)) return undefined;
  const command = `kubectl delete -n ${namespace} ${first.claim ? "pvc,pod" : "pod"} ${first.name}`;
  const cure = `correct the spec or, if that is not the cause, run: ${command}. The cluster has not formed yet`;
  return blocked("EtcdCrashed", `${first.pod?.trouble?.message}; ${cure}`, 1000);
}

/** Starts the initial members together once their DNS names exist, so that no lookup is cached as a miss. */
function startInitialMembers(state: ClusterState): Decision | undefined {
  const { record, voters } = state;
  if (!record.founding) return undefined;
  const published = voters.flatMap(({ pod }) => (pod?.published ? pod : []));
  const gated = published.filter((pod) => pod.gated);
  const stragglers = voters.filter(({ pod }) => !pod?.published);
  const waitedEnough =
    stragglers.every(({ pod }) => pod?.trouble) || published.some(({ age }) => age > stragglerTimeout);
  if (published.length < majorityOf(voters.length) || !waitedEnough) {
    return wait(reason, "waiting for the initial members' Pods to get addresses", 2000);
  }
  if (gated.length === 0) return wait(reason, "waiting for the initial members to elect a leader", soon);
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
    message: `add the initial members ${namesOf(gated)}`,
    events: ["New Member Added"],
  };
}

export const founding: Procedure = {
  name: "Founding",
  title: "the cluster's creation",
  effect: "startMembers",
  progress: ({ record }) => record.founding && { phase: record.founding.started ? "Electing" : "Scheduling" },
  rules: { addMembers: [startEmpty] },
  steps: () => ({ startMembers: [correctInitialMembers, adviceOnCrashes, startInitialMembers] }),
};
