/** What the phases of a rebuild all need to know about its seeds. */
import type { Rebuild } from "../../../../api/rebuild.ts";
import { minorOf } from "../../../../etcd/versions.ts";
import type { Named } from "../../../../resources/cluster/addresses.ts";
import { annotationOf, seedLabel } from "../../../../resources/cluster/annotations.ts";
import { hasEnded, isAt, type SeedStep } from "../../../../resources/cluster/pod-status.ts";
import { setupOf } from "../../../../resources/cluster/tls/member-setup.ts";
import type { Pod } from "../../../../runtime/kube/objects.ts";
import { claims, pods, secrets } from "../../../../runtime/kube/resources.ts";
import type { Seed } from "../../model/observation.ts";
import type { ClusterState, Target } from "../../model/state.ts";
import { namesOf, type Step, type Subject } from "../../model/steps.ts";
import { targetOf } from "../../rules/edits/version.ts";
import { advance } from "./phase.ts";

export const describeSeeds = (seeds: { name: string }[]) =>
  `the ${seeds.length > 1 ? "seeds" : "seed"} ${namesOf(seeds)}`;

/**
 * A snapshot does not depend on the members that it replaces, so a restore may change to a release that the cluster
 * refuses. A recovery never does that. If its data is from before a downgrade, it runs the release that wrote the data,
 * and the cluster is downgraded again afterwards.
 */
export function seedTarget(
  { spec, target, images }: ClusterState,
  { cause, snapshot, sourceVersion }: Rebuild,
): Target {
  if (cause !== "LostQuorum")
    return snapshot && (target.refusal ?? target.next) ? targetOf(spec, {}, [], images) : target;
  const isTooOld = minorOf(target) < minorOf({ version: sourceVersion }) && !spec.image;
  return isTooOld ? targetOf({ ...spec, version: sourceVersion }, {}, [], images) : target;
}

/** The cluster with the TLS that a seed's Pod was created with, which decides the scheme of its peer URL. */
export const asSeedRuns = (state: ClusterState, pod: Pod | undefined): Named => ({
  ...state,
  spec: { ...state.spec, TLS: setupOf(pod)?.primary ?? state.spec.TLS },
});

export const seedsAreAt = ({ seeds }: ClusterState, step: SeedStep) =>
  seeds.every(({ pod }) => isAt(pod, step) && pod?.status?.podIP);

/** A seed without a PVC is lost with its Pod. */
export const hasData = ({ pod, claim }: Seed) => Boolean(claim ?? (pod && !hasEnded(pod)));

/** The seeds' objects, without those that are being deleted or have become a member's. */
export const partsOf = (seeds: Seed[]): Subject[] =>
  seeds
    .flatMap(({ pod, claim, key }) => [
      { resource: claims, object: claim },
      { resource: pods, object: pod },
      { resource: secrets, object: key },
    ])
    .flatMap(({ resource, object }) =>
      object?.metadata.labels?.[seedLabel] && !object.metadata.deletionTimestamp ? { resource, object } : [],
    );

/** Only the latest few are listed, because each attempt begins by deleting what the one before it left. */
export const withDiscarded = ({ discardedSeeds = [] }: Rebuild, seeds: Seed[]) =>
  [...discardedSeeds, ...seeds.map(({ name }) => name)].slice(-16);

const startOver = (rebuild: Rebuild, seeds: Seed[]) =>
  ({ phase: "Requested", seed: undefined, discardedSeeds: withDiscarded(rebuild, seeds) }) as const;

/** Starts again from the rebuild's source if every seed is lost. */
export function reseed({ seeds }: ClusterState, rebuild: Rebuild): Step | undefined {
  if (seeds.some(hasData)) return undefined;
  return advance(rebuild, { ...startOver(rebuild, seeds), committed: true }, "the seed was lost, so build another");
}

/** A new Pod runs the release that the spec names now, which may not read what another release restored on its PVC. */
export function reseedForVersion(state: ClusterState, rebuild: Rebuild): Step | undefined {
  const { version } = seedTarget(state, rebuild);
  const isOutdated = ({ pod, claim }: Seed) => !pod && (annotationOf(claim, "version") ?? version) !== version;
  if (!state.seeds.some(isOutdated)) return undefined;
  return advance(rebuild, startOver(rebuild, state.seeds), `build the seeds again, with etcd ${version}`);
}
