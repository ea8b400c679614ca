/** Turns each kind's schemas into a CustomResourceDefinition. */
import * as z from "zod";
import {
  commonFields,
  definitionWith,
  type JsonSchema,
  keepsUnknownFields,
  type Rule,
  structural,
} from "../runtime/kube/crd.ts";
import { backupKind } from "./backup.ts";
import { clusterKind } from "./cluster.ts";
import type { Kind } from "./kind.ts";
import { restoreKind } from "./restore.ts";
import { userKind } from "./user.ts";

import kubernetes from "./kubernetes-schemas.json" with { type: "json" };

export const kinds = [clusterKind, backupKind, restoreKind, userKind];

export type Schema = JsonSchema;

// Matches a value that is unchanged, or whose stored version has the wrong type. Comparing such a version is an error
// in CEL, and `in` is the only operator that detects it without failing.
const isStoredValue = "oldSelf.hasValue() && (oldSelf.value() == self || !(oldSelf in [oldSelf]))";

/**
 * Makes a rule accept a value that is already stored. Kubernetes 1.30 applies the spec's rules to status writes too, so
 * the operator could otherwise never report in the status that an object is invalid.
 */
const exceptStoredValues = (rule: Rule): Rule =>
  rule.rule.includes("oldSelf") ? rule : { ...rule, rule: `(${rule.rule}) || ${isStoredValue}`, optionalOldSelf: true };

const kubernetesTypes: Record<string, Schema> = kubernetes.types;

/** With their descriptions, these types would make the CRD too large for `kubectl apply`. */
const largeTypes = ["Container", "Volume"];

const withoutDescriptions = (schema: Schema): Schema =>
  JSON.parse(JSON.stringify(schema), (key, value: unknown) =>
    key === "description" && typeof value === "string" ? undefined : value,
  );

/** Fills in the Kubernetes types that titles name, and makes the rules accept stored values. */
function completed(schema: Schema, inList = false): Schema {
  const embedded = schema.title && { additionalProperties: undefined, ...kubernetesTypes[schema.title] };
  const result: Schema = { ...schema, ...embedded };
  const { properties, items, additionalProperties: values, "x-kubernetes-validations": checks } = result;
  // `oldSelf` is not available for the items of a list.
  if (checks && !inList) result["x-kubernetes-validations"] = checks.map(exceptStoredValues);
  if (items) result.items = completed(items, true);
  if (typeof values === "object") result.additionalProperties = completed(values, inList);
  if (!properties) return result;
  result.properties = Object.fromEntries(
    Object.entries(properties).map(([name, field]) => [name, completed(field, inList)]),
  );
  return largeTypes.includes(schema.title ?? "")
    ? { ...withoutDescriptions(result), description: schema.description }
    : result;
}

export const convert = (schema: z.ZodType) =>
  structural(completed(z.toJSONSchema(schema, { target: "openapi-3.0", io: "input" }) as Schema));

/**
 * This is a CEL rule because `required` would refuse every update to a stored object that has no spec, and that would
 * block its foreground deletion.
 */
const specRequired: Rule = {
  rule: "has(self.spec) || oldSelf.hasValue() && !has(oldSelf.value().spec)",
  message: "spec is required",
  optionalOldSelf: true,
};

/** Pruning starts again in each object that the schema describes, so every level needs the mark. */
function unpruned(schema: Schema): Schema {
  if (!schema.properties) return schema;
  const fields = Object.entries(schema.properties).map(([name, field]) => [name, unpruned(field)] as const);
  return { ...schema, properties: Object.fromEntries(fields), ...keepsUnknownFields };
}

export function schemaOf(kind: Kind): Schema {
  return {
    type: "object",
    description: kind.description,
    properties: {
      ...commonFields,
      spec: kind.keepsUnknownFields ? unpruned(convert(kind.spec)) : convert(kind.spec),
      status: convert(kind.status),
    },
    "x-kubernetes-validations": [specRequired, ...(kind.rules ?? [])],
  };
}

export const definitionOf = (kind: Kind) => definitionWith(kind, schemaOf(kind));

/** The paths that `wanted` has and `served` lacks, which the API server would silently drop. */
export function missingFields(wanted: Schema, served: Schema | undefined, path = ""): string[] {
  if (!served) return [path];
  if (wanted.items) return missingFields(wanted.items, served.items, path);
  return Object.entries(wanted.properties ?? {}).flatMap(([name, field]) =>
    missingFields(field, served.properties?.[name], path ? `${path}.${name}` : name),
  );
}
