/** Stops the old members, confirms it, and only then opens the verified seed: two histories never serve at once. */
import { timestamp } from "../../../../api/kind.ts";
import type { Rebuild } from "../../../../api/rebuild.ts";
import { claims, pods, secrets } from "../../../../framework/index.ts";
import type { Pod } from "../../../../runtime/kube/objects.ts";
import { identityMarks } from "../../manifests/metadata.ts";
import { markOf, marks, memberLabels, seedLabel } from "../../model/annotations.ts";
import { crashesAtStart, hasEnded, isRunning, kubeletReportsStopped, lastCrash } from "../../model/pod-status.ts";
import type { Member, Observation } from "../../model/state.ts";
import { type Decision, namesOf, soon, type Step, stuck, type Subject, wait } from "../../model/steps.ts";
import { mergeEdit, podSubject, setServing } from "../common/edits.ts";
import { clearEndedPods, createPods } from "../members/create-pods.ts";
import { openGates } from "../members/start-pods.ts";
import { retire } from "../members/stop-voter.ts";
import { abandon, advance, finish, reasonOf } from "./phase.ts";
import {
  callWitnesses,
  howToVouch,
  isOverdue,
  isPastGracePeriod,
  isProofOverdue,
  isProvenStopped,
  isVouchedFor,
} from "./stop-proof.ts";

const keepRetiredFor = 24 * 3_600_000;

/** A seed without a claim is gone with its Pod, and then its source is all there is to start from. */
function reseed({ seed: { pod, claim } = {} }: Observation, rebuild: Rebuild): Step | undefined {
  if (claim || (pod && !hasEnded(pod))) return undefined;
  return advance(
    rebuild,
    { phase: "Requested", committed: true, seed: undefined },
    "the seed was lost, so build another",
  );
}

/**
 * A Pod on a silent node never reports that it has stopped. If its member was removed, or belongs to a history that
 * was replaced before this seed was named, it can never be part of a quorum again.
 */
function isFenced({ record, now }: Observation, { seed }: Rebuild, pod: Pod): boolean {
  if (!record.rosterConfirmed || !isPastGracePeriod(pod, now)) return false;
  return markOf(pod, "clusterID") === record.clusterID || isPastGracePeriod(pod, Date.parse(seed?.since ?? ""));
}

function stopOldMembers(observation: Observation, rebuild: Rebuild): Decision | undefined {
  const { members, unlisted } = observation;
  const reason = reasonOf(rebuild);
  const old = [...members.flatMap(({ pod }) => pod ?? []), ...unlisted.pods];
  const running = old.filter(({ object }) => !object.metadata.deletionTimestamp);
  if (running.length > 0) {
    const { pod, claim } = observation.seed ?? {};
    if (pod && crashesAtStart(pod)) return abandon(rebuild, lastCrash(pod)?.why.message ?? "the seed keeps crashing");
    const seedHolds = claim ?? (pod && isRunning(pod) && !pod.metadata.deletionTimestamp);
    if (!seedHolds) return wait(reason, "waiting for the seed to run again", 1000);
    const message = `stop the old members ${namesOf(running)}`;
    // etcd would wait for its clients to hang up, and nothing that it could still write will be kept.
    return { kind: "delete", subjects: running.map(podSubject), gracePeriodSeconds: 1, reason, message };
  }
  if (isVouchedFor(observation)) return undefined;
  const unproven = members.filter((member) => member.node && !isProvenStopped(observation, member));
  const strays = unlisted.pods.map(({ object }) => object).filter((pod) => !isFenced(observation, rebuild, pod));
  const others = [...strays, ...(observation.predecessorPods ?? [])].filter(
    (pod) => pod.spec?.nodeName && !kubeletReportsStopped(pod),
  );
  const awaited = [...unproven, ...others.map(({ metadata }) => metadata)];
  if (awaited.length === 0) return undefined;

  const waitIsReal =
    others.some(
      ({ metadata }) => !metadata.deletionTimestamp || isOverdue(metadata.deletionTimestamp, observation.now),
    ) || unproven.some((member) => isProofOverdue(observation, member));
  const override = waitIsReal ? `; if a node is gone for good, run: ${howToVouch(observation)}` : "";
  const message = `waiting for ${namesOf(awaited)} to stop${override}`;
  return callWitnesses(observation, unproven, reason) ?? wait(reason, message, 500);
}

function retireClaims({ members, record, allClaims, now }: Observation, rebuild: Rebuild): Step | undefined {
  const replaced = allClaims.filter(
    (claim) =>
      !markOf(claim, "retired") &&
      (members.some(({ name }) => name === claim.metadata.name) ||
        (record.clusterID !== undefined && markOf(claim, "clusterID") === record.clusterID)),
  );
  if (replaced.length === 0) return undefined;
  const annotations = { [marks.retired]: timestamp(now) };
  const edits = replaced.map((claim) => mergeEdit(claims, claim, { metadata: { annotations } }));
  return { kind: "patch", edits, reason: reasonOf(rebuild), message: "keep the replaced claims for 24 hours" };
}

