/** Finds the fields of a stored spec that this release does not know. */
import { convert, type Schema } from "./crd.ts";
import { withoutNulls } from "./kind.ts";
import { podPolicy } from "./pod-policy.ts";
import { restoreSpec } from "./restore.ts";

const [podSchema, restoreSchema] = [convert(podPolicy), convert(restoreSpec)];

interface UnknownField {
  parent: Schema;
  path: string[];
}

function unknownIn(schema: Schema, value: unknown, path: string[]): UnknownField[] {
  const { items, properties } = schema;
  if (Array.isArray(value)) return items ? value.flatMap((item) => unknownIn(items, item, path)) : [];
  if (!properties || typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([name, inner]) => {
    const known = Object.hasOwn(properties, name) ? properties[name] : undefined;
    return known ? unknownIn(known, inner, [...path, name]) : { parent: schema, path: [...path, name] };
  });
}

const podOf = (spec: unknown) => (spec as { pod?: unknown } | undefined)?.pod;

export const unknownPodFields = (spec: unknown) =>
  unknownIn(podSchema, podOf(spec), ["spec", "pod"]).map(({ path }) => path.join("."));

export const unknownRestoreFields = (spec: unknown) =>
  unknownIn(restoreSchema, withoutNulls(spec), ["spec"]).map(({ path }) => path.join("."));

const kept: Schema = {
  title: "Ignored",
  description: "Kubernetes has no such field. It is accepted only because a stored EtcdCluster has it.",
  "x-kubernetes-preserve-unknown-fields": true,
};

/**
 * Adds to the schema of an EtcdCluster the unknown fields that this spec has. Release 1.0.0 stored any field inside the
 * Kubernetes types of `spec.pod`, misspelt or not. If the CRD dropped such a field now, the spec would seem to have
 * changed, and the members would be restarted.
 */
export function keepUnknownFields(root: Schema, spec: unknown): void {
  const pod = root.properties?.["spec"]?.properties?.["pod"] ?? {};
  for (const { parent, path } of unknownIn(pod, podOf(spec), [])) {
    parent.properties = { ...parent.properties, [path.at(-1) ?? ""]: kept };
  }
}

export const withoutKeptFields = (schema: Schema): Schema =>
  JSON.parse(JSON.stringify(schema), (_, value: Schema | null) => (value?.title === kept.title ? undefined : value));
