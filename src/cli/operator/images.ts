/** `etcd-operator images`: lists the images to copy into the registry of an air-gapped cluster. */
import { Command } from "commander";
import manifest from "../../../package.json" with { type: "json" };
import { defaultRepository, defaultVersion } from "../../api/cluster.ts";
import { defaultBusyboxImage, mirrored } from "../../api/pod-policy.ts";
import { etcdRelease, registryOption } from "./flags.ts";

const releases = (text: string, before: string[] = []) => [...before, etcdRelease(text)];

/** Returns a line for each image, with its public name and, if a registry is given, the name that it needs there. */
export function imageList(versions = [defaultVersion], registry?: string): string[] {
  const operator = `${manifest.name}:${manifest.version}`;
  const images = [
    [operator, `${registry}/${operator}`],
    ...[...new Set(versions)]
      .map((version) => `${defaultRepository}:v${version}`)
      .map((image) => [image, mirrored(image, { registry })]),
    [defaultBusyboxImage, mirrored(defaultBusyboxImage, { registry })],
  ];
  return images.map((names) => names.slice(0, registry ? 2 : 1).join(" "));
}

export const imagesCommand = () =>
  new Command("images")
    .description("list the images that the operator and its clusters need")
    .argument("[versions...]", `the etcd releases in use (default: ${defaultVersion})`, releases)
    .addOption(registryOption())
    .action((versions: string[], { imageRegistry }: { imageRegistry?: string }) => {
      console.log(imageList(versions.length > 0 ? versions : undefined, imageRegistry).join("\n"));
    });
