/** Decides which etcd release the members are to run. */
import type { ClusterRecord } from "../../../../api/cluster-status.ts";
import { type ClusterSpec, defaultRepository, defaultVersion } from "../../../../api/cluster.ts";
import type { ImageDefaults } from "../../../../api/pod-policy.ts";
import { compareVersions, upgradeProblem } from "../../../../etcd/versions.ts";
import { describeDefaults, repositoryImage } from "../../manifests/images.ts";
import { annotationOf } from "../../model/annotations.ts";
import type { MemberPod } from "../../model/observation.ts";
import type { Target } from "../../model/state.ts";

export function oldestVersion({ roster = [] }: ClusterRecord): string | undefined {
  return roster.flatMap(({ role, version }) => (role === "voter" && version) || []).sort(compareVersions)[0];
}

function statedVersion({ version, image }: ClusterSpec): string | undefined {
  return version?.replace(/^v+/, "") || /:v?(3\.\d+(?:\.\d+)?)[^:/]*(?:@.*)?$/.exec(image ?? "")?.[1];
}

export function targetOf(spec: ClusterSpec, record: ClusterRecord, pods: MemberPod[], images?: ImageDefaults): Target {
  const running = oldestVersion(record);
  const version = statedVersion(spec) ?? running ?? record.founding?.version ?? defaultVersion;
  // Going back is safe while any voter still runs the older line, which is what lets a failed upgrade be reverted.
  const refusal = running && !record.founding ? upgradeProblem(running, version) : undefined;
  if (!running || !refusal) return { version, image: spec.image || repositoryImage(spec, version, images) };
  const example = pods.find(({ name }) => record.roster?.some((e) => e.name === name && e.version === running));
  return {
    version: running,
    image: annotationOf(example?.object, "image") ?? repositoryImage(spec, running, images),
    refusal,
  };
}

interface ImageSettings {
  spec: ClusterSpec;
  images?: ImageDefaults;
}

/** A Pod's pull secrets and init containers are fixed, so only a new Pod can follow other defaults. */
export const hasPresentDefaults = ({ images }: ImageSettings, { object }: MemberPod) =>
  annotationOf(object, "imageDefaults") === describeDefaults(images);

/** The same release from an earlier default registry is accepted, as long as it can be pulled. */
export function runsTarget(settings: ImageSettings, target: Target, pod: MemberPod): boolean {
  const image = annotationOf(pod.object, "image");
  if (hasPresentDefaults(settings, pod)) return image === target.image;
  if (pod.trouble?.reason === "ImagePullFailed") return false;
  if (settings.spec.image || settings.spec.repository) return image === target.image;
  return image?.endsWith(`${defaultRepository.slice(defaultRepository.indexOf("/"))}:v${target.version}`) ?? false;
}
