/**
 * The Stopping and Abandoning phases of a rebuild. The verified seeds get clients only after the old members
 * are confirmed to have stopped, so that old and new data never serve at the same time.
 */
import { timestamp } from "../../../../api/kind.ts";
import type { Rebuild } from "../../../../api/rebuild.ts";
import { claims } from "../../../../framework/index.ts";
import { annotationKeys, annotationOf, memberLabels } from "../../../../resources/cluster/annotations.ts";
import {
  crashesAtStart,
  isRunning,
  kubeletReportsStopped,
  lastCrash,
} from "../../../../resources/cluster/pod-status.ts";
import { setupAnnotation, setupOf } from "../../../../resources/cluster/tls/member-setup.ts";
import type { Pod } from "../../../../runtime/kube/objects.ts";
import { identityAnnotations } from "../../manifests/metadata.ts";
import type { Seed } from "../../model/observation.ts";
import type { ClusterState } from "../../model/state.ts";
import { type Decision, namesOf, type Step, wait } from "../../model/steps.ts";
import { mergeEdit, podSubject } from "../../rules/common/patches.ts";
import { majorityOf } from "../../rules/common/quorum.ts";
import { withdrawAll } from "../../rules/members/withdraw.ts";
import { keepLastCopy } from "./last-copy.ts";
import { abandon, advance, finish, reasonOf } from "./phase.ts";
import { giveUpSeeds } from "./seed-count.ts";
import { describeSeeds, hasData, partsOf, reseed } from "./seeds.ts";
import {
  confirmRecoveryCommand,
  createWitnessPods,
  isOverdue,
  isPastGracePeriod,
  isProofOverdue,
  isProvenStopped,
  isRecoveryConfirmed,
} from "./stop-proof.ts";
import { copyRebuildToSeeds } from "./stray-seeds.ts";

const keepRetiredFor = 24 * 3_600_000;

/**
 * A Pod on an unreachable node never reports that it has stopped. It need not be waited for if its member was removed,
 * or if its data was replaced before this seed was named, because it can never be part of a quorum again.
 */
function cannotRejoin({ record, now }: ClusterState, { seed }: Rebuild, pod: Pod): boolean {
  if (!record.rosterConfirmed || !isPastGracePeriod(pod, now)) return false;
  return annotationOf(pod, "clusterID") === record.clusterID || isPastGracePeriod(pod, Date.parse(seed?.since ?? ""));
}

/** The seeds may have come to harm since they were verified. */
function obstacleToStopping(state: ClusterState, rebuild: Rebuild): Decision | undefined {
  const { seeds } = state;
  const sound = seeds.filter((seed) => hasData(seed) && !(seed.pod && crashesAtStart(seed.pod)));
  // A stored snapshot can be read again. A survivor may have been stopped already, so its copies are never given up.
  if (seeds.length > 1 && rebuild.snapshot && sound.length < majorityOf(seeds.length)) {
    return giveUpSeeds(state, rebuild, "too few of the verified seeds are left");
  }
  if (sound.length === 0) {
    const [crash] = seeds.flatMap(({ pod }) => (pod && lastCrash(pod)) ?? []);
    return abandon(rebuild, crash?.why.message ?? "the seed keeps crashing");
  }
  const isSafe = ({ claim, pod, answer }: Seed) =>
    claim ?? (pod && (isRunning(pod) || answer) && !pod.metadata.deletionTimestamp);
  return sound.some(isSafe) ? undefined : wait(reasonOf(rebuild), "waiting for the seed to run again", 1000);
}

