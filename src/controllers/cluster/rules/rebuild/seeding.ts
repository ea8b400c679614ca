/**
 * The Requested and Seeding phases of a rebuild: builds the seed and verifies it while the old members keep running.
 */
import { timestamp } from "../../../../api/kind.ts";
import { bytesOf, quantityOf } from "../../../../api/quantity.ts";
import type { Reason } from "../../../../api/reasons.ts";
import { canAbandon, type Rebuild } from "../../../../api/rebuild.ts";
import { staleAfter } from "../../../../api/restore.ts";
import { isDenial } from "../../../../etcd/admin.ts";
import { claims, type Pod, pods, secrets } from "../../../../framework/index.ts";
import { seedClaim, seedKey, seedPod } from "../../manifests/seed.ts";
import { usesDefaultQuota } from "../../manifests/sizing.ts";
import { peerURL } from "../../model/addresses.ts";
import { annotationOf, restoredAnnotation } from "../../model/annotations.ts";
import type { SeedResponse } from "../../model/observation.ts";
import { hasEnded, isAt, causeInOutput, troubleOf } from "../../model/pod-status.ts";
import type { ClusterState, Target } from "../../model/state.ts";
import { storedCondition } from "../../model/stored-condition.ts";
import { type Decision, soon, type Step, blocked, type Subject, wait } from "../../model/steps.ts";
import { setupOf } from "../../model/tls-setup.ts";
import { fits } from "../common/database-size.ts";
import { mergeEdit } from "../common/edits.ts";
import { newNames } from "../common/names.ts";
import { targetOf } from "../common/target-version.ts";
import { unchangedSource } from "../import/copy.ts";
import { abandon, advance, reasonOf } from "./phase.ts";
import { startTransfer } from "./send-snapshot.ts";
import { ensureStoppable } from "./stoppable.ts";

/** A snapshot does not depend on the members that it replaces, so a restore may downgrade etcd. */
function seedTarget({ spec, target, images }: ClusterState, { snapshot }: Pick<Rebuild, "snapshot">): Target {
  return snapshot && (target.refusal ?? target.next) ? targetOf(spec, {}, [], images) : target;
}

/** The state to build the seed's manifests from. It omits the old cluster ID and lineage. */
const withoutIdentity = (state: ClusterState, rebuild: Rebuild): ClusterState => ({
  ...state,
  record: {
    adopted: state.record.adopted,
    compacts: state.record.compacts,
    defaultQuota: state.record.defaultQuota,
  },
  target: seedTarget(state, rebuild),
});

/** Changes to the spec wait during a rebuild, so a seed that makes no progress is abandoned after this long. */
const stallTimeout = 600_000;
const mostFaults = 6;
const refusals: readonly Reason[] = ["Refused", "QuotaExceeded", "NameTaken", "EtcdRefused"];
const fatalTroubles: readonly Reason[] = ["EtcdCrashed", "OutOfMemory", "VolumeNotWritable", "VolumeFull"];

const needsRoot =
  "the snapshot has authentication on, and does not accept the operator as root; name its root password in spec.auth.rootPasswordSecret or, with client certificates, give the operator's the common name root";

export function nameSeed(state: ClusterState, rebuild: Rebuild): Decision {
  const [name = ""] = newNames(state, 1);
  const seed = { name, since: timestamp(state.now) };
  return advance(rebuild, { phase: "Seeding", seed }, `build the seed ${name} from ${rebuild.source}`);
}

function failureOf(state: ClusterState, rebuild: Rebuild): Decision | undefined {
  const { seed, transfer } = state;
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
  const pod = seed?.pod;
  if (!pod || pod.metadata.deletionTimestamp) return undefined;
  for (const { name, state, lastState, restartCount } of pod.status?.initContainerStatuses ?? []) {
    const end = state?.terminated ?? lastState?.terminated;
    if (!end || end.exitCode === 0 || (name === "receive" && restartCount < 2)) continue;
    const cause =
      end.reason === "OOMKilled" ? "out of memory; raise spec.pod.resources" : causeInOutput(end.message ?? "");
    return abandon(rebuild, `the seed's ${name} step failed: ${cause}`);
  }
  const trouble = troubleOf(pod, state.now);
  if (trouble && fatalTroubles.includes(trouble.reason)) {
    return abandon(rebuild, trouble.message);
  }
  if (hasEnded(pod)) return abandon(rebuild, `the seed's Pod ended: ${pod.status?.message ?? pod.status?.phase}`);
  return isDenial(seed.error) ? abandon(rebuild, needsRoot) : undefined;
}

function missingPart(state: ClusterState, rebuild: Rebuild, name: string, image: string): Subject | undefined {
  const { key, claim, pod } = state.seed ?? {};
  if (pod && key) return undefined;
  if (!key) return { resource: secrets, object: seedKey(state, name) };
  if (!claim && state.spec.pod?.persistentVolumeClaimSpec) {
    return { resource: claims, object: seedClaim(withoutIdentity(state, rebuild), name) };
  }
  return { resource: pods, object: seedPod(withoutIdentity(state, rebuild), rebuild, { name, claim }, image) };
}

/** The default quota was chosen for an empty cluster, and must not make restored data read-only. */
function fitQuota(state: ClusterState, rebuild: Rebuild, pod: Pod, { dbSize }: SeedResponse): Step | undefined {
  const { defaultQuota } = state.record;
  if (!defaultQuota || !usesDefaultQuota(state.spec)) return undefined;
  const reason = reasonOf(rebuild);
  if (!fits(dbSize, defaultQuota)) {
    const raised = bytesOf(quantityOf(dbSize * 1.25));
    return {
      kind: "record",
      change: { defaultQuota: raised },
      reason,
      message: `raise the default quota to ${quantityOf(raised)}, so that the data fits`,
    };
  }
  if (Number(annotationOf(pod, "defaultQuota")) === defaultQuota) return undefined;
  const subjects = [{ resource: pods, object: pod }];
  return {
    kind: "delete",
    subjects,
    gracePeriodSeconds: 1,
    reason,
    message: "give the seed a Pod with the raised quota",
  };
}

