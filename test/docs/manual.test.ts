/** Keeps the manual true to the code: its manifests, its links, and its list of labels and annotations. */
import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { inProject } from "../../scripts/project.ts";
import { kinds, type Schema, schemaOf } from "../../src/api/crd.ts";
import { group, type Kind, parseSpec, version } from "../../src/api/kind.ts";

const read = (file: string) => fs.readFileSync(inProject(file), "utf8");
const find = (...patterns: string[]) => fs.globSync(patterns, { cwd: inProject(".") }).sort();

const pages = find("*.md", "docs/*.md");
const codeBlock = /^( *)```(\w*).*\n([^]*?)^\1```$/gm;

/** The YAML that a page shows, in `yaml` blocks and in the here-documents of shell blocks. */
function yamlIn(markdown: string): string[] {
  return [...markdown.matchAll(codeBlock)].flatMap(([, indent, language, indented]) => {
    const code = indented.replace(new RegExp(`^${indent}`, "gm"), "");
    if (language === "yaml") return code;
    return [...code.matchAll(/kubectl .*<<-?'?EOF'?\n([^]*?)^EOF$/gm)].map(([, text]) => text);
  });
}

const documentsIn = (yaml: string) =>
  parseAllDocuments(yaml).map((document) => {
    if (document.errors.length > 0) throw document.errors[0];
    return document.toJS();
  });

const typeOf = (value: unknown) => (Array.isArray(value) ? "array" : value === null ? "null" : typeof value);

/** Unknown fields, which zod would drop silently, and values of the wrong type. */
function schemaProblems(schema: Schema, value, at: string): string[] {
  const type = Number.isInteger(value) && schema.type === "integer" ? "integer" : typeOf(value);
  if (schema.type && schema.type !== type) return [`${at} must be of type ${schema.type}`];
  if (schema.enum && !schema.enum.includes(value)) return [`${at} must be one of ${schema.enum.join(", ")}`];
  if (schema.items) return value.flatMap((item, index) => schemaProblems(schema.items!, item, `${at}[${index}]`));
  if (type !== "object" || (schema["x-kubernetes-preserve-unknown-fields"] && !schema.properties)) return [];
  return Object.entries(value).flatMap(([name, inner]) => {
    const field = schema.properties?.[name] ?? schema.additionalProperties;
    return typeof field === "object" ? schemaProblems(field, inner, `${at}.${name}`) : `${at}.${name} is unknown`;
  });
}

/** A fragment may leave out required fields of the spec, and so is not held to the rules that span several fields. */
function problemsAs(kind: Kind, shown): string[] {
  // The API server has its own schema for metadata.
  const { metadata: _metadata, ...rest } = shown;
  const problems = schemaProblems(schemaOf(kind), rest, kind.kind);
  if (shown.kind) {
    const parsed = parseSpec(kind.spec, shown.spec);
    return [
      ...problems,
      ...(parsed.ok ? [] : [parsed.problem]),
      ...(shown.apiVersion === `${group}/${version}` ? [] : [`apiVersion must be ${group}/${version}`]),
    ];
  }
  const issues = kind.spec.safeParse(shown.spec ?? {}).error?.issues ?? [];
  const inShownFields = issues.filter(({ path: [field] }) => field !== undefined && field in (shown.spec ?? {}));
  return [...problems, ...inShownFields.map((issue) => `${kind.kind}.spec.${issue.path.join(".")}: ${issue.message}`)];
}

/** A fragment does not say which kind it belongs to, so it must fit one of them. */
function problemsOf(shown): string[] {
  const candidates = kinds.filter(({ kind }) => !shown.kind || shown.kind === kind);
  if (candidates.length === 0) return [`${shown.kind} is not a kind of ${group}`];
  return candidates.map((kind) => problemsAs(kind, shown)).sort((a, b) => a.length - b.length)[0];
}

const isOurs = (shown) =>
  shown?.kind
    ? shown.apiVersion?.startsWith(group) || kinds.some(({ kind }) => kind === shown.kind)
    : Boolean(shown?.spec ?? shown?.status);

