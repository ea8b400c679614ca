import { expect, test } from "vitest";
import { z } from "zod";
import { customResource } from "../../src/framework/index.ts";

const define = (schema, more = {}) => customResource({ group: "example.com", kind: "Thing", schema, ...more });
const rootOf = (schema) => define(schema).definition.spec.versions[0].schema.openAPIV3Schema;
const unchecked = { "x-kubernetes-preserve-unknown-fields": true };

test.for([
  ["a whole number", z.int().min(1), { type: "integer", format: "int64", minimum: 1 }],
  ["a number or a string", z.union([z.int(), z.string()]), { "x-kubernetes-int-or-string": true }],
  ["another union", z.union([z.boolean(), z.object({})]), unchecked],
  ["a map", z.record(z.string(), z.boolean()), { type: "object", additionalProperties: { type: "boolean" } }],
  ["a strict object", z.strictObject({}), { type: "object", properties: {} }],
  ["a pattern that Go cannot read", z.string().regex(/^(?!x)/), { type: "string" }],
  ["a pattern that it can", z.string().regex(/^x/), { type: "string", pattern: "^x" }],
])("%s becomes a structural schema", ([, field, expected]) => {
  expect(rootOf(z.object({ spec: field })).properties.spec).toEqual(expected);
});

test("the status is never required, and has room for handlers' results", () => {
  const root = rootOf(z.object({ spec: z.object({}), status: z.object({ phase: z.string().optional() }) }));
  expect(root.required).toEqual(["spec"]);
  expect(root.properties.status).toEqual({ type: "object", properties: { phase: { type: "string" } }, ...unchecked });
});

test.for([
  [z.object({}), { group: "example" }, "must be a domain"],
  [z.object({}), { kind: "things" }, "is not a kind"],
  [z.string(), {}, "must describe an object"],
  [z.object({ spec: z.date() }), {}, "the schema of Thing cannot become a CRD"],
  [{ "~standard": { validate: () => ({ value: {} }) } }, {}, "must be a Standard JSON Schema"],
])("a definition that cannot work is refused: %#", ([schema, more, cure]) => {
  expect(() => define(schema, more)).toThrow(cure);
});
