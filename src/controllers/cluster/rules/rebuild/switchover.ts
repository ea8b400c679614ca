/**
 * The Stopping, Opening and Abandoning phases of a rebuild. The verified seed gets clients only after the old members
 * are confirmed to have stopped, so that old and new data never serve at the same time.
 */
import { timestamp } from "../../../../api/kind.ts";
import type { Rebuild } from "../../../../api/rebuild.ts";
import { claims, pods, secrets } from "../../../../framework/index.ts";
import type { Pod } from "../../../../runtime/kube/objects.ts";
import { identityAnnotations } from "../../manifests/metadata.ts";
import { annotationOf, annotationKeys, memberLabels, seedLabel } from "../../model/annotations.ts";
import { crashesAtStart, hasEnded, isRunning, kubeletReportsStopped, lastCrash } from "../../model/pod-status.ts";
import type { Member, ClusterState } from "../../model/state.ts";
import { storedCondition } from "../../model/stored-condition.ts";
import { type Decision, namesOf, soon, type Step, blocked, type Subject, wait } from "../../model/steps.ts";
import { mergeEdit, podSubject, setServing } from "../common/edits.ts";
import { clearEndedPods, createPods } from "../members/create-pods.ts";
import { openGates } from "../members/start-pods.ts";
import { stopNextVoter } from "../members/stop-voter.ts";
import { abandon, advance, finish, reasonOf } from "./phase.ts";
import {
  createWitnessPods,
  confirmRecoveryCommand,
  isOverdue,
  isPastGracePeriod,
  isProofOverdue,
  isProvenStopped,
  isRecoveryConfirmed,
} from "./stop-proof.ts";

const keepRetiredFor = 24 * 3_600_000;

/** A seed without a PVC is lost with its Pod, and the rebuild must then start again from its source. */
function reseed({ seed: { pod, claim } = {} }: ClusterState, rebuild: Rebuild): Step | undefined {
  if (claim || (pod && !hasEnded(pod))) return undefined;
  return advance(
    rebuild,
    { phase: "Requested", committed: true, seed: undefined },
    "the seed was lost, so build another",
  );
}

/**
 * A Pod on an unreachable node never reports that it has stopped. It need not be waited for if its member was removed,
 * or if its data was replaced before this seed was named, because it can never be part of a quorum again.
 */
function cannotRejoin({ record, now }: ClusterState, { seed }: Rebuild, pod: Pod): boolean {
  if (!record.rosterConfirmed || !isPastGracePeriod(pod, now)) return false;
  return annotationOf(pod, "clusterID") === record.clusterID || isPastGracePeriod(pod, Date.parse(seed?.since ?? ""));
}

function stopOldMembers(state: ClusterState, rebuild: Rebuild): Decision | undefined {
  const { members, unlisted } = state;
  const reason = reasonOf(rebuild);
  const old = [...members.flatMap(({ pod }) => pod ?? []), ...unlisted.pods];
  const running = old.filter(({ object }) => !object.metadata.deletionTimestamp);
  if (running.length > 0) {
    const { pod, claim } = state.seed ?? {};
    if (pod && crashesAtStart(pod)) return abandon(rebuild, lastCrash(pod)?.why.message ?? "the seed keeps crashing");
    const seedHasData = claim ?? (pod && isRunning(pod) && !pod.metadata.deletionTimestamp);
    if (!seedHasData) return wait(reason, "waiting for the seed to run again", 1000);
    const message = `stop the old members ${namesOf(running)}`;
    // The grace period is short, because etcd would wait for its clients to disconnect and its writes are discarded
    // anyway.
    return { kind: "delete", subjects: running.map(podSubject), gracePeriodSeconds: 1, reason, message };
  }
  if (isRecoveryConfirmed(state)) return undefined;
  const unproven = members.filter((member) => member.node && !isProvenStopped(state, member));
  const strays = unlisted.pods.map(({ object }) => object).filter((pod) => !cannotRejoin(state, rebuild, pod));
  const others = [...strays, ...state.predecessorPods].filter(
    (pod) => pod.spec?.nodeName && !kubeletReportsStopped(pod) && !state.shutDownNodes?.includes(pod.spec.nodeName),
  );
  const awaited = [...unproven, ...others.map(({ metadata }) => metadata)];
  if (awaited.length === 0) return undefined;

  const isWaitOverdue =
    others.some(({ metadata }) => !metadata.deletionTimestamp || isOverdue(metadata.deletionTimestamp, state.now)) ||
    unproven.some((member) => isProofOverdue(state, member));
  const override = isWaitOverdue ? `; if a node is gone for good, run: ${confirmRecoveryCommand(state)}` : "";
  const message = `waiting for ${namesOf(awaited)} to stop${override}`;
  return createWitnessPods(state, unproven, reason) ?? wait(reason, message, 500);
}

function retireClaims({ members, record, allClaims, now }: ClusterState, rebuild: Rebuild): Step | undefined {
  const replaced = allClaims.filter(
    (claim) =>
      !annotationOf(claim, "retired") &&
      (members.some(({ name }) => name === claim.metadata.name) ||
        (record.clusterID !== undefined && annotationOf(claim, "clusterID") === record.clusterID)),
  );
  if (replaced.length === 0) return undefined;
  const annotations = { [annotationKeys.retired]: timestamp(now) };
  const edits = replaced.map((claim) => mergeEdit(claims, claim, { metadata: { annotations } }));
  return { kind: "patch", edits, reason: reasonOf(rebuild), message: "keep the replaced PVCs for 24 hours" };
}

