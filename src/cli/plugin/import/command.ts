/** `kubectl etcd import`: prints the EtcdCluster that takes over from a StatefulSet. It changes nothing. */
import { Command } from "commander";
import { nameProblem } from "../../../api/cluster.ts";
import { clientServiceName } from "../../../controllers/cluster/model/addresses.ts";
import { clusters } from "../../../controllers/shared/kinds.ts";
import { apiVersionOf, type Resource, services } from "../../../runtime/kube/resources.ts";
import { note, print } from "../output.ts";
import { openSession } from "../session.ts";
import { translate } from "./translate.ts";
import { readWorkload, type StatefulSet } from "./workload.ts";

const statefulSets: Resource<StatefulSet> = {
  group: "apps",
  version: "v1",
  kind: "StatefulSet",
  plural: "statefulsets",
  namespaced: true,
};

async function printImport(source: string, flags: { name?: string }, command: Command) {
  const workloadName = /^(?:statefulsets?(?:\.apps)?|sts)\/(.+)$/i.exec(source)?.[1];
  if (!workloadName)
    throw new Error(`name a StatefulSet as statefulset/NAME; for anything else, write spec.import by hand`);
  const session = await openSession(command);
  const { client, namespace } = session;
  const statefulSet = await client.get(statefulSets, { namespace, name: workloadName });
  if (!statefulSet) throw new Error(`there is no StatefulSet "${workloadName}" in namespace ${namespace}; check -n`);
  if (statefulSet.spec?.replicas === 0) throw new Error(`"${workloadName}" has no replicas; scale it up first`);

  const { name = `${workloadName}-cluster` } = flags;
  const problem = nameProblem(name);
  if (problem) throw new Error(`${problem}; choose one with --name`);
  for (const service of [name, clientServiceName(name)]) {
    const taken = await client.get(services, { namespace, name: service });
    if (taken && taken.metadata.labels?.["etcd_cluster"] !== name) {
      throw new Error(
        `a cluster named "${name}" needs the Service ${service}, which exists; choose another with --name`,
      );
    }
  }

  const { spec, notes } = translate(await readWorkload(client, statefulSet), name);
  const manifest = { apiVersion: apiVersionOf(clusters), kind: clusters.kind, metadata: { name, namespace }, spec };
  await print({ output: session.output ?? "yaml" }, manifest, []);
  for (const text of notes) note(`Note: ${text}`);
}

export const importCommand = () =>
  new Command("import")
    .description("print the EtcdCluster that takes over from a StatefulSet")
    .argument("<source>", "statefulset/NAME")
    .option("--name <name>", "the new cluster's name (default: NAME-cluster)")
    .action(printImport);
