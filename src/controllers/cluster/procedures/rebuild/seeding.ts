/** The Seeding phase of a rebuild: builds the seeds while the old members keep running. */
import type { Explanation, Reason } from "../../../../api/reasons.ts";
import { canAbandon, type Rebuild } from "../../../../api/rebuild.ts";
import { staleAfter } from "../../../../api/restore.ts";
import { isDenial } from "../../../../etcd/errors.ts";
import { ports } from "../../../../resources/cluster/addresses.ts";
import {
  catchUpStep,
  causeInOutput,
  hasEnded,
  hasFinished,
  isAt,
  isBlockedByOtherPods,
  isRestored,
  isRunning,
  stateOfStep,
  troubleOf,
} from "../../../../resources/cluster/pod-status.ts";
import type { Pod } from "../../../../runtime/kube/objects.ts";
import { claims, secrets } from "../../../../runtime/kube/resources.ts";
import { memberSubject } from "../../manifests/requests.ts";
import { seedClaim, seedKey, seedPod } from "../../manifests/seed.ts";
import type { Seed } from "../../model/observation.ts";
import type { ClusterState } from "../../model/state.ts";
import { blocked, type Decision, namesOf, soon, type Step, type Subject, wait } from "../../model/steps.ts";
import { reconcileWalClaims } from "../../rules/objects/claims.ts";
import { abandon, reasonOf } from "./phase.ts";
import { deleteDiscardedSeeds, giveUpSeeds } from "./seed-count.ts";
import { describeSeeds, reseedForVersion, seedTarget } from "./seeds.ts";
import { startTransfer } from "./send-snapshot.ts";
import { needsRoot, verifySeeds } from "./verify-seeds.ts";

/** The state to build a seed's manifests from. It omits the old cluster ID and lineage. */
const withoutIdentity = (state: ClusterState, rebuild: Rebuild): ClusterState => ({
  ...state,
  record: { ...state.record, clusterID: undefined, lineage: undefined, founding: undefined },
  target: seedTarget(state, rebuild),
});

/** Changes to the spec wait during a rebuild, so a seed that makes no progress is abandoned after this long. */
const stallTimeout = 600_000;
/** Once one of several seeds has started, this long without progress means that the others would only hold it up. */
const stragglerTimeout = 20_000;
const mostFaults = 6;
const refusals: readonly Reason[] = ["Refused", "QuotaExceeded", "NameTaken", "EtcdRefused"];
const fatalTroubles: readonly Reason[] = ["EtcdCrashed", "OutOfMemory", "VolumeNotWritable", "VolumeFull"];

function faultOfPod(pod: Pod, now: number): string | undefined {
  for (const { name, state, lastState, restartCount } of pod.status?.initContainerStatuses ?? []) {
    const end = state?.terminated ?? lastState?.terminated;
    if (!end || end.exitCode === 0 || (["receive", catchUpStep].includes(name) && restartCount < 2)) continue;
    const cause =
      end.reason === "OOMKilled" ? "out of memory; raise spec.pod.resources" : causeInOutput(end.message ?? "");
    return `the seed's ${name} step failed: ${cause}`;
  }
  const trouble = troubleOf(pod, now);
  if (trouble && fatalTroubles.includes(trouble.reason)) return trouble.message;
  return hasEnded(pod) ? `the seed's Pod ended: ${pod.status?.message ?? pod.status?.phase}` : undefined;
}

/** One seed needs less room. It can also be sent its snapshot again, whereas several must all get the same stream. */
function obstacleToSeveral({ seeds, transfer }: ClusterState): string | undefined {
  const crowdedOut = seeds.filter(({ pod }) => pod && isBlockedByOtherPods(pod));
  return crowdedOut.length > 0 ? `no node has room for ${namesOf(crowdedOut)}` : transfer?.problem;
}

function failureOf(state: ClusterState, rebuild: Rebuild): Decision | undefined {
  const { seeds, transfer, now } = state;
  if (rebuild.cause === "LostQuorum" && state.quorum) return abandon(rebuild, "quorum returned by itself");
  if (rebuild.cause === "Restore" && state.record.v2Keys && !rebuild.confirmed && canAbandon(rebuild)) {
    return abandon(
      rebuild,
      "the cluster has keys in etcd's v2 store, which would be lost; apply the restore again, and confirm it",
    );
  }
  if (transfer?.problem && (transfer.permanent || transfer.faults >= mostFaults)) {
    return abandon(rebuild, transfer.problem, { badSnapshot: transfer.badSnapshot, soundUpTo: transfer.soundUpTo });
  }
  const [fault] = seeds.flatMap(({ pod }) => (pod && !pod.metadata.deletionTimestamp && faultOfPod(pod, now)) || []);
  const problem = fault ?? (seeds.length > 1 ? obstacleToSeveral(state) : undefined);
  if (problem) return giveUpSeeds(state, rebuild, problem);
  return seeds.some(({ error }) => isDenial(error)) ? abandon(rebuild, needsRoot) : undefined;
}

function missingParts(state: ClusterState, rebuild: Rebuild, image: string): Subject[] {
  const [first] = state.seeds;
  if (first && !first.key) return [{ resource: secrets, object: seedKey(state, first.name) }];
  const anew = withoutIdentity(state, rebuild);
  const lacking = state.seeds.filter(({ pod }) => !pod);
  const unclaimed = lacking.filter(({ claim }) => !claim && state.spec.pod?.persistentVolumeClaimSpec);
  return unclaimed.length > 0
    ? unclaimed.map(({ name }) => ({ resource: claims, object: seedClaim(anew, name) }))
    : lacking.map((seed) => memberSubject(state, seedPod(anew, rebuild, seed, image)));
}