function stopOldMembers(state: ClusterState, rebuild: Rebuild): Decision | undefined {
  const { members, unlisted } = state;
  const reason = reasonOf(rebuild);
  const old = [...members.flatMap(({ pod }) => pod ?? []), ...unlisted.pods];
  const running = old.filter(({ object }) => !object.metadata.deletionTimestamp);
  if (running.length > 0) {
    const preparation = obstacleToStopping(state, rebuild) ?? withdrawAll(state, running, reason);
    if (preparation) return preparation;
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

/** The record of the cluster that the verified seeds form. */
function recordOfSeeds({ seeds }: ClusterState, rebuild: Rebuild) {
  const { clusterID, version, others = [] } = rebuild.seed ?? {};
  const verified = (name: string) => [rebuild.seed, ...others].find((seed) => seed?.name === name);
  const roster = seeds.map(({ name, pod }) => ({
    name,
    role: "voter" as const,
    id: verified(name)?.id,
    version,
    node: pod?.spec?.nodeName ?? verified(name)?.node,
    claimed: seeds.some((seed) => seed.claim) ? true : undefined,
  }));
  const lineage = rebuild.lineage ?? clusterID;
  return { clusterID, lineage, roster, rosterConfirmed: true, founding: undefined, v2Keys: undefined };
}

/**
 * Makes the seeds' PVCs ones that the cluster can resume from, before the old PVCs are retired. The EtcdCluster may be
 * deleted at any moment, and `retainClaims` must then have kept one set or the other.
 */
function handOverClaims(state: ClusterState, rebuild: Rebuild): Step | undefined {
  const record = { ...state.record, ...recordOfSeeds(state, rebuild) };
  const edits = state.seeds.flatMap(({ name, pod, claim }) => {
    if (!claim || annotationOf(claim, "clusterID") === record.clusterID) return [];
    const setup = setupOf(pod);
    const metadata = {
      labels: memberLabels(state.name, name),
      annotations: {
        ...identityAnnotations({ ...state, record }, record.roster.find((entry) => entry.name === name) ?? {}),
        ...(setup && setupAnnotation(setup)),
      },
      ...(state.spec.retainClaims && {
        ownerReferences: claim.metadata.ownerReferences?.filter(({ controller }) => !controller),
      }),
    };
    return mergeEdit(claims, claim, { metadata });
  });
  const message = `make the PVCs of ${describeSeeds(state.seeds)} the cluster's`;
  return edits.length > 0 ? { kind: "patch", edits, reason: reasonOf(rebuild), message } : undefined;
}

function adoptSeeds(state: ClusterState, rebuild: Rebuild): Step {
  const { seeds } = state;
  const message = `make ${namesOf(seeds)} the cluster's only ${seeds.length > 1 ? "members" : "member"}`;
  const step = advance(rebuild, { phase: "Opening" }, message);
  return { ...step, change: { ...step.change, ...recordOfSeeds(state, rebuild) } };
}

export const stop = (state: ClusterState, rebuild: Rebuild): Decision =>
  reseed(state, rebuild) ??
  copyRebuildToSeeds(state, rebuild) ??
  stopOldMembers(state, rebuild) ??
  handOverClaims(state, rebuild) ??
  retireClaims(state, rebuild) ??
  adoptSeeds(state, rebuild);

export function deleteSeeds(state: ClusterState, rebuild: Rebuild): Decision {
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
  const seeds = [...state.seeds, ...state.discardedSeeds];
  const subjects = partsOf(seeds);
  if (subjects.length === 0) return finish(state, rebuild);
  const why = { reason: reasonOf(rebuild), message: "delete the seed" };
  return keepLastCopy(state, rebuild, seeds) ?? { kind: "delete", subjects, gracePeriodSeconds: 1, ...why };
}

/** Deletes retired PVCs after 24 hours, but only while the cluster that replaced their data has quorum. */
export function expireRetiredClaims({ quorum, allClaims, now }: ClusterState): Step | undefined {
  const expired = allClaims.filter(
    (claim) =>
      !claim.metadata.deletionTimestamp &&
      !annotationOf(claim, "diverged") &&
      now - Date.parse(annotationOf(claim, "retired") ?? "") > keepRetiredFor,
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
