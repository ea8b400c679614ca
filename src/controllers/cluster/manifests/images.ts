/**
 * The operator's defaults for where images come from. They are no part of a Pod's template hash: they reach each Pod
 * that is made from then on, and restart only one that cannot pull its images.
 */
import { type ClusterSpec, defaultRepository } from "../../../api/cluster.ts";
import { type ImageDefaults, mirrored } from "../../../api/pod-policy.ts";
import { annotationKeys } from "../../../resources/cluster/annotations.ts";

export interface ImageSettings {
  spec: Pick<ClusterSpec, "pod">;
  images?: ImageDefaults;
}

/** Describes the defaults for a Pod's annotation. Returns undefined if there are none. */
export function describeDefaults({ registry, pullSecrets = [] }: ImageDefaults = {}): string | undefined {
  const secrets = pullSecrets.toSorted().map((name) => `secret=${name}`);
  return [...(registry ? [`registry=${registry}`] : []), ...secrets].join(" ") || undefined;
}

export function imageDefaultsAnnotation({ images }: ImageSettings): Record<string, string> {
  const described = describeDefaults(images);
  return described ? { [annotationKeys.imageDefaults]: described } : {};
}

export const repositoryImage = (spec: ClusterSpec, version: string, images?: ImageDefaults) =>
  `${spec.repository || mirrored(defaultRepository, images)}:v${version}`;
