/** Installs the CRDs, and keeps the operator from running on older ones, which would drop its fields silently. */
import { Command, Option } from "commander";
import { definitionOf, kinds, missingFields, type Schema, schemaOf } from "../../api/crd.ts";
import { group, type Kind, version } from "../../api/kind.ts";
import { keepUnknownFields, unknownPodFields, withoutKeptFields } from "../../api/unknown-fields.ts";
import { createClient, loadKubeConfig } from "../../framework/index.ts";
import type { Operator } from "../../framework/operator.ts";
import { clusters } from "../../resources/kinds.ts";
import type { KubeClient } from "../../runtime/kube/client.ts";
import { isAlreadyExists, isConflict, isForbidden, isNotFound } from "../../runtime/kube/errors.ts";
import { type CustomResourceDefinition, keyOf } from "../../runtime/kube/objects.ts";
import { customResourceDefinitions, pods, type Resource } from "../../runtime/kube/resources.ts";
import { poll } from "../../runtime/time.ts";
import { definitionsIn } from "../run/load-file.ts";
import { type Connection, withConnectionFlags } from "../runtime-flags.ts";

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
  async function established(isLate: boolean) {
    const { conditions } = (await client.get(customResourceDefinitions, { name }))?.status ?? {};
    const found = conditions?.find(({ type, status }) => type === "Established" && status === "True");
    if (found || !isLate) return found;
    throw new Error(`${name} was not established within 30 s; see kubectl describe crd ${name}`);
  }
  await poll(established, { every: 200, timeout: 30_000 });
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
  async function published(isLate: boolean) {
    const problem = await definitionProblem(operator);
    if (!problem) return true;
    if (!isLate) return undefined;
    throw new Error(`${problem}; run "helm upgrade" or "etcd-operator install-crds" as an administrator`);
  }
  // Schemas are published a moment after their CRDs are established.
  await poll(published, { every: 200, timeout: 5000 });
}

const jobs: Resource = { group: "batch", version: "v1", kind: "Job", plural: "jobs", namespaced: true };

/**
 * Lets the chart's CRD hook complete although a service mesh has injected a sidecar, which never exits. An Indexed Job
 * that is scaled to no completions is complete, and Kubernetes then stops its Pod.
 */
async function endOwnJob(client: KubeClient): Promise<void> {
  const { MY_POD_NAME: name, MY_POD_NAMESPACE: namespace } = process.env;
  const pod = name && namespace ? await client.get(pods, { namespace, name }) : undefined;
  const job = pod?.metadata.ownerReferences?.find(({ kind }) => kind === jobs.kind);
  if (!job || pod?.spec?.containers.length === 1) return;
  await client.patch(jobs, { namespace, name: job.name }, { spec: { completions: 0, parallelism: 0 } });
}

export const crdsCommand = () =>
  new Command("crds")
    .description("print the CRDs, for kubectl apply -f -")
    .argument("[file]", "an operator of your own, whose CRDs are printed instead")
    .action(async (file?: string) => {
      const list = {
        apiVersion: "v1",
        kind: "List",
        items: file ? await definitionsIn(file) : kinds.map(definitionOf),
      };
      await new Promise((written) => process.stdout.write(`${JSON.stringify(list, null, 2)}\n`, written));
    });

export const installCrdsCommand = () =>
  withConnectionFlags(new Command("install-crds"))
    .description("create the CRDs or bring them up to date")
    .addOption(new Option("--end-job").hideHelp())
    .action(async ({ kubeconfig: path, context, requestTimeout: timeout, endJob }: Connection & { endJob?: true }) => {
      const client = createClient(await loadKubeConfig({ path, context }), { timeout });
      for (const line of await installDefinitions(client)) console.log(line);
      if (endJob) await endOwnJob(client);
    });
