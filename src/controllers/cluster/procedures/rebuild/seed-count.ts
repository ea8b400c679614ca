/**
 * Decides how many seeds a rebuild has. It restores all members at once where it can, so that the new cluster never
 * runs on one copy. One seed asks less of the platform, so the rebuild falls back to that at the first difficulty.
 */
import { timestamp } from "../../../../api/kind.ts";
import type { Rebuild } from "../../../../api/rebuild.ts";
import { minorOf } from "../../../../etcd/versions.ts";
import { seedLabel } from "../../../../resources/cluster/annotations.ts";
import { shortened } from "../../../../runtime/events.ts";
import type { Claim } from "../../../../runtime/kube/objects.ts";
import { pods } from "../../../../runtime/kube/resources.ts";
import { mostBytesForSeveralSeeds, tooLargeForSeveralSeeds } from "../../../../snapshots/transfer/pod-transfer.ts";
import { databaseServerName, databaseServerPodsOf } from "../../manifests/database-server.ts";
import { spreadAmong } from "../../manifests/placement.ts";
import type { ClusterState } from "../../model/state.ts";
import { type Decision, namesOf, soon, type Step, wait } from "../../model/steps.ts";
import { newNames } from "../../rules/members/add.ts";
import { keepLastCopy } from "./last-copy.ts";
import { abandon, advance, reasonOf } from "./phase.ts";
import { describeSeeds, partsOf, seedTarget, withDiscarded } from "./seeds.ts";
import { isPastGracePeriod } from "./stop-proof.ts";

/**
 * A fallback deletes the seeds' PVCs, which would use up volumes that were made by hand. Only the members' PVCs can
 * show that there is a provisioner, because the operator may not read StorageClasses.
 */
function hasProvisioner({ allClaims }: ClusterState, wanted: Claim["spec"]): boolean {
  const isProvisioned = ({ metadata, spec }: Claim) =>
    metadata.annotations?.["volume.kubernetes.io/storage-provisioner"] &&
    spec?.storageClassName === (wanted?.storageClassName ?? spec?.storageClassName);
  return !wanted || (!wanted.selector && allClaims.some(isProvisioned));
}

function reasonForSingleSeed(state: ClusterState, rebuild: Rebuild): string | undefined {
  const size = Math.max(0, ...state.voters.map(({ answer }) => answer?.dbSize ?? 0));
  if (size > mostBytesForSeveralSeeds) return tooLargeForSeveralSeeds;
  if (!hasProvisioner(state, state.spec.pod?.persistentVolumeClaimSpec))
    return "no PVC shows that volumes are provisioned dynamically";
  // Builds of etcd 3.4 and earlier may ask DNS before /etc/hosts, and so would have the seeds' addresses cached as unknown.
  if (minorOf(seedTarget(state, rebuild)) < 5) return "this release is older than etcd 3.5";
  return spreadAmong(state, {}) ? undefined : "spec.pod keeps the members away from Pods other than their peers";
}

export function nameSeeds(state: ClusterState, rebuild: Rebuild): Decision {
  const singleSeed = state.spec.size > 1 ? (rebuild.singleSeed ?? reasonForSingleSeed(state, rebuild)) : undefined;
  const seeds = newNames(state, singleSeed ? 1 : state.spec.size).map((name) => ({ name }));
  const [{ name } = { name: "" }, ...others] = seeds;
  const seed = { name, since: timestamp(state.now), others: others.length > 0 ? others : undefined };
  return advance(
    rebuild,
    { phase: "Seeding", seed, singleSeed, sourceRevision: undefined },
    `build ${describeSeeds(seeds)} from ${rebuild.source}`,
  );
}

/** The one answer to any difficulty with the seeds. Several give way to one, and a single one ends the rebuild. */
export function giveUpSeeds(state: ClusterState, rebuild: Rebuild, why: string): Step & { kind: "record" } {
  if (!rebuild.seed?.others) return abandon(rebuild, why);
  const [name = ""] = newNames(state, 1);
  const change = {
    phase: "Seeding",
    seed: { name, since: timestamp(state.now) },
    singleSeed: shortened(why),
    sourceRevision: undefined,
    discardedSeeds: withDiscarded(rebuild, state.seeds),
  } as const;
  return advance(rebuild, change, `build only the seed ${name}, which the other members will join: ${why}`);
}

/** Deletes what an earlier attempt left, and waits for its Pods to free their share of nodes and quotas. */
export function deleteDiscardedSeeds(state: ClusterState, rebuild: Rebuild): Decision | undefined {
  const { discardedSeeds, now } = state;
  const reason = reasonOf(rebuild);
  // A Pod that serves a retired PVC would keep the next one from mounting it.
  const servers = databaseServerPodsOf(state)
    .filter(
      ({ metadata }) =>
        !metadata.deletionTimestamp && !metadata.name.endsWith(databaseServerName(rebuild.seed?.name ?? "")),
    )
    .map((object) => ({ resource: pods, object }));

  const subjects = [...partsOf(discardedSeeds), ...servers];
  if (subjects.length > 0) {
    const message = `delete what an earlier attempt left: ${namesOf(subjects.map(({ object }) => object.metadata))}`;
    const deletion = { kind: "delete" as const, subjects, gracePeriodSeconds: 1, reason, message };
    return keepLastCopy(state, rebuild, discardedSeeds) ?? deletion;
  }
  const ending = discardedSeeds.filter(({ pod }) => pod?.metadata.labels?.[seedLabel] && !isPastGracePeriod(pod, now));
  return ending.length > 0 ? wait(reason, `waiting for the Pods of ${namesOf(ending)} to go`, soon) : undefined;
}
