/** Builds CustomResourceDefinitions from JSON Schemas. */
import { nameOf, type Resource } from "./resources.ts";

/** A CEL rule, which the API server enforces. */
export interface Rule {
  rule: string;
  message: string;
  optionalOldSelf?: boolean;
}

/** A column of `kubectl get`. */
export interface Column {
  name: string;
  type: "string" | "integer" | "number" | "boolean" | "date";
  jsonPath: string;
  priority?: number;
}

export interface JsonSchema {
  type?: string;
  title?: string;
  description?: string;
  properties?: Record<string, JsonSchema>;
  items?: JsonSchema;
  additionalProperties?: JsonSchema | boolean;
  required?: string[];
  enum?: unknown[];
  minimum?: number;
  maximum?: number;
  format?: string;
  pattern?: string;
  anyOf?: JsonSchema[];
  "x-kubernetes-int-or-string"?: boolean;
  "x-kubernetes-preserve-unknown-fields"?: boolean;
  "x-kubernetes-validations"?: Rule[];
}

/** The keywords that a CRD may have, apart from those that hold other schemas. */
const plainKeyword =
  /^(type|title|description|default|nullable|required|enum|format|pattern|multipleOf|(min|max)(imum|Length|Items|Properties)|exclusive(Min|Max)imum|x-kubernetes-.*)$/;

/** The API server's regular expressions have no look-around, back-references or `\u`. */
const beyondGo = /\(\?<?[=!]|\\[1-9u]/;

export const keepsUnknownFields = { "x-kubernetes-preserve-unknown-fields": true } as const;

/** Converts a JSON Schema in the dialect of OpenAPI 3.0 to a structural one. What that cannot express is left unchecked. */
export function structural(schema: JsonSchema): JsonSchema {
  const { properties, items, additionalProperties: values, anyOf } = schema;
  const result: JsonSchema = Object.fromEntries(Object.entries(schema).filter(([key]) => plainKeyword.test(key)));
  if (result.minimum === Number.MIN_SAFE_INTEGER) delete result.minimum;
  if (result.maximum === Number.MAX_SAFE_INTEGER) delete result.maximum;
  if (result.type === "integer") result.format = "int64";
  if (beyondGo.test(result.pattern ?? "")) delete result.pattern;
  if (result["x-kubernetes-int-or-string"]) return anyOf ? { ...result, anyOf } : result;
  if (!result.type) {
    const isIntOrString = String(anyOf?.map(({ type }) => String(type)).sort()) === "integer,string";
    return { ...result, ...(isIntOrString ? { "x-kubernetes-int-or-string": true } : keepsUnknownFields) };
  }
  if (result.type === "array") return { ...result, items: structural(items ?? {}) };
  const fields = Object.entries(properties ?? {}).map(([name, field]) => [name, structural(field)] as const);
  if (typeof values !== "object") return properties ? { ...result, properties: Object.fromEntries(fields) } : result;
  // A CRD cannot describe both named fields and the values of the others.
  if (fields.length > 0) return { ...result, properties: Object.fromEntries(fields), ...keepsUnknownFields };
  return {
    ...result,
    ...(Object.keys(values).length > 0 ? { additionalProperties: structural(values) } : keepsUnknownFields),
  };
}

/** The fields that every object has. A CRD may not describe their contents. */
export const commonFields = {
  apiVersion: { type: "string" },
  kind: { type: "string" },
  metadata: { type: "object" },
};

export interface CustomKind extends Resource {
  shortNames?: string[];
  columns?: Column[];
  scale?: { specReplicasPath: string; statusReplicasPath: string; labelSelectorPath?: string };
}

export function definitionWith(kind: CustomKind, openAPIV3Schema: JsonSchema) {
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: nameOf(kind) },
    spec: {
      group: kind.group,
      scope: kind.namespaced ? "Namespaced" : "Cluster",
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
          schema: { openAPIV3Schema },
        },
      ],
    },
  };
}