function nextForSeeds(state: ClusterState, rebuild: Rebuild, image: string): Decision {
  const { seeds, accessProblem, now } = state;
  const reason = reasonOf(rebuild);
  const [walClaim] = reconcileWalClaims(state, seeds);
  if (walClaim) return { ...walClaim, reason };
  const leftOut = state.refusals.find((refusal) => state.lacksProtection && refusal.reason === "ProtectionLeftOut");
  const trouble = leftOut ?? accessProblem ?? seeds.flatMap(({ pod }) => (pod && troubleOf(pod, now)) ?? [])[0];
  if (trouble) return blocked(trouble.reason, trouble.message, 1000);

  const subjects = missingParts(state, rebuild, image);
  if (subjects[0]) {
    const message = `create the ${subjects[0].resource.kind} for ${describeSeeds(seeds)}`;
    return { kind: "create", subjects, reason, message };
  }
  const next = verifySeeds(state, rebuild) ?? startTransfer(state, rebuild, image);
  // Changes to the Pods cause watch events, and an answer from etcd causes none.
  const mayAnswer = seeds.every(({ pod }) => pod && isRestored(pod));
  return next ?? wait(reason, `waiting for ${describeSeeds(seeds)}`, mayAnswer ? soon / 2 : 1000);
}

/** Progress is judged by the Pods' own timestamps, so that the result is the same after an operator restart. */
function timeWithoutProgress({ now, seeds, transfer }: ClusterState, rebuild: Rebuild): number {
  if (transfer?.state === "running" || transfer?.problem || seeds.some(({ pod }) => isAt(pod, "restore"))) return 0;
  const ofPods = seeds.flatMap(({ pod }) => [
    pod?.metadata.creationTimestamp,
    stateOfStep(pod, "receive")?.running?.startedAt,
    ...(pod?.status?.initContainerStatuses?.map(({ state }) => state?.terminated?.finishedAt) ?? []),
  ]);
  const times = [rebuild.seed?.since ?? rebuild.requestedAt, rebuild.sendingAt, ...ofPods].flatMap((time) =>
    time ? Date.parse(time) : [],
  );
  return now - Math.max(...times, transfer?.state === "done" ? (transfer.endedAt ?? 0) : 0);
}

/** Says which of several seeds the others wait for. Those that have all started may be kept apart by a NetworkPolicy. */
function stragglersAmong({ seeds }: ClusterState): string | undefined {
  const hasStarted = ({ pod }: Seed) => isAt(pod, "receive") || hasFinished(pod, "receive");
  if (seeds.length === 1 || !seeds.some(hasStarted) || seeds.every(({ pod }) => isAt(pod, "receive"))) return undefined;
  if (seeds.every(({ answer }) => answer?.quorate)) return undefined;
  const late = seeds.filter(({ pod }) => !pod || !isRunning(pod));
  const unstarted = late.filter((seed) => !hasStarted(seed));
  return late.length > 0
    ? `${namesOf(unstarted.length > 0 ? unstarted : late)} did not start in time`
    : `the seeds did not form a cluster; check that they may reach each other on port ${ports.peer}`;
}

export function buildSeeds(state: ClusterState, rebuild: Rebuild): Decision {
  const { operatorImage, seeds } = state;
  if (!operatorImage)
    return abandon(rebuild, "the operator does not know its own image; start it with --operator-image");
  const next =
    failureOf(state, rebuild) ??
    deleteDiscardedSeeds(state, rebuild) ??
    reseedForVersion(state, rebuild) ??
    nextForSeeds(state, rebuild, operatorImage);
  const idleFor = timeWithoutProgress(state, rebuild);
  const stalled = (why: string) => idleFor > stallTimeout && `the seed made no progress for 10 minutes: ${why}`;
  if (next.kind === "wait") {
    const problem = (idleFor > stragglerTimeout && stragglersAmong(state)) || stalled(next.message);
    return problem ? giveUpSeeds(state, rebuild, problem) : next;
  }
  function ifRefused({ reason, message }: Explanation) {
    const problem = refusals.includes(reason) && (seeds.length > 1 ? message : stalled(message));
    return problem ? giveUpSeeds(state, rebuild, problem).change : undefined;
  }
  return { ...next, ifRefused: (why) => next.ifRefused?.(why) ?? ifRefused(why) };
}

/** A restore that was idle for long, because the cluster was paused or no operator ran, may no longer be wanted. */
export function abandonIfStale(state: ClusterState, rebuild: Rebuild): Step | undefined {
  const { transfer, now } = state;
  const lastRetry = transfer?.problem ? now - (transfer.endedAt ?? now) : 0;
  const idleFor = (rebuild.seed ?? rebuild.requestedAt) ? Math.max(timeWithoutProgress(state, rebuild), lastRetry) : 0;
  if (rebuild.cause !== "Restore" || !canAbandon(rebuild) || idleFor <= staleAfter) return undefined;
  return abandon(
    rebuild,
    "it made no progress for over 15 minutes, and may no longer be wanted; apply it again if it is",
  );
}
