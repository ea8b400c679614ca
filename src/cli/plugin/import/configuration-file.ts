/** Reads the settings in etcd's configuration file, and those that Bitnami's image writes to it. */
import type * as k8s from "@kubernetes/client-node";
import { flagsByVariable, variableFor } from "../../../etcd/flags.ts";

export type Setting = Pick<k8s.V1EnvVar, "value" | "valueFrom">;

interface Configured {
  /** What a person calls it. */
  label: string;
  /** The variable that would mean the same, if etcd has one. */
  variable: string;
  setting: Setting;
}

/** The file gives a duration in nanoseconds, and a variable needs a unit. */
function configured(label: string, variable: string, setting: Setting): Configured {
  const isBare = flagsByVariable.get(variable)?.format === "duration" && /^\d+$/.test(setting.value ?? "");
  return { label, variable, setting: isBare ? { value: `${setting.value}ns` } : setting };
}

const sections = new Map([
  ["client-transport-security", ""],
  ["peer-transport-security", "peer-"],
]);

const isMapping = (value: unknown): value is object =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function settingsIn(mapping: object, prefix = ""): Configured[] {
  return Object.entries(mapping).flatMap(([key, value]: [string, unknown]) => {
    if (isMapping(value)) return settingsIn(value, sections.get(key) ?? `${key}.`);
    const text = [value ?? []].flat().map(String).join(",");
    const flag = prefix + key;
    return text ? configured(`${flag} in the configuration file`, variableFor(flag), { value: text }) : [];
  });
}

/** Resolves to undefined if etcd could not read the text either. */
export async function settingsInFile(text: string): Promise<Configured[] | undefined> {
  const { parseDocument } = (await import("yaml")).default;
  const document = parseDocument(text, { uniqueKeys: false });
  const content: unknown = document.errors.length === 0 && (document.toJS() ?? {});
  return isMapping(content) ? settingsIn(content) : undefined;
}

/** `ETCD_CFG_CLIENT_` starts the names in the section for client TLS, whose flags mostly have no such prefix. */
export const bitnamiSettings = (variables: Map<string, Setting>): Configured[] =>
  [...variables].flatMap(([name, setting]) => {
    if (!name.startsWith("ETCD_CFG_") || setting.value === "") return [];
    const variable = name.replace("CFG_", "");
    return configured(name, flagsByVariable.has(variable) ? variable : name.replace("CFG_CLIENT_", ""), setting);
  });