function adoptSeed(observation: Observation, rebuild: Rebuild): Step {
  const { name = "", id, clusterID, version } = rebuild.seed ?? {};
  const step = advance(rebuild, { phase: "Opening" }, `make ${name} the cluster's only member`);
  const roster = [{ name, role: "voter" as const, id, version, claimed: observation.seed?.claim ? true : undefined }];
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

export const stop = (observation: Observation, rebuild: Rebuild): Decision =>
  reseed(observation, rebuild) ??
  stopOldMembers(observation, rebuild) ??
  retireClaims(observation, rebuild) ??
  adoptSeed(observation, rebuild);

const partsOf = ({ seed: { pod, claim, key } = {} }: Observation): Subject[] =>
  [
    { resource: claims, object: claim },
    { resource: pods, object: pod },
    { resource: secrets, object: key },
  ].flatMap(({ resource, object }) => (object && !object.metadata.deletionTimestamp ? { resource, object } : []));

const seedServesWithin = 120_000;

/** With no other member to compare it with, only a person can tell whether the seed will ever run again. */
function adviceOnSeed(
  { namespace, stored, now }: Observation,
  { snapshot, source }: Rebuild,
  seed: Member,
): Decision | undefined {
  const { name, pod, claim, healthy } = seed;
  // Without claims, the survivors' data went with their Pods, and the seed has the only copy.
  if (healthy || (!snapshot && !claim)) return undefined;
  const cure = `run: kubectl delete -n ${namespace} ${claim ? "pvc,pod" : "pod"} ${name}. Another seed is then built from ${source}`;
  if (pod?.crashesAtStart && pod.trouble?.reason === "EtcdCrashed") {
    return stuck("EtcdCrashed", `${pod.trouble.message}; if its data is damaged, ${cure}`, 1000);
  }
  const opened = stored.conditions?.find(({ type }) => type === "Recovering")?.lastUpdateTime;
  if (pod?.trouble || !(now - Date.parse(opened ?? "") > seedServesWithin)) return undefined;
  return stuck(
    "NodeUnreachable",
    `${name} does not answer; if its node ${seed.node} is gone for good, delete that Node and ${cure}`,
    1000,
  );
}

export function open(observation: Observation, rebuild: Rebuild): Decision {
  const { voters, name, now } = observation;
  const [seed] = voters;
  const reason = reasonOf(rebuild);
  const lost = reseed(observation, rebuild);
  if (lost || !seed) return lost ?? finish(observation, rebuild);

  const hidden = partsOf(observation).filter(
    ({ resource, object }) => resource !== secrets && object.metadata.labels?.[seedLabel],
  );
  if (hidden.length > 0) {
    const metadata = {
      labels: { ...memberLabels(name, seed.name), [seedLabel]: null },
      annotations: identityMarks(observation, seed),
    };
    const edits = hidden.map(({ resource, object }) => mergeEdit(resource, object, { metadata }));
    return { kind: "patch", edits, reason, message: `give ${seed.name} the cluster's labels` };
  }
  const key = partsOf(observation).filter(({ resource }) => resource === secrets);
  if (key.length > 0) return { kind: "delete", subjects: key, reason, message: "delete the seed's key" };
  if (seed.healthy && seed.pod && !seed.pod.serving) {
    return { kind: "patch", edits: [setServing(seed.pod, true, now)], reason, message: `send clients to ${seed.name}` };
  }
  if (seed.healthy && seed.pod?.inService) return finish(observation, rebuild);
  // A seed that lost its Pod returns as any member does, and a corrected spec must reach it.
  const repair = seed.healthy
    ? undefined
    : (clearEndedPods(observation) ?? createPods(observation) ?? openGates(observation) ?? retire(observation));
  return repair ?? adviceOnSeed(observation, rebuild, seed) ?? wait(reason, `waiting for ${seed.name} to serve`, soon);
}

export function clearAway(observation: Observation, rebuild: Rebuild): Decision {
  // The old members start again on their claims, if the cluster has not yet moved on to the new history.
  const retired = observation.allClaims.filter(
    (claim) => markOf(claim, "retired") && observation.members.some(({ name }) => name === claim.metadata.name),
  );
  if (retired.length > 0) {
    const edits = retired.map((claim) =>
      mergeEdit(claims, claim, { metadata: { annotations: { [marks.retired]: null } } }),
    );
    return { kind: "patch", edits, reason: reasonOf(rebuild), message: "give the old members their claims back" };
  }
  const subjects = partsOf(observation);
  if (subjects.length === 0) return finish(observation, rebuild);
  return { kind: "delete", subjects, gracePeriodSeconds: 1, reason: reasonOf(rebuild), message: "delete the seed" };
}

/** Only while the cluster that replaced their data has quorum. */
export function expireRetiredClaims({ quorum, allClaims, now }: Observation): Step | undefined {
  const expired = allClaims.filter(
    (claim) => !claim.metadata.deletionTimestamp && now - Date.parse(markOf(claim, "retired") ?? "") > keepRetiredFor,
  );
  if (!quorum || expired.length === 0) return undefined;
  const message = `delete the replaced claims ${namesOf(expired.map(({ metadata }) => metadata))}`;
  return {
    kind: "delete",
    subjects: expired.map((object) => ({ resource: claims, object })),
    reason: "Tidying",
    message,
  };
}
