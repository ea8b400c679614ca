/** `kubectl etcd doctor`: reads what the checks need, and prints their findings. It changes no cluster. */
import { Command } from "commander";
import { qualified } from "../../../api/kind.ts";
import { type KubeObject, type Resource, secrets } from "../../../framework/index.ts";
import { certificateDates, readTls } from "../../../resources/cluster/tls/read-secrets.ts";
import { inBatches } from "../../../snapshots/catalog/catalog.ts";
import { note, paint, plain, print } from "../../output.ts";
import { backsUp, findBackups } from "../shared/backups.ts";
import { type Cluster, findClusters, unlessForbidden } from "../shared/clusters.ts";
import { canSeeOperators, findOperators } from "../shared/operators.ts";
import { describeNamespace, openSession, type Session } from "../shared/session.ts";
import { type CheckInput, type Finding, findingsOf } from "./checks.ts";
import { readLoad } from "./load.ts";

type Binding = KubeObject & {
  spec?: { matchResources?: { namespaceSelector?: { matchLabels?: Record<string, string> } } };
};

const bindings: Resource<Binding> = {
  group: "admissionregistration.k8s.io",
  version: "v1",
  kind: "ValidatingAdmissionPolicyBinding",
  plural: "validatingadmissionpolicybindings",
  namespaced: false,
};

const covers = ({ spec }: Binding, namespace: string) =>
  (spec?.matchResources?.namespaceSelector?.matchLabels?.["kubernetes.io/metadata.name"] ?? namespace) === namespace;

async function certificatesOf({ client }: Session, cluster: Cluster): Promise<CheckInput["certificates"]> {
  const { spec, namespace } = cluster;
  const dates = spec ? certificateDates(await readTls(client, { ...cluster, spec }, Date.now())) : [];
  return inBatches(dates, async (dated) => {
    if (spec?.TLS?.auto) return { ...dated, renewed: true };
    const secret = await client.get(secrets, { namespace, name: dated.secret });
    return {
      ...dated,
      renewed: dated.use !== "ca" && "cert-manager.io/certificate-name" in (secret?.metadata.annotations ?? {}),
    };
  });
}

function skippedIn({ cluster, operators, backups, certificates, deletionPolicyBound }: CheckInput): string[] {
  return [
    !canSeeOperators(cluster, operators) && "whether an operator runs (list leases)",
    !backups && "backups (list etcdbackups)",
    !certificates && "certificates (get secrets)",
    cluster.spec?.deletionProtection &&
      deletionPolicyBound === undefined &&
      `deletionProtection (list ${bindings.plural})`,
  ].filter((description) => typeof description === "string");
}

type Report = { namespace: string; name: string; findings: Finding[]; skipped: string[] };

function linesOf({ namespace, name, findings, skipped }: Report) {
  const count = findings.length;
  const verdict =
    count === 0 ? paint("green", "no problem found") : paint("red", `${count} problem${count > 1 ? "s" : ""}`);
  return [
    `${paint("bold", `${namespace}/${name}`)}: ${verdict}`,
    ...findings.flatMap(({ problem, cure }) => [`  - ${plain(problem)}`, `    Cure: ${plain(cure)}`]),
    ...(skipped.length > 0 ? [`  Not checked, for lack of RBAC: ${skipped.join("; ")}`] : []),
  ];
}

async function doctor(name: string | undefined, flags: { snapshot: boolean }, command: Command) {
  const session = await openSession(command);
  const clusters = await findClusters(session, name);
  const [backups, operators, policyBindings] = await Promise.all([
    unlessForbidden(findBackups(session)),
    findOperators(session),
    unlessForbidden(session.client.list(bindings, { labelSelector: `${qualified("protects")}=etcdclusters` })),
  ]);
  const items = await inBatches(clusters, async (cluster) => {
    const { name, namespace } = cluster;
    const { load, skipped, warnings } = await readLoad(session, cluster, {
      snapshot: flags.snapshot && clusters.length === 1,
    });
    const input = {
      ...load,
      cluster,
      operators,
      backups: backups?.filter(backsUp(cluster)),
      certificates: await unlessForbidden(certificatesOf(session, cluster)),
      deletionPolicyBound: policyBindings?.some((binding) => covers(binding, namespace)),
      now: Date.now(),
    };
    return { name, namespace, findings: findingsOf(input), skipped: [...skippedIn(input), ...skipped], warnings };
  });
  await print(session, name && !session.allNamespaces ? items[0] : { items }, items.flatMap(linesOf));
  if (items.length === 0) note(`No EtcdCluster found in ${describeNamespace(session)}.`);
  for (const { name, warnings } of items) for (const warning of warnings) note(`Warning: ${name}: ${warning}`);
  if (items.some(({ findings }) => findings.length > 0)) process.exitCode = 1;
}

export const doctorCommand = () =>
  new Command("doctor")
    .description("look for what puts the data at risk, and name each cure; exits with 1 if there is any")
    .argument("[cluster]", "default: all in the namespace")
    .option("--no-snapshot", "do not read a snapshot to explain a shortage of space or memory")
    .action(doctor);