function adoptSeed(state: ClusterState, rebuild: Rebuild): Step {
  const { name = "", id, clusterID, version } = rebuild.seed ?? {};
  const step = advance(rebuild, { phase: "Opening" }, `make ${name} the cluster's only member`);
  const roster = [{ name, role: "voter" as const, id, version, claimed: state.seed?.claim ? true : undefined }];
  const record = {
    clusterID,
    lineage: rebuild.lineage ?? clusterID,
    roster,
    rosterConfirmed: true,
    founding: undefined,
    v2Keys: undefined,
  };
  return { ...step, change: { ...step.change, ...record } };
}

export const stop = (state: ClusterState, rebuild: Rebuild): Decision =>
  reseed(state, rebuild) ?? stopOldMembers(state, rebuild) ?? retireClaims(state, rebuild) ?? adoptSeed(state, rebuild);

const partsOf = ({ seed: { pod, claim, key } = {} }: ClusterState): Subject[] =>
  [
    { resource: claims, object: claim },
    { resource: pods, object: pod },
    { resource: secrets, object: key },
  ].flatMap(({ resource, object }) => (object && !object.metadata.deletionTimestamp ? { resource, object } : []));

const seedServesWithin = 120_000;

/** There is no other member to compare the seed with, so only a person can tell whether it will ever run again. */
function adviceOnSeed(
  { namespace, stored, now }: ClusterState,
  { snapshot, source }: Rebuild,
  seed: Member,
): Decision | undefined {
  const { name, pod, claim, healthy } = seed;
  // Without PVCs, the survivors' data was deleted with their Pods, and the seed has the only copy.
  if (healthy || (!snapshot && !claim)) return undefined;
  const cure = `run: kubectl delete -n ${namespace} ${claim ? "pvc,pod" : "pod"} ${name}. Another seed is then built from ${source}`;
  if (pod?.crashesAtStart && pod.trouble?.reason === "EtcdCrashed") {
    return blocked("EtcdCrashed", `${pod.trouble.message}; if its data is damaged, ${cure}`, 1000);
  }
  const opened = storedCondition(stored, "Recovering")?.lastUpdateTime;
  if (pod?.trouble || !(now - Date.parse(opened ?? "") > seedServesWithin)) return undefined;
  return blocked(
    "NodeUnreachable",
    `${name} does not answer; if its node ${seed.node} is gone for good, delete that Node and ${cure}`,
    1000,
  );
}

export function open(state: ClusterState, rebuild: Rebuild): Decision {
  const { voters, name, now } = state;
  const [seed] = voters;
  const reason = reasonOf(rebuild);
  const lost = reseed(state, rebuild);
  if (lost || !seed) return lost ?? finish(state, rebuild);

  const hidden = partsOf(state).filter(
    ({ resource, object }) => resource !== secrets && object.metadata.labels?.[seedLabel],
  );
  if (hidden.length > 0) {
    const metadata = {
      labels: { ...memberLabels(name, seed.name), [seedLabel]: null },
      annotations: identityAnnotations(state, seed),
    };
    const edits = hidden.map(({ resource, object }) => mergeEdit(resource, object, { metadata }));
    return { kind: "patch", edits, reason, message: `give ${seed.name} the cluster's labels` };
  }
  const key = partsOf(state).filter(({ resource }) => resource === secrets);
  if (key.length > 0) return { kind: "delete", subjects: key, reason, message: "delete the seed's key" };
  if (seed.healthy && seed.pod && !seed.pod.serving) {
    return { kind: "patch", edits: [setServing(seed.pod, true, now)], reason, message: `send clients to ${seed.name}` };
  }
  if (seed.healthy && seed.pod?.inService) return finish(state, rebuild);
  // A seed that lost its Pod is restarted like any member, and a corrected spec must be applied to it.
  const repair = seed.healthy
    ? undefined
    : (clearEndedPods(state) ?? createPods(state) ?? openGates(state) ?? stopNextVoter(state));
  return repair ?? adviceOnSeed(state, rebuild, seed) ?? wait(reason, `waiting for ${seed.name} to serve`, soon);
}

export function deleteSeed(state: ClusterState, rebuild: Rebuild): Decision {
  // If the seed has not yet become the cluster's member, the old members start again on their PVCs.
  const retired = state.allClaims.filter(
    (claim) => annotationOf(claim, "retired") && state.members.some(({ name }) => name === claim.metadata.name),
  );
  if (retired.length > 0) {
    const edits = retired.map((claim) =>
      mergeEdit(claims, claim, { metadata: { annotations: { [annotationKeys.retired]: null } } }),
    );
    return { kind: "patch", edits, reason: reasonOf(rebuild), message: "give the old members their PVCs back" };
  }
  const subjects = partsOf(state);
  if (subjects.length === 0) return finish(state, rebuild);
  return { kind: "delete", subjects, gracePeriodSeconds: 1, reason: reasonOf(rebuild), message: "delete the seed" };
}

/** Deletes retired PVCs after 24 hours, but only while the cluster that replaced their data has quorum. */
export function expireRetiredClaims({ quorum, allClaims, now }: ClusterState): Step | undefined {
  const expired = allClaims.filter(
    (claim) =>
      !claim.metadata.deletionTimestamp && now - Date.parse(annotationOf(claim, "retired") ?? "") > keepRetiredFor,
  );
  if (!quorum || expired.length === 0) return undefined;
  const message = `delete the replaced PVCs ${namesOf(expired.map(({ metadata }) => metadata))}`;
  return {
    kind: "delete",
    subjects: expired.map((object) => ({ resource: claims, object })),
    reason: "Tidying",
    message,
  };
}
