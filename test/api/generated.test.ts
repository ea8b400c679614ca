import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { crdFiles } from "../../scripts/crds.ts";
import { reference } from "../../scripts/reference.ts";
import { troubleshooting } from "../../scripts/troubleshooting.ts";
import { proceduresPage } from "../../scripts/procedures.ts";
import { clusterKind } from "../../src/api/cluster.ts";
import { definitionOf, kinds, missingFields, type Schema, schemaOf } from "../../src/api/crd.ts";
import { keepUnknownFields, unknownPodFields, withoutKeptFields } from "../../src/api/unknown-fields.ts";

const files = [...crdFiles, reference, troubleshooting, proceduresPage].map((file) => ({
  ...file,
  name: file.url.pathname.split("/").at(-1),
}));

test.for(files)("$name is what `npm run crds` writes", ({ url, text }) => {
  expect(readFileSync(url, "utf8")).toBe(text);
});

function fieldsOf(schema: Schema | undefined, path: string): [string, Schema][] {
  if (schema?.title) return [];
  if (schema?.items) return fieldsOf(schema.items, `${path}[]`);
  return Object.entries(schema?.properties ?? {}).flatMap(([name, field]): [string, Schema][] => [
    [`${path}.${name}`, field],
    ...fieldsOf(field, `${path}.${name}`),
  ]);
}

test.for(kinds)(
  "every field of $kind is described, is in the reference and, in the spec, has no stored default",
  (kind) => {
    const { spec, status } = schemaOf(kind).properties ?? {};
    const fields = [...fieldsOf(spec, "spec"), ...fieldsOf(status, "status")];
    const pathsWhere = (faulty) => fields.filter(faulty).map(([path]) => path);
    expect(fields.length).toBeGreaterThan(10);
    expect(pathsWhere(([, field]) => !field.description)).toEqual([]);
    expect(pathsWhere(([, field]) => "default" in field)).toEqual(kind === clusterKind ? ["status.state"] : []);
    expect(pathsWhere(([path]) => !reference.text.includes(`| \`${path}\` |`))).toEqual([]);
  },
);

test.for(kinds)("the CRD of $kind replaces a schemaless one, and fits kubectl's annotation", (kind) => {
  expect(definitionOf(kind).spec.preserveUnknownFields).toBe(false);
  expect(JSON.stringify(definitionOf(kind)).length).toBeLessThan(256 * 1024);
});

test("no Kubernetes type brings a default with it, which would change stored specs", () => {
  expect(JSON.stringify(schemaOf(clusterKind).properties.spec)).not.toContain('"default":');
});

const misspelt = {
  pod: { resources: { limit: { memory: "1Gi" }, requests: { cpu: 0.5 } }, tolerations: [{ Key: "a" }] },
};

test("misspelt fields of Kubernetes types are found", () => {
  expect(unknownPodFields(misspelt)).toEqual(["spec.pod.resources.limit", "spec.pod.tolerations.Key"]);
});

test("a CRD keeps exactly the misspelt fields that are in use", () => {
  const schema = schemaOf(clusterKind);
  keepUnknownFields(schema, misspelt);
  expect(missingFields(schema, schemaOf(clusterKind))).toEqual([
    "spec.pod.tolerations.Key",
    "spec.pod.resources.limit",
  ]);
  expect(withoutKeptFields(schema)).toEqual(schemaOf(clusterKind));
});

test("an older schema is recognized by the fields that it lacks", () => {
  const [ours, older] = [schemaOf(clusterKind), schemaOf(clusterKind)];
  delete older.properties?.["spec"]?.properties?.["image"];
  delete older.properties?.["status"]?.properties?.["roster"]?.items?.properties?.["id"];
  expect(missingFields(ours, older)).toEqual(["spec.image", "status.roster.id"]);
  expect(missingFields(older, ours)).toEqual([]);
  expect(missingFields(ours, { type: "object" })).toEqual(expect.arrayContaining(["spec", "status"]));
});
