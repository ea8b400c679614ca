/** Reads how a StatefulSet runs etcd, whether its settings are flags, variables or a ConfigMap's entries. */
import { posix } from "node:path";
import type * as k8s from "@kubernetes/client-node";
import { flagsByVariable, variableFor } from "../../../etcd/flags.ts";
import type { KubeClient } from "../../../runtime/kube/client.ts";
import type { KubeObject } from "../../../runtime/kube/objects.ts";
import { configMaps } from "../../../runtime/kube/resources.ts";

export type StatefulSet = KubeObject & Pick<k8s.V1StatefulSet, "spec">;

export type Setting = Pick<k8s.V1EnvVar, "value" | "valueFrom">;

export interface Workload {
  name: string;
  namespace: string;
  spec: k8s.V1StatefulSetSpec;
  pod: k8s.V1PodSpec;
  container: k8s.V1Container;
  /** By variable name. A flag is listed under the variable that means the same. */
  settings: Map<string, Setting>;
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
  const settings = new Map<string, Setting>();
  for (const { configMapRef, prefix = "" } of container.envFrom ?? []) {
    const found = configMapRef?.name ? await client.get(configMaps, { namespace, name: configMapRef.name }) : undefined;
    for (const [key, value] of Object.entries(found?.data ?? {})) settings.set(prefix + key, { value });
  }
  for (const { name: variable, ...setting } of container.env ?? []) settings.set(variable, setting);
  for (const [variable, setting] of flagsIn(commandLineOf(container))) settings.set(variable, setting);
  return { name, namespace, spec, pod, container, settings };
}

export const settingOf = ({ settings }: Workload, variable: string) => settings.get(variable)?.value;

export const isOn = (workload: Workload, variable: string) =>
  /^(1|t|true|yes)$/i.test(settingOf(workload, variable) ?? "");

/** The Secret and key behind the file that a setting names. */
export function secretBehind(workload: Workload, variable: string): { name: string; key: string } | undefined {
  const path = settingOf(workload, variable) ?? "";
  for (const { name, mountPath, subPath = "" } of workload.container.volumeMounts ?? []) {
    if (!`${path}/`.startsWith(posix.join(mountPath, "/"))) continue;
    const file = posix.join(subPath, posix.relative(mountPath, path));
    const { secret, projected } = workload.pod.volumes?.find((volume) => volume.name === name) ?? {};
    const sources = [
      { name: secret?.secretName, items: secret?.items },
      ...(projected?.sources?.flatMap((source) => source.secret ?? []) ?? []),
    ];
    for (const source of sources) {
      const key = source.items ? source.items.find((item) => item.path === file)?.key : file;
      if (source.name && key) return { name: source.name, key };
    }
  }
  return undefined;
}