describe("manifests", () => {
  const manifests = [
    ...pages.flatMap((file) => yamlIn(read(file)).map((yaml) => ({ file, yaml }))),
    ...find("deploy/examples/*.yaml").map((file) => ({ file, yaml: read(file) })),
  ].flatMap(({ file, yaml }) =>
    documentsIn(yaml)
      .filter(isOurs)
      .map((shown) => ({ file, shown, title: shown.kind ?? Object.keys(shown.spec ?? shown.status).join(", ") })),
  );

  test("the manual shows each kind, and fragments of a spec", () => {
    const shownKinds = new Set(manifests.map(({ shown }) => shown.kind));
    expect(shownKinds).toEqual(new Set([...kinds.map(({ kind }) => kind), undefined]));
  });

  test.for(manifests)("$file: $title fits the CRD", ({ shown }) => {
    expect(problemsOf(shown)).toEqual([]);
  });

  test.for([
    ["an unknown field", "spec: { maintenance: { compaction: { retension: 1h } } }"],
    ["an unknown field in a list", "spec: { auth: { roles: [{ name: a, rights: [] }] } }"],
    ["a value of the wrong type", "spec: { size: three }"],
    ["an invalid value", "spec: { quota: lots }"],
    ["fields of two kinds", "spec: { size: 3, compression: zstd }"],
    ["a missing field", `{ apiVersion: ${group}/${version}, kind: EtcdCluster, spec: {} }`],
    ["a misspelt kind", `{ apiVersion: ${group}/${version}, kind: EtcdClutser, spec: { size: 3 } }`],
  ])("the check finds %s", ([, yaml]) => {
    expect(documentsIn(yaml).filter(isOurs).flatMap(problemsOf)).not.toEqual([]);
  });

  test("no two EtcdBackups share a path", () => {
    const backups = manifests.filter(({ shown }) => shown.kind === "EtcdBackup");
    const filesByPath = Map.groupBy(backups, ({ shown: { spec } }) => (spec.s3 ?? spec.abs)?.path);
    const shared = [...filesByPath].filter(([, users]) => users.length > 1);
    expect(shared.map(([at, users]) => `${at} is in ${users.map(({ file }) => file).join(" and ")}`)).toEqual([]);
  });
});

describe("links", () => {
  const proseOf = (file: string) => read(file).replace(codeBlock, "");

  /** The anchors that GitHub gives to headings. It numbers a heading that is repeated. */
  function anchorsOf(file: string): string[] {
    const slugs = [...proseOf(file).matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
      heading
        .replace(/\]\(.*?\)/g, "")
        .toLowerCase()
        .replace(/[^\p{L}\p{N} _-]/gu, "")
        .replaceAll(" ", "-"),
    );
    return slugs.map((slug, index) => {
      const repeats = slugs.slice(0, index).filter((earlier) => earlier === slug).length;
      return repeats > 0 ? `${slug}-${repeats}` : slug;
    });
  }

  function linksOf(page: string): string[] {
    const prose = proseOf(page).replace(/`[^`\n]*`/g, "");
    const links = [...prose.matchAll(/\]\(([^)\s]+)|^\[[^\]]+\]: (\S+)/gm)].map(([, inline, named]) => inline ?? named);
    return links.filter((link) => !/^[a-z]+:/.test(link));
  }

  function resolves(page: string, link: string): boolean {
    const [file, anchor] = link.split("#");
    const target = file ? path.join(path.dirname(page), file) : page;
    return fs.existsSync(inProject(target)) && (!anchor || anchorsOf(target).includes(anchor));
  }

  test.for(pages)("every relative link in %s resolves", (page) => {
    expect(linksOf(page).filter((link) => !resolves(page, link))).toEqual([]);
  });
});

test("annotations.md names every label and annotation in the source", () => {
  const keys = find("src/**/*.ts").flatMap((file) =>
    [...read(file).matchAll(/\bqualified\(\s*"([^"]+)"/g)].map(([, key]) => key),
  );
  const page = read("docs/annotations.md");

  expect(keys).toContain("scope");
  expect(keys.filter((key) => !page.includes(`\`${key}\``))).toEqual([]);
});
