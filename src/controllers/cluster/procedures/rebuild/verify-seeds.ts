/** Checks the running seeds, while no client can reach them and before any old member is stopped. */
import { isDeepStrictEqual } from "node:util";
import type { Explanation } from "../../../../api/reasons.ts";
import type { Rebuild } from "../../../../api/rebuild.ts";
import { bytesOf, quantityOf } from "../../../../api/units.ts";
import { peerURL, temporaryPeerURL } from "../../../../resources/cluster/addresses.ts";
import { annotationOf, restoredAnnotation } from "../../../../resources/cluster/annotations.ts";
import { usesDefaultQuota } from "../../../../resources/cluster/default-quota.ts";
import { isRestored, restoreStepOf, stateOfStep } from "../../../../resources/cluster/pod-status.ts";
import type { Pod } from "../../../../runtime/kube/objects.ts";
import { pods } from "../../../../runtime/kube/resources.ts";
import type { SeedResponse } from "../../model/observation.ts";
import type { ClusterState } from "../../model/state.ts";
import { type Decision, namesOf, type Step } from "../../model/steps.ts";
import { fits } from "../../rules/common/database-size.ts";
import { mergeEdit } from "../../rules/common/patches.ts";
import { unchangedSource } from "../import/copy.ts";
import { takeNewestCopy, withUnreadMembers } from "./newest-copy.ts";
import { abandon, advance, reasonOf } from "./phase.ts";
import { giveUpSeeds } from "./seed-count.ts";
import { asSeedRuns, describeSeeds } from "./seeds.ts";
import { ensureStoppable } from "./stoppable.ts";

export const needsRoot =
  "the snapshot has authentication on, and does not accept the operator as root; name its root password in spec.auth.rootPasswordSecret or, with client certificates, give the operator's the common name root";

interface RunningSeed {
  name: string;
  pod: Pod;
  answer: SeedResponse;
}

/** The default quota was chosen for an empty cluster, and must not make restored data read-only. */
function fitQuota(state: ClusterState, rebuild: Rebuild, { pod, answer: { dbSize } }: RunningSeed): Step | undefined {
  const { defaultQuota } = state.record;
  if (!defaultQuota || !usesDefaultQuota(state.spec)) return undefined;
  const reason = reasonOf(rebuild);
  if (!fits(dbSize, defaultQuota)) {
    const raised = bytesOf(quantityOf(dbSize * 1.25));
    const message = `raise the default quota to ${quantityOf(raised)}, so that the data fits`;
    return { kind: "record", change: { defaultQuota: raised }, reason, message };
  }
  if (Number(annotationOf(pod, "defaultQuota")) === defaultQuota) return undefined;
  if (rebuild.seed?.others) return giveUpSeeds(state, rebuild, "the data needs a larger quota");
  const subjects = [{ resource: pods, object: pod }];
  return {
    kind: "delete",
    subjects,
    gracePeriodSeconds: 1,
    reason,
    message: "give the seed a Pod with the raised quota",
  };
}

const bumpFlagOf = (pod: Pod) => restoreStepOf(pod)?.command?.find((word) => word.startsWith("--bump-revision"));

/** etcd takes it on trust that members which were restored together hold the same data. */
function holdSameData(seeds: RunningSeed[]): boolean {
  const checksums = seeds.map(({ pod }) => stateOfStep(pod, "install")?.terminated?.message);
  const methods = seeds.map(({ pod }) => [restoreStepOf(pod)?.image, bumpFlagOf(pod)].join());
  const clusters = seeds.map(({ answer }) => answer.clusterID);
  return checksums.every(Boolean) && [checksums, methods, clusters].every((values) => new Set(values).size === 1);
}

function keepFromRestoringAgain({ seeds }: ClusterState, rebuild: Rebuild): Step | undefined {
  const unmarked = seeds.flatMap(({ name, pod }) =>
    pod && isRestored(pod) && pod.metadata.annotations?.[restoredAnnotation] === "false" ? { name, pod } : [],
  );
  if (unmarked.length === 0) return undefined;
  const metadata = { annotations: { [restoredAnnotation]: "true" } };
  const edits = unmarked.map(({ pod }) => mergeEdit(pods, pod, { metadata }));
  return {
    kind: "patch",
    edits,
    reason: reasonOf(rebuild),
    message: `keep ${namesOf(unmarked)} from restoring again`,
    routine: true,
  };
}

/**
 * The seeds that `answer` does not list with their final peer URLs. Several seeds keep their temporary ones as well,
 * so that they stay connected, and look up no final name before it is published.
 */