function verify(state: ClusterState, rebuild: Rebuild, pod: Pod, answer: SeedResponse): Decision | undefined {
  if (pod.metadata.deletionTimestamp) return undefined;
  const resized = fitQuota(state, rebuild, pod, answer);
  if (resized) return resized;
  const { name } = pod.metadata;
  const { endpoint: at, alarms, members, id, clusterID, version, revision } = answer;
  const reason = reasonOf(rebuild);
  if (pod.metadata.annotations?.[restoredAnnotation] !== "true") {
    const edit = mergeEdit(pods, pod, { metadata: { annotations: { [restoredAnnotation]: "true" } } });
    return { kind: "patch", edits: [edit], reason, message: `keep ${name} from restoring again` };
  }
  const asRoot = { at, ifDenied: abandon(rebuild, needsRoot).change, reason };
  if (alarms.length > 0)
    return { kind: "disarm", alarms, ...asRoot, message: `clear the alarms that ${name} inherited` };
  if (members.length !== 1) return abandon(rebuild, `the seed lists ${members.length} members instead of itself alone`);
  if (rebuild.replay && revision < rebuild.replay.to.revision) {
    return abandon(rebuild, `the seed is at revision ${revision}, short of ${rebuild.replay.to.revision}`);
  }
  const url = peerURL({ ...state, spec: { ...state.spec, TLS: setupOf(pod)?.primary ?? state.spec.TLS } }, name);
  if (members[0]?.peerURL !== url) {
    return { kind: "setPeerURL", id, peerURL: url, ...asRoot, message: `give ${name} its address` };
  }
  if (!answer.quorate || !rebuild.seed) return undefined;
  const source = rebuild.copiedRevision ? unchangedSource(state, rebuild) : [];
  const obstacle = "kind" in source ? source : ensureStoppable(state, rebuild);
  if (obstacle) return obstacle;
  const revisionBumped = pod.spec?.initContainers?.some(({ command }) => command?.includes("--mark-compacted"));
  const verified = {
    phase: "Stopping",
    committed: true,
    seed: { ...rebuild.seed, id, clusterID, version },
    revision,
    revisionBumped,
  } as const;
  return advance(rebuild, verified, `the seed ${name} is verified at revision ${revision}`);
}

function nextForSeed(state: ClusterState, rebuild: Rebuild, image: string): Decision {
  const { pod, answer } = state.seed ?? {};
  const name = rebuild.seed?.name ?? "";
  const reason = reasonOf(rebuild);
  const trouble = state.blockers.memberChanges ?? (pod && troubleOf(pod, state.now));
  if (trouble) return blocked(trouble.reason, trouble.message, 1000);
  const part = missingPart(state, rebuild, name, image);
  if (part) return { kind: "create", subjects: [part], reason, message: `create the seed's ${part.resource.kind}` };
  const next = pod && answer ? verify(state, rebuild, pod, answer) : startTransfer(state, rebuild, image);
  return next ?? wait(reason, `waiting for the seed ${name}`, soon);
}

/** Progress is judged by the Pod's own timestamps, so that the result is the same after an operator restart. */
function hasStalled({ now, seed: { pod } = {}, transfer }: ClusterState, rebuild: Rebuild): boolean {
  if (transfer?.state === "running" || transfer?.problem || isAt(pod, "restore")) return false;
  const steps = pod?.status?.initContainerStatuses?.map(({ state }) => state?.terminated?.finishedAt) ?? [];
  const times = [rebuild.seed?.since, pod?.metadata.creationTimestamp, ...steps].flatMap((time) =>
    time ? Date.parse(time) : [],
  );
  return now - Math.max(...times, transfer?.state === "done" ? (transfer.endedAt ?? 0) : 0) > stallTimeout;
}

export function buildSeed(state: ClusterState, rebuild: Rebuild): Decision {
  const { operatorImage } = state;
  if (!operatorImage) {
    return abandon(rebuild, "the operator does not know its own image; start it with --operator-image");
  }
  const next = failureOf(state, rebuild) ?? nextForSeed(state, rebuild, operatorImage);
  const { reason, message: lastFault } = storedCondition(state.stored, "Degraded") ?? {};
  const refused = next.kind !== "record" && refusals.some((refusal) => refusal === reason);
  if ((next.kind !== "wait" && !refused) || !hasStalled(state, rebuild)) return next;
  return abandon(rebuild, `the seed made no progress for 10 minutes: ${refused ? lastFault : next.message}`);
}

/** A restore that was idle for long, because the cluster was paused or no operator ran, may no longer be wanted. */
export function abandonIfStale(state: ClusterState, rebuild: Rebuild): Step | undefined {
  const { stored, transfer, now } = state;
  const idleFor = now - Date.parse(storedCondition(stored, "Progressing")?.lastUpdateTime ?? "");
  if (rebuild.cause !== "Restore" || !canAbandon(rebuild) || !(idleFor > staleAfter)) return undefined;
  if (!hasStalled({ ...state, transfer: transfer && { ...transfer, problem: undefined } }, rebuild)) return undefined;
  return abandon(
    rebuild,
    "it made no progress for over 15 minutes, and may no longer be wanted; apply it again if it is",
  );
}
