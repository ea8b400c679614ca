/** Lets the chart's CRD hook complete although a service mesh has injected a sidecar, which never exits. */
import { type KubeClient, pods, type Resource } from "../framework/index.ts";

const jobs: Resource = { group: "batch", version: "v1", kind: "Job", plural: "jobs", namespaced: true };

/** An Indexed Job that is scaled to no completions is complete, and Kubernetes then stops its Pod. */
export async function endOwnJob(client: KubeClient): Promise<void> {
  const { MY_POD_NAME: name, MY_POD_NAMESPACE: namespace } = process.env;
  const pod = name && namespace ? await client.get(pods, { namespace, name }) : undefined;
  const job = pod?.metadata.ownerReferences?.find(({ kind }) => kind === jobs.kind);
  if (!job || pod?.spec?.containers.length === 1) return;
  await client.patch(jobs, { namespace, name: job.name }, { spec: { completions: 0, parallelism: 0 } });
}