function unaddressed(state: ClusterState, seeds: RunningSeed[], { members }: SeedResponse) {
  return seeds.flatMap(({ name, pod, answer: { id } }) => {
    const cluster = asSeedRuns(state, pod);
    const peerURLs = [...(seeds.length > 1 ? [temporaryPeerURL(cluster, name)] : []), peerURL(cluster, name)];
    const listed = members.find((member) => member.id === id);
    return isDeepStrictEqual([listed?.peerURL, ...(listed?.otherPeerURLs ?? [])], peerURLs)
      ? []
      : { name, id, peerURLs };
  });
}

function commit(rebuild: Rebuild, since: string, [first, ...others]: [RunningSeed, ...RunningSeed[]]): Step {
  const { clusterID, version, revision } = first.answer;
  const identityOf = ({ name, answer, pod }: RunningSeed) => ({ name, id: answer.id, node: pod.spec?.nodeName });
  const seed = {
    ...identityOf(first),
    since,
    clusterID,
    version,
    others: others.length > 0 ? others.map(identityOf) : undefined,
  };
  const revisionBumped = restoreStepOf(first.pod)?.command?.includes("--mark-compacted");
  const message = `${describeSeeds([first, ...others])} ${others.length > 0 ? "are" : "is"} verified at revision ${revision}`;
  return advance(rebuild, { phase: "Stopping", committed: true, seed, revision, revisionBumped }, message);
}

/**
 * Compares a recovery's data with the backups once more, before any survivor is stopped. Its revision may not have been
 * known at first, and a backup may have stored its last changes since.
 */
function weighAgain(state: ClusterState, rebuild: Rebuild, { pod, answer }: RunningSeed): Step {
  // The seed's own revision is the last resort, because it rises whenever a lease expires there.
  const bump = Number(bumpFlagOf(pod)?.split("=")[1] ?? 0);
  const revision = rebuild.snapshotRevision ?? state.transfer?.revision ?? answer.revision - bump;
  const otherwise = { ...withUnreadMembers(state, rebuild), sourceRevision: revision };
  return (
    takeNewestCopy(state, { clusterID: rebuild.sourceClusterID ?? state.record.clusterID, revision, otherwise }) ??
    advance(otherwise, {}, `the newest copy ends at revision ${revision}`)
  );
}

/** Returns undefined while a seed has yet to answer, or to catch up with the others. */
export function verifySeeds(state: ClusterState, rebuild: Rebuild): Decision | undefined {
  const seeds = state.seeds.flatMap(({ name, pod, answer }) =>
    pod && answer && !pod.metadata.deletionTimestamp ? { name, pod, answer } : [],
  );
  const marking = keepFromRestoringAgain(state, rebuild);
  if (marking) return marking;
  const [first, ...others] = seeds;
  if (!first || !rebuild.seed || seeds.length < state.seeds.length) return undefined;
  if (others.length > 0 && !holdSameData(seeds))
    return giveUpSeeds(state, rebuild, "the seeds were not all restored from the same data");
  const resized = fitQuota(state, rebuild, first);
  if (resized) return resized;

  const { answer } = seeds.find((seed) => seed.answer.id === seed.answer.leaderID) ?? first;
  const { alarms, members, revision } = answer;
  // A snapshot brings its own users and roles. Only a call that needs root shows whether the operator still has it.
  const ifRefused = (why: Explanation) =>
    why.reason === "AccessDenied" ? abandon(rebuild, needsRoot).change : undefined;
  const asRoot = { at: answer.endpoint, ifRefused, reason: reasonOf(rebuild) };
  if (alarms.length > 0)
    return { kind: "disarm", alarms, ...asRoot, message: `clear the alarms that ${namesOf(seeds)} inherited` };
  if (members.length !== seeds.length)
    return giveUpSeeds(state, rebuild, `the seed lists ${members.length} members instead of ${seeds.length}`);
  if (rebuild.replay && revision < rebuild.replay.to.revision) {
    return abandon(rebuild, `the seed is at revision ${revision}, short of ${rebuild.replay.to.revision}`);
  }
  const changes = unaddressed(state, seeds, answer);
  if (changes.length > 0)
    return { kind: "setPeerURLs", members: changes, ...asRoot, message: `set the peer URLs of ${namesOf(changes)}` };
  if (seeds.some((seed) => !seed.answer.quorate || unaddressed(state, seeds, seed.answer).length > 0)) return undefined;

  const source = rebuild.copiedRevision ? unchangedSource(state, rebuild) : [];
  if ("kind" in source) return source;
  if (rebuild.cause === "LostQuorum" && rebuild.sourceRevision === undefined) return weighAgain(state, rebuild, first);
  return ensureStoppable(state, rebuild) ?? commit(rebuild, rebuild.seed.since, [first, ...others]);
}
