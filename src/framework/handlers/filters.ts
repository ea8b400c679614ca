/** Decides whether a handler applies to an object. All of the handler's filters must match. */
import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../../runtime/kube/objects.ts";
import { at, type Json, type Path } from "./json.ts";

export const present: unique symbol = Symbol("present");
export const absent: unique symbol = Symbol("absent");

export type Match<Value> =
  (unknown extends Value ? Json : Value) | typeof present | typeof absent | ((value: Value | undefined) => boolean);

/** The part of https://standardschema.dev that is used here. Zod, Valibot and ArkType all have it. */
export interface Schema<Output = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Validation<Output> | Promise<Validation<Output>>;
    readonly types?: { readonly output: Output } | undefined;
  };
}

type Validation<Output> =
  | { readonly value: Output; readonly issues?: undefined }
  | { readonly issues: readonly { message: string; path?: readonly (PropertyKey | { key: PropertyKey })[] }[] };

export interface Filters {
  schema?: Schema;
  labels?: Record<string, Match<string>>;
  annotations?: Record<string, Match<string>>;
  when?: (context: { body: KubeObject; param: unknown }) => boolean;
  param?: unknown;
  field?: Path;
  value?: Match<unknown>;
  old?: Match<unknown>;
  new?: Match<unknown>;
}

/** An object that does not fit a handler's schema. */
export class SchemaError extends Error {
  override name = "SchemaError";
}

export function matches(match: Match<never> | Match<unknown> | Match<string>, value: unknown): boolean {
  if (match === present) return value !== undefined;
  if (match === absent) return value === undefined;
  return typeof match === "function" ? (match as (value: unknown) => boolean)(value) : isDeepStrictEqual(match, value);
}

/**
 * Checks every filter except the field filters. Throws a `SchemaError` if the labels and annotations match but the
 * schema does not.
 */
export function selects({ labels, annotations, schema, when, param }: Filters, object: KubeObject): boolean {
  const all = (wanted: Filters["labels"] = {}, actual: unknown) =>
    Object.entries(wanted).every(([key, match]) => matches(match, at(actual, [key])));
  if (!all(labels, object.metadata.labels) || !all(annotations, object.metadata.annotations)) return false;
  const body = parsed(schema, object);
  return when?.({ body, param }) ?? true;
}

export const hasValue = ({ field, value = present }: Filters, object: unknown) =>
  !field || matches(value, at(object, field));

/** Checks the field filters against both sides of a change. */
export function acceptsChange(filters: Filters, old: unknown, now: unknown): boolean {
  if (!filters.field) return true;
  if (filters.value !== undefined) return matches(filters.value, old) || matches(filters.value, now);
  return (
    (filters.old === undefined || matches(filters.old, old)) && (filters.new === undefined || matches(filters.new, now))
  );
}

/** The object with the schema's defaults and transforms applied. Its metadata is always complete. */
export function parsed(schema: Schema | undefined, object: KubeObject): KubeObject {
  if (!schema) return object;
  const result = schema["~standard"].validate(object);
  if (result instanceof Promise) {
    // Zod answers with a rejected promise when a refinement throws.
    result.catch(() => undefined);
    throw new SchemaError("the schema threw or is asynchronous; a handler's schema must answer at once");
  }
  if (!result.issues) return { ...object, ...(result.value as object), metadata: object.metadata };
  const problems = result.issues.map(({ path = [], message }) => {
    const keys = path.map((key) => String(typeof key === "object" ? key.key : key));
    return `${keys.join(".") || "the object"}: ${message}`;
  });
  throw new SchemaError(problems.join("; "));
}
