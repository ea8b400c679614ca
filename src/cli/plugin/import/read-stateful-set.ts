/** Reads how a StatefulSet runs etcd, whether its settings are flags, variables or a configuration file. */
import { posix } from "node:path";
import type * as k8s from "@kubernetes/client-node";
import { flagsByVariable, variableFor } from "../../../etcd/flags.ts";
import type { KubeClient } from "../../../runtime/kube/client.ts";
import type { KubeObject } from "../../../runtime/kube/objects.ts";
import { configMaps } from "../../../runtime/kube/resources.ts";
import { bitnamiSettings, type Setting, settingsInFile } from "./configuration-file.ts";

export type StatefulSet = KubeObject & Pick<k8s.V1StatefulSet, "spec">;

export interface Workload {
  name: string;
  namespace: string;
  spec: k8s.V1StatefulSetSpec;
  pod: k8s.V1PodSpec;
  container: k8s.V1Container;
  /** By variable name. A flag is listed under the variable that means the same. */
  settings: Map<string, Setting>;
  /** The settings that could not be read or understood. */
  unread: string[];
}

const commandLineOf = ({ command = [], args = [] }: k8s.V1Container) => [...command, ...args].join(" ");

function etcdContainerOf({ containers }: k8s.V1PodSpec): k8s.V1Container | undefined {
  return (
    containers.find(({ name }) => name === "etcd") ?? containers.find(({ image = "" }) => /etcd[^/]*$/.test(image))
  );
}

/** The command may be a shell script, so flags are found by their names, not by their positions. */
function flagsIn(commandLine: string): [string, Setting][] {
  const flags = commandLine.matchAll(/(?:^|\s)--([a-z][a-z0-9-]*)(?:(?:=| +)(?![-\\])("[^"]*"|'[^']*'|[^\s;]+))?/g);
  return [...flags].flatMap(([, flag = "", value = "true"]): [string, Setting][] =>
    flagsByVariable.has(variableFor(flag))
      ? [[variableFor(flag), { value: value.replace(/^(["'])(.*)\1$/s, "$2") }]]
      : [],
  );
}

export async function readWorkload(client: KubeClient, { metadata, spec }: StatefulSet): Promise<Workload> {
  const { name, namespace = "" } = metadata;
  const pod = spec?.template.spec;
  const container = pod && etcdContainerOf(pod);
  if (!spec || !pod || !container) {
    throw new Error(`StatefulSet "${name}" has no container with etcd as its name or image; write spec.import by hand`);
  }
  const entriesOf = async (map: string | undefined) =>
    (map ? await client.get(configMaps, { namespace, name: map }) : undefined)?.data ?? {};
  const settings = new Map<string, Setting>();
  for (const { configMapRef, prefix = "" } of container.envFrom ?? []) {
    for (const [key, value] of Object.entries(await entriesOf(configMapRef?.name)))
      settings.set(prefix + key, { value });
  }
  for (const { name: variable, ...setting } of container.env ?? []) {
    // The ConfigMap is likely to be deleted with the source, so its value is taken instead of the reference.
    const { name: map, key = "" } = setting.valueFrom?.configMapKeyRef ?? {};
    const value = (await entriesOf(map))[key];
    settings.set(variable, value === undefined ? setting : { value });
  }
  for (const [variable, setting] of flagsIn(commandLineOf(container))) settings.set(variable, setting);
  const workload: Workload = { name, namespace, spec, pod, container, settings, unread: [] };

  const path = configurationPath(workload);
  const file = path ? fileBehind(workload, path, "configMap") : undefined;
  const text = file && (await entriesOf(file.name))[file.key];
  const inFile = text === undefined ? undefined : await settingsInFile(text);
  if (path && !inFile) workload.unread.push(`the configuration file ${path}, which is not YAML in a ConfigMap`);
  for (const { label, variable, setting } of [...(inFile ?? []), ...bitnamiSettings(settings)]) {
    if (flagsByVariable.has(variable)) settings.set(variable, setting);
    else workload.unread.push(label);
  }
  return workload;
}

/** Bitnami's image also reads a file that is mounted in its folder for configuration. */
function configurationPath(workload: Workload): string | undefined {
  const mount = workload.container.volumeMounts?.find(({ mountPath }) =>
    /^\/opt\/bitnami\/etcd\/conf\/.*\.ya?ml$/.test(mountPath),
  );
  return settingOf(workload, "ETCD_CONFIG_FILE") ?? settingOf(workload, "ETCD_CONF_FILE") ?? mount?.mountPath;
}

export const settingOf = ({ settings }: Workload, variable: string) => settings.get(variable)?.value;

export const isOn = (workload: Workload, variable: string) =>
  /^(1|t|true|yes)$/i.test(settingOf(workload, variable) ?? "");

/** The Secret and key behind the file that a setting names. */
export const secretBehind = (workload: Workload, variable: string) =>
  fileBehind(workload, settingOf(workload, variable) ?? "", "secret");

function fileBehind(workload: Workload, path: string, kind: "secret" | "configMap") {
  for (const { name, mountPath, subPath = "" } of workload.container.volumeMounts ?? []) {
    if (!`${path}/`.startsWith(posix.join(mountPath, "/"))) continue;
    const file = posix.join(subPath, posix.relative(mountPath, path));
    const { secret, configMap, projected } = workload.pod.volumes?.find((volume) => volume.name === name) ?? {};
    const sources = [
      { secret: { name: secret?.secretName, items: secret?.items }, configMap }[kind] ?? {},
      ...(projected?.sources?.flatMap((source) => source[kind] ?? []) ?? []),
    ];
    for (const source of sources) {
      const key = source.items ? source.items.find((item) => item.path === file)?.key : file;
      if (source.name && key) return { name: source.name, key };
    }
  }
  return undefined;
}
