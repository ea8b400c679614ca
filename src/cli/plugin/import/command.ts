/** `kubectl etcd import`: prints the EtcdCluster that takes over from a running etcd. It changes nothing. */
import { Command } from "commander";
import { nameProblem } from "../../../api/cluster.ts";
import { clientServiceName } from "../../../resources/cluster/addresses.ts";
import { clusters } from "../../../resources/kinds.ts";
import { apiVersionOf, type Resource, services } from "../../../runtime/kube/resources.ts";
import { note, print } from "../../output.ts";
import { findCluster, memberPods } from "../shared/clusters.ts";
import { openSession, type Session } from "../shared/session.ts";
import { successorOf, type Target } from "./from-etcd-cluster.ts";
import { translate } from "./from-stateful-set.ts";
import { readWorkload, type StatefulSet } from "./read-stateful-set.ts";

const statefulSets: Resource<StatefulSet> = {
  group: "apps",
  version: "v1",
  kind: "StatefulSet",
  plural: "statefulsets",
  namespaced: true,
};

async function fromStatefulSet({ client, namespace }: Session, name: string, target: Target) {
  if (target.namespace !== namespace) throw new Error("--to-namespace is only for an EtcdCluster");
  const statefulSet = await client.get(statefulSets, { namespace, name });
  if (!statefulSet) throw new Error(`there is no StatefulSet "${name}" in namespace ${namespace}; check -n`);
  if (statefulSet.spec?.replicas === 0) throw new Error(`"${name}" has no replicas; scale it up first`);
  return translate(await readWorkload(client, statefulSet), target.name);
}

async function fromEtcdCluster(session: Session, name: string, target: Target) {
  const source = await findCluster(session, name);
  if (target.name === name && target.namespace === source.namespace)
    throw new Error("the new cluster needs another name or namespace; pass --name or --to-namespace");
  const [member] = await memberPods(session, source);
  if (!member) throw new Error(`"${name}" has no member Pod; only a running cluster can be imported`);
  return successorOf(source, member, target);
}

async function printImport(source: string, flags: { name?: string; toNamespace?: string }, command: Command) {
  const [, statefulSet, etcdCluster] =
    /^(?:(?:statefulsets?(?:\.apps)?|sts)\/(.+)|etcd(?:clusters?)?\/(.+))$/i.exec(source) ?? [];
  const sourceName = statefulSet ?? etcdCluster;
  if (!sourceName)
    throw new Error(
      "name the source as statefulset/NAME or etcdcluster/NAME; for anything else, write spec.import by hand",
    );
  const session = await openSession(command);
  const { toNamespace: namespace = session.namespace } = flags;
  const { name = namespace === session.namespace ? `${sourceName}-cluster` : sourceName } = flags;
  const problem = nameProblem(name);
  if (problem) throw new Error(`${problem}; choose one with --name`);
  const { spec, notes } = await (statefulSet ? fromStatefulSet : fromEtcdCluster)(session, sourceName, {
    name,
    namespace,
  });

  for (const service of [name, clientServiceName(name)]) {
    const taken = await session.client.get(services, { namespace, name: service });
    if (taken && taken.metadata.labels?.["etcd_cluster"] !== name) {
      throw new Error(
        `a cluster named "${name}" needs the Service ${service}, which exists; choose another with --name`,
      );
    }
  }
  const manifest = { apiVersion: apiVersionOf(clusters), kind: clusters.kind, metadata: { name, namespace }, spec };
  await print({ output: session.output ?? "yaml" }, manifest, []);
  for (const text of notes) note(`Note: ${text}`);
}

export const importCommand = () =>
  new Command("import")
    .description("print the EtcdCluster that takes over from a StatefulSet or from another EtcdCluster")
    .argument("<source>", "statefulset/NAME or etcdcluster/NAME")
    .option("--name <name>", "the new cluster's name (default: NAME-cluster, or NAME in another namespace)")
    .option("--to-namespace <namespace>", "the namespace that an EtcdCluster moves to")
    .action(printImport);
