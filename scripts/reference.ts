/** Writes docs/reference.md from the schemas in src/api. */
import { writeFileSync } from "node:fs";
import { kinds, type Schema, schemaOf } from "../src/api/crd.ts";
import type { Kind } from "../src/api/kind.ts";

const cell = (text: string) => text.replaceAll("|", "\\|").replaceAll("\n", " ");

function typeOf({ title, type = "any", items, additionalProperties: values, enum: choices }: Schema): string {
  if (title) return title;
  if (choices) return choices.map((choice) => `\`${String(choice)}\``).join(", ");
  if (items) return `list of ${typeOf(items)}`;
  return typeof values === "object" ? `map of ${typeOf(values)}` : type;
}

interface Field {
  path: string;
  schema: Schema;
  required: boolean;
}

function fieldsOf(parent: Schema, path: string): Field[] {
  if (parent.title) return [];
  if (parent.items) return fieldsOf(parent.items, `${path}[]`);
  return Object.entries(parent.properties ?? {}).flatMap(([name, schema]) => [
    { path: `${path}.${name}`, schema, required: parent.required?.includes(name) ?? false },
    ...fieldsOf(schema, `${path}.${name}`),
  ]);
}

function table(fields: Field[]): string[] {
  const row = ({ path, schema, required }: Field) =>
    `| \`${path}\` | ${typeOf(schema)}${required ? ", required" : ""} | ${cell(schema.description ?? "")} |`;
  return ["| Field | Type | Meaning |", "| --- | --- | --- |", ...fields.map(row)];
}

function section(kind: Kind): string[] {
  const root = schemaOf(kind);
  const { spec = {}, status = {} } = root.properties ?? {};
  const specFields = fieldsOf(spec, "spec");
  const refusals = [{ path: "", schema: root }, { path: "spec", schema: spec }, ...specFields].flatMap(
    ({ path, schema }) =>
      (schema["x-kubernetes-validations"] ?? []).map(
        ({ message }) => `- ${path && `\`${path}\`: `}${message.replaceAll("*", "\\*")}`,
      ),
  );
  const names = [kind.plural, ...(kind.shortNames ?? [])].map((name) => `\`kubectl get ${name}\``).join(" or ");
  return [
    `## ${kind.kind}`,
    `${kind.description} List them with ${names}.`,
    `### ${kind.kind} spec`,
    table(specFields).join("\n"),
    "The API server refuses a spec that breaks one of these rules:",
    refusals.join("\n"),
    `### ${kind.kind} status`,
    table(fieldsOf(status, "status")).join("\n"),
  ];
}

const introduction = [
  "<!-- Generated from src/api by `npm run crds`. -->",
  "# API reference",
  "All kinds are namespaced, in `etcd.database.coreos.com/v1beta2`. Keys are case-sensitive, and `null` is the same " +
    "as leaving a key out. A type with a capital letter, such as Affinity, is Kubernetes' own type of that name. " +
    "`kubectl explain` prints the same descriptions, and the fields of those types.",
];

export const reference = {
  url: new URL("../docs/reference.md", import.meta.url),
  text: `${[...introduction, ...kinds.flatMap(section)].join("\n\n")}\n`,
};

if (import.meta.main) writeFileSync(reference.url, reference.text);
