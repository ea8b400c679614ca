// Runs the operator's image in a Pod that the scenario defines, as manifests other than the chart do.
import { holdersOf, shareOf } from "../../src/runtime/lease-holders.ts";
import type { Json } from "../lab/api.ts";
import { eventually, operatorImage } from "../support/index.ts";
import type { Namespace } from "../support/namespace.ts";

const rbac = "rbac.authorization.k8s.io";

/** Makes a service account that has these rules in the namespace. */
export async function accountWith(namespace: Namespace, name: string, rules: object[]): Promise<string> {
  const metadata = { name };
  await namespace.apply({ apiVersion: "v1", kind: "ServiceAccount", metadata });
  await namespace.apply({ apiVersion: `${rbac}/v1`, kind: "Role", metadata, rules });
  await namespace.apply({
    apiVersion: `${rbac}/v1`,
    kind: "RoleBinding",
    metadata,
    roleRef: { apiGroup: rbac, kind: "Role", name },
    subjects: [{ kind: "ServiceAccount", name, namespace: namespace.name }],
  });
  return name;
}

/** One container for each command, with the variables that the CoreOS operator required. */
export function startCommands(
  namespace: Namespace,
  name: string,
  account: string,
  commands: string[][],
): Promise<Json> {
  const env = [
    { name: "MY_POD_NAMESPACE", valueFrom: { fieldRef: { fieldPath: "metadata.namespace" } } },
    { name: "MY_POD_NAME", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
  ];
  const containers = commands.map((command) => ({ name: command[0], image: operatorImage, command, env }));
  const spec = { serviceAccountName: account, restartPolicy: "Never", containers };
  return namespace.apply({ apiVersion: "v1", kind: "Pod", metadata: { name }, spec });
}

export async function runCommand(namespace: Namespace, name: string, account: string, command: string[]) {
  await startCommands(namespace, name, account, [command]);
  const { exitCode } = await eventually(
    async () => (await namespace.get("pods", name)).status.containerStatuses?.[0].state.terminated ?? false,
  );
  return { exitCode, output: await namespace.logs(name) };
}

export const holderOf = async (namespace: Namespace, lease = "etcd-operator"): Promise<string | undefined> =>
  (await namespace.get("leases", lease))?.spec.holderIdentity;

/** The Pod that has a cluster's share of the Lease, if one does. */
export async function replicaOf(namespace: Namespace, cluster: string, name = "etcd-operator") {
  const lease = await namespace.get("leases", name);
  const share = shareOf(`${namespace.name}/${cluster}`);
  return lease ? holdersOf(lease).holders.find(({ shares }) => shares & share)?.identity : undefined;
}
