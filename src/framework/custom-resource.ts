/** A kind that an operator defines. One schema gives its CRD, its type, and the check before each handler. */
import {
  commonFields,
  type CustomKind,
  definitionWith,
  type JsonSchema,
  keepsUnknownFields,
  structural,
} from "../runtime/kube/crd.ts";
import { messageOf } from "../runtime/kube/errors.ts";
import type { CustomResourceDefinition, KubeObject } from "../runtime/kube/objects.ts";
import type { Resource } from "../runtime/kube/resources.ts";
import type { Schema } from "./handlers/filters.ts";

/** A schema that can also describe itself, as https://standardschema.dev/json-schema defines. */
type DescribedSchema<Body> = Schema<Body> & {
  readonly "~standard": { readonly jsonSchema: { readonly input: (options: { target: "openapi-3.0" }) => object } };
};

export interface CustomResourceOptions<Body> extends Pick<
  CustomKind,
  "group" | "kind" | "shortNames" | "columns" | "scale"
> {
  /** `v1` by default. */
  version?: string;
  /** By default, the kind in lower case with an s. */
  plural?: string;
  /** True by default. */
  namespaced?: boolean;
  /** Describes the whole object, as in `z.object({ spec })`. */
  schema: DescribedSchema<Body>;
}

export interface CustomResource<T extends KubeObject = KubeObject> extends Resource<T> {
  schema: Schema;
  definition: CustomResourceDefinition;
}

export function customResource<Body>(
  options: CustomResourceOptions<Body>,
): CustomResource<Omit<Body, "metadata"> & KubeObject> {
  const { group, kind, schema, version = "v1", namespaced = true } = options;
  if (!/^[A-Z][A-Za-z0-9]*$/.test(kind)) throw new Error(`"${kind}" is not a kind; use a name such as Greeting`);
  if (!/^[-a-z0-9]+(\.[-a-z0-9]+)+$/.test(group))
    throw new Error(`the group of ${kind} must be a domain such as example.com, not "${group}"`);
  const resource = { group, version, kind, plural: options.plural ?? `${kind.toLowerCase()}s`, namespaced };
  const { properties = {}, required, ...root } = structural(describe(kind, schema));
  // Handlers' results are stored in the status, beside whatever the schema describes there.
  const status = { type: "object", ...properties["status"], ...keepsUnknownFields };
  const whole = {
    ...root,
    // The API server drops the status of a new object, so requiring one would refuse them all.
    required: required?.filter((field) => field !== "status"),
    properties: { ...properties, ...commonFields, status },
  };
  const definition = definitionWith({ ...options, ...resource }, whole) as CustomResourceDefinition;
  return { ...resource, schema, definition };
}

function describe(kind: string, schema: DescribedSchema<unknown> | undefined): JsonSchema {
  const converter = schema?.["~standard"]?.jsonSchema;
  if (!converter)
    throw new Error(`the schema of ${kind} must be a Standard JSON Schema, such as one made by zod 4.2 or later`);
  try {
    const described: JsonSchema = converter.input({ target: "openapi-3.0" });
    if (described.type !== "object") throw new Error("it must describe an object, as in z.object({ spec })");
    return described;
  } catch (error) {
    throw new Error(`the schema of ${kind} cannot become a CRD: ${messageOf(error)}`);
  }
}

export const isCustomResource = (value: unknown): value is CustomResource =>
  typeof value === "object" && value !== null && "definition" in value;
