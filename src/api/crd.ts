/** Turns each kind's schemas into a CustomResourceDefinition. */
import { z } from "zod";
import { backupKind } from "./backup.ts";
import { clusterKind } from "./cluster.ts";
import type { Kind, Rule } from "./kind.ts";
import { restoreKind } from "./restore.ts";
import { userKind } from "./user.ts";

import kubernetes from "./kubernetes-schemas.json" with { type: "json" };

export const kinds = [clusterKind, backupKind, restoreKind, userKind];

export interface Schema {
  type?: string;
  /** The name of a Kubernetes type. */
  title?: string;
  description?: string;
  properties?: Record<string, Schema>;
  items?: Schema;
  additionalProperties?: Schema | boolean;
  required?: string[];
  enum?: unknown[];
  minimum?: number;
  maximum?: number;
  format?: string;
  "x-kubernetes-preserve-unknown-fields"?: boolean;
  "x-kubernetes-validations"?: Rule[];
}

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

/** Converts zod's JSON Schema to the structural schema that Kubernetes requires. */
function structural(schema: Schema, inList = false): Schema {
  const embedded = schema.title && { additionalProperties: undefined, ...kubernetesTypes[schema.title] };
  const { properties, items, additionalProperties: values, ...result }: Schema = { ...schema, ...embedded };
  if (result.minimum === Number.MIN_SAFE_INTEGER) delete result.minimum;
  if (result.maximum === Number.MAX_SAFE_INTEGER) delete result.maximum;
  if (result.type === "integer") result.format = "int64";
  // `oldSelf` is not available for the items of a list.
  const checks = result["x-kubernetes-validations"];
  if (checks && !inList) result["x-kubernetes-validations"] = checks.map(exceptStoredValues);
  if (items) return { ...result, items: structural(items, true) };
  if (typeof values === "object") {
    return Object.keys(values).length > 0
      ? { ...result, additionalProperties: structural(values, inList) }
      : { ...result, "x-kubernetes-preserve-unknown-fields": true };
  }
  if (!properties) return result;
  const fields = Object.entries(properties).map(([name, field]) => [name, structural(field, inList)] as const);
  const whole = { ...result, properties: Object.fromEntries(fields) };
  return largeTypes.includes(schema.title ?? "")
    ? { ...withoutDescriptions(whole), description: schema.description }
    : whole;
}

export const convert = (schema: z.ZodType) =>
  structural(z.toJSONSchema(schema, { target: "openapi-3.0", io: "input" }) as Schema);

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
  return { ...schema, properties: Object.fromEntries(fields), "x-kubernetes-preserve-unknown-fields": true };
}

export function schemaOf(kind: Kind): Schema {
  return {
    type: "object",
    description: kind.description,
    properties: {
      apiVersion: { type: "string" },
      kind: { type: "string" },
      metadata: { type: "object" },
      spec: kind.keepsUnknownFields ? unpruned(convert(kind.spec)) : convert(kind.spec),
      status: convert(kind.status),
    },
    "x-kubernetes-validations": [specRequired, ...(kind.rules ?? [])],
  };
}

export function definitionOf(kind: Kind) {
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${kind.plural}.${kind.group}` },
    spec: {
      group: kind.group,
      scope: "Namespaced",
      preserveUnknownFields: false,
      names: {
        kind: kind.kind,
        listKind: `${kind.kind}List`,
        plural: kind.plural,
        singular: kind.kind.toLowerCase(),
        ...(kind.shortNames && { shortNames: kind.shortNames }),
      },
      versions: [
        {
          name: kind.version,
          served: true,
          storage: true,
          subresources: { status: {}, ...(kind.scale && { scale: kind.scale }) },
          additionalPrinterColumns: kind.columns,
          schema: { openAPIV3Schema: schemaOf(kind) },
        },
      ],
    },
  };
}

/** The paths that `wanted` has and `served` lacks, which the API server would silently drop. */
export function missingFields(wanted: Schema, served: Schema | undefined, path = ""): string[] {
  if (!served) return [path];
  if (wanted.items) return missingFields(wanted.items, served.items, path);
  return Object.entries(wanted.properties ?? {}).flatMap(([name, field]) =>
    missingFields(field, served.properties?.[name], path ? `${path}.${name}` : name),
  );
}
