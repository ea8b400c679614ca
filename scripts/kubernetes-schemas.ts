// Writes src/api/kubernetes-schemas.json from the API server that kubectl reaches. Run it to follow a newer Kubernetes:
//   npm run lab -- run node scripts/kubernetes-schemas.ts
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { inProject } from "./project.ts";

const embeddedTypes = [
  "Affinity",
  "Container",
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
  "Volume",
  "VolumeMount",
];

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
function trimmed(source: Source): object {
  const { type, items, additionalProperties, properties } = source;
  const description = firstSentence(source.description);
  const id = (source.allOf?.[0] ?? source).$ref?.split("/").at(-1);
  if (id) return { ...reference(id), description };
  return {
    type,
    description,
    items: items && trimmed(items),
    additionalProperties: additionalProperties && trimmed(additionalProperties),
    properties:
      properties && Object.fromEntries(Object.entries(properties).map(([key, field]) => [key, trimmed(field)])),
  };
}

function reference(id: string): object {
  const source = served[id];
  if (!source) throw new Error(`the API server has no schema ${id}`);
  // A quantity may also be a fraction, as in `cpu: 0.5`, which x-kubernetes-int-or-string would refuse.
  if (!source.properties)
    return source.type === "string" ? { type: "string" } : { "x-kubernetes-preserve-unknown-fields": true };
  const title = id.split(".").at(-1) ?? id;
  types[title] ??= trimmed({ ...source, description: undefined });
  return { title };
}

for (const name of embeddedTypes) reference(`io.k8s.api.core.v1.${name}`);
const source = `The OpenAPI schemas of Kubernetes ${get("/version").gitVersion}, by The Kubernetes Authors (Apache-2.0).`;
writeFileSync(inProject("src/api/kubernetes-schemas.json"), `${JSON.stringify({ source, types }, null, 2)}\n`);
