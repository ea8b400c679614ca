// Writes src/api/kubernetes-schemas.json from the API server that kubectl reaches. Run it to follow a newer Kubernetes:
//   npm run lab -- run node scripts/kubernetes-schemas.ts
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { inProject } from "./project.ts";

const embeddedTypes = [
  "Affinity",
  "EmptyDirVolumeSource",
  "EnvVarSource",
  "HostAlias",
  "PersistentVolumeClaimSpec",
  "PodDNSConfig",
  "PodSecurityContext",
  "ResourceRequirements",
  "SecurityContext",
  "Toleration",
  "TopologySpreadConstraint",
  "VolumeMount",
];

/** The CRD has these without descriptions, as src/api/crd.ts explains. */
const largeTypes = ["Container", "Volume"];

interface Source {
  $ref?: string;
  allOf?: Source[];
  type?: string;
  description?: string;
  items?: Source;
  additionalProperties?: Source;
  properties?: Record<string, Source>;
}

const get = (path: string) =>
  JSON.parse(execFileSync("kubectl", ["get", "--raw", path], { maxBuffer: 2 ** 26 }).toString());
const served: Record<string, Source> = get("/openapi/v3/api/v1").components.schemas;
const types: Record<string, object> = {};

/** Whole descriptions would make the CRD too large for `kubectl apply`. */
const firstSentence = (text?: string) => text?.split(/(?<=(?<!e\.g|i\.e|Ex)\.)\s+(?=[A-Z])|\n/)[0];

/** Defaults, enums and required fields are left out, so that the API server neither changes nor refuses a stored spec. */
function trimmed(source: Source, described: boolean): object {
  const { type, items, additionalProperties, properties } = source;
  const description = described ? firstSentence(source.description) : undefined;
  const id = (source.allOf?.[0] ?? source).$ref?.split("/").at(-1);
  if (id) return { ...reference(id, described), description };
  return {
    type,
    description,
    items: items && trimmed(items, described),
    additionalProperties: additionalProperties && trimmed(additionalProperties, described),
    properties:
      properties &&
      Object.fromEntries(Object.entries(properties).map(([key, field]) => [key, trimmed(field, described)])),
  };
}

function reference(id: string, described: boolean): object {
  const source = served[id];
  if (!source) throw new Error(`the API server has no schema ${id}`);
  // A quantity may also be a fraction, as in `cpu: 0.5`, which x-kubernetes-int-or-string would refuse.
  if (!source.properties)
    return source.type === "string" ? { type: "string" } : { "x-kubernetes-preserve-unknown-fields": true };
  const title = id.split(".").at(-1) ?? id;
  types[title] ??= trimmed({ ...source, description: undefined }, described);
  return { title };
}

for (const name of embeddedTypes) reference(`io.k8s.api.core.v1.${name}`, true);
for (const name of largeTypes) reference(`io.k8s.api.core.v1.${name}`, false);
const source = `The OpenAPI schemas of Kubernetes ${get("/version").gitVersion}, by The Kubernetes Authors (Apache-2.0).`;
writeFileSync(inProject("src/api/kubernetes-schemas.json"), `${JSON.stringify({ source, types }, null, 2)}\n`);
