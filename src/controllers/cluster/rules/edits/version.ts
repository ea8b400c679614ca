/** Decides which etcd release the members are to run. */
import type { ClusterRecord } from "../../../../api/cluster-status.ts";
import { type ClusterSpec, defaultRepository, defaultVersion } from "../../../../api/cluster.ts";
import type { ImageDefaults } from "../../../../api/pod-policy.ts";
import { compareVersions, minorOf, versionChangeProblem } from "../../../../etcd/versions.ts";
import { annotationOf } from "../../../../resources/cluster/annotations.ts";
import { describeDefaults, repositoryImage } from "../../manifests/images.ts";
import type { MemberPod } from "../../model/observation.ts";
import type { Target } from "../../model/state.ts";

export function oldestVersion({ roster = [] }: ClusterRecord): string | undefined {
  return roster.flatMap(({ role, version }) => (role === "voter" && version) || []).sort(compareVersions)[0];
}

function statedVersion({ version, image }: ClusterSpec): string | undefined {
  return version?.replace(/^v+/, "") || /:v?(3\.\d+(?:\.\d+)?)[^:/]*(?:@.*)?$/.exec(image ?? "")?.[1];
}

export function presentTarget(
  spec: ClusterSpec,
  record: ClusterRecord,
  pods: MemberPod[],
  images?: ImageDefaults,
): Target {
  const version = oldestVersion(record) ?? "";
  const example = pods.find(({ name }) => record.roster?.some((e) => e.name === name && e.version === version));
  return { version, image: annotationOf(example?.object, "image") ?? repositoryImage(spec, version, images) };
}

function refusalOf(record: ClusterRecord, version: string): string | undefined {
  const running = oldestVersion(record);
  // Either direction is safe while voters run both minor versions, which is what lets a change be reverted.
  const isUnderWay = record.roster?.some((entry) => entry.role === "voter" && minorOf(entry) === minorOf({ version }));
  if (!running || record.founding || isUnderWay) return undefined;
  const dropsV2Keys = record.v2Keys && minorOf({ version }) >= 6;
  const v2Advice = `etcd ${version} has no v2 store; move the v2 keys to the v3 API, and delete them, before you upgrade`;
  return versionChangeProblem(running, version) ?? (dropsV2Keys ? v2Advice : undefined);
}

export function targetOf(spec: ClusterSpec, record: ClusterRecord, pods: MemberPod[], images?: ImageDefaults): Target {
  const version =
    statedVersion(spec) ?? oldestVersion(record) ?? record.founding?.version ?? images?.etcdVersion ?? defaultVersion;
  const refusal = refusalOf(record, version);
  if (refusal) return { ...presentTarget(spec, record, pods, images), refusal };
  return { version, image: spec.image || repositoryImage(spec, version, images) };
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
