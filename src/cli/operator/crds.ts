/** Installs the CRDs, and keeps the operator from running on older ones, which would drop its fields silently. */
import { definitionOf, kinds, missingFields, type Schema, schemaOf } from "../../api/crd.ts";
import { group, type Kind, version } from "../../api/kind.ts";
import { keepUnknownFields, unknownPodFields, withoutKeptFields } from "../../api/unknown-fields.ts";
import {
  type CustomResourceDefinition,
  customResourceDefinitions,
  isNotFound,
  isAlreadyExists,
  isConflict,
  type KubeClient,
  type Operator,
} from "../../framework/index.ts";
import { clusters } from "../../resources/kinds.ts";
import { isForbidden } from "../../runtime/kube/errors.ts";
import { keyOf } from "../../runtime/kube/objects.ts";
import { poll } from "../../runtime/time.ts";

/** Polls until `problem` returns nothing. If the time runs out first, returns the last problem. */
async function pollUntilClear(seconds: number, problem: () => Promise<string | undefined>) {
  async function check(isLate: boolean) {
    const found = await problem();
    return !found || isLate ? { found } : undefined;
  }
  return (await poll(check, { every: 200, timeout: seconds * 1000 })).found;
}

const schemaIn = ({ spec }: CustomResourceDefinition) =>
  spec?.versions.find(({ name }) => name === version)?.schema?.openAPIV3Schema as Schema | undefined;

function isNewer(stored: CustomResourceDefinition, kind: Kind): boolean {
  const [schema, ours] = [withoutKeptFields(schemaIn(stored) ?? {}), schemaOf(kind)];
  return missingFields(ours, schema).length === 0 && missingFields(schema, ours).length > 0;
}

/** Changes `wanted` so that it drops nothing from a stored cluster, and returns a warning for each such cluster. */
async function keepFieldsInUse(client: KubeClient, stored: CustomResourceDefinition, wanted: CustomResourceDefinition) {
  // The CoreOS operator's CRD has no schema, and its Pods have no template hash that could change.
  if (!schemaIn(stored)?.properties?.["spec"]?.properties?.["pod"]) return [];
  const all = await client.list(clusters).catch((error: unknown) => (isForbidden(error) ? [] : Promise.reject(error)));
  return all.flatMap(({ metadata, spec }) => {
    const paths = unknownPodFields(spec);
    keepUnknownFields(schemaIn(wanted) ?? {}, spec);
    return paths.length > 0
      ? `\nEtcdCluster ${keyOf(metadata)} has fields that have no effect: ${paths.join(", ")}`
      : [];
  });
}

async function install(client: KubeClient, kind: Kind): Promise<string> {
  const wanted = definitionOf(kind) as CustomResourceDefinition;
  const { name } = wanted.metadata;
  const stored = await client.get(customResourceDefinitions, { name });
  if (stored && isNewer(stored, kind)) return `${name} is newer than this release's, and was left alone`;
  const warnings = stored ? await keepFieldsInUse(client, stored, wanted) : [];
  try {
    if (stored) await client.replace(customResourceDefinitions, { ...stored, spec: wanted.spec });
    else await client.create(customResourceDefinitions, wanted);
  } catch (error) {
    // Another Helm release, in another namespace, may be installing the CRDs at the same time.
    if (isConflict(error) || isAlreadyExists(error)) return install(client, kind);
    throw error;
  }
  const problem = await pollUntilClear(30, async () => {
    const { conditions = [] } = (await client.get(customResourceDefinitions, { name }))?.status ?? {};
    const established = conditions?.some(({ type, status }) => type === "Established" && status === "True");
    return established ? undefined : `${name} was not established within 30 s; see kubectl describe crd ${name}`;
  });
  if (problem) throw new Error(problem);
  return `${name} is up to date${warnings.join("")}`;
}

export const installDefinitions = (client: KubeClient) => Promise.all(kinds.map((kind) => install(client, kind)));

/** Says which CRD is missing or out of date. It reads the OpenAPI schemas, which needs no RBAC permission. */
export async function definitionProblem({ server }: Operator): Promise<string | undefined> {
  const served = await server
    .request<{ components?: { schemas?: Record<string, Schema> } }>({ path: `/openapi/v3/apis/${group}/${version}` })
    .catch((error: unknown) => (isNotFound(error) ? undefined : Promise.reject(error)));
  const prefix = `${group.split(".").reverse().join(".")}.${version}`;
  for (const kind of kinds) {
    const schema = served?.components?.schemas?.[`${prefix}.${kind.kind}`];
    if (!schema) return `the CRD ${kind.plural}.${group} is not installed`;
    const missing = missingFields(schemaOf(kind), schema).filter((path) => /^(spec|status)/.test(path));
    if (missing.length === 0) continue;
    const some = missing.slice(0, 3).join(", ") + (missing.length > 3 ? ` and ${missing.length - 3} more` : "");
    return `the CRD ${kind.plural}.${group} is older than this operator: it lacks ${some}`;
  }
  return undefined;
}

export async function requireDefinitions(operator: Operator): Promise<void> {
  // Schemas are published a moment after their CRDs are established.
  const problem = await pollUntilClear(5, () => definitionProblem(operator));
  if (problem) throw new Error(`${problem}; run "helm upgrade" or "etcd-operator install-crds" as an administrator`);
}
