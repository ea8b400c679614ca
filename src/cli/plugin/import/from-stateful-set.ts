/** Turns a workload that runs etcd into the spec that imports it, with notes on what a person must still do. */
import { rootPasswordSecret } from "../../../api/auth-policy.ts";
import type { ClusterSpec } from "../../../api/cluster.ts";
import { maintenancePolicy } from "../../../api/maintenance.ts";
import { quantityOf } from "../../../api/units.ts";
import { flagsByVariable } from "../../../etcd/flags.ts";
import { supports } from "../../../etcd/versions.ts";
import { clientServiceName, ports } from "../../../resources/cluster/addresses.ts";
import { quotaVariable } from "../../../resources/cluster/etcd-container.ts";
import type { Setting } from "./configuration-file.ts";
import { isOn, secretBehind, settingOf, type Workload } from "./read-stateful-set.ts";

interface Part {
  spec?: Partial<ClusterSpec>;
  notes: string[];
}

const hasScheme = (workload: Workload, side: "CLIENT" | "PEER") =>
  settingOf(workload, `ETCD_LISTEN_${side}_URLS`)?.includes("https:") ?? false;

const versionOf = ({ container }: Workload) => /:v?(3\.\d+\.\d+)/.exec(container.image ?? "")?.[1];

/** Certificates are often made for full names, so the domain that the members advertise is kept. */
const domainOf = (workload: Workload) =>
  /\.svc((?:\.[a-z0-9-]+)+):/.exec(settingOf(workload, "ETCD_ADVERTISE_CLIENT_URLS") ?? "")?.[1];

function endpointsOf(workload: Workload): string[] {
  const { name, namespace, spec } = workload;
  const scheme = hasScheme(workload, "CLIENT") ? "https" : "http";
  const port = /:(\d+)(,|$)/.exec(settingOf(workload, "ETCD_LISTEN_CLIENT_URLS") ?? "")?.[1] ?? ports.client;
  const domain = `${spec.serviceName}.${namespace}.svc${domainOf(workload) ?? ""}`;
  const first = spec.ordinals?.start ?? 0;
  return Array.from(
    { length: spec.replicas ?? 1 },
    (_, index) => `${scheme}://${name}-${first + index}.${domain}:${port}`,
  );
}

function whyCopy(workload: Workload): string | undefined {
  const version = versionOf(workload);
  if (version && !supports(version, "learners")) return `etcd ${version} has no learners`;
  return isOn(workload, "ETCD_PEER_AUTO_TLS")
    ? "its peers have self-signed certificates, with no CA to share"
    : undefined;
}

function sourceOf(workload: Workload): Part {
  const reason = whyCopy(workload);
  const notes = reason
    ? [`Members cannot join the source, because ${reason}. Stop its clients while it is copied.`]
    : [];
  const endpoints = endpointsOf(workload);
  const method = reason ? { method: "Copy" as const } : { cutover: false };
  if (!hasScheme(workload, "CLIENT")) return { spec: { import: { endpoints, ...method } }, notes };
  const mounted = secretBehind(workload, "ETCD_CERT_FILE");
  const isUsable = mounted?.key === "tls.crt" && secretBehind(workload, "ETCD_TRUSTED_CA_FILE")?.name === mounted.name;
  const clientTLSSecret = isUsable ? mounted.name : `${workload.name}-import-tls`;
  if (!isUsable)
    notes.push(`Create the Secret ${clientTLSSecret}, with tls.crt, tls.key and ca.crt of a client of the source.`);
  return { spec: { import: { endpoints, clientTLSSecret, ...method } }, notes };
}

/** The source's certificates carry its own members' names, so they cannot be reused. */
export function certificatesFor(
  cluster: { name: string; namespace: string; domain?: string },
  peers: boolean,
  clients: boolean,
) {
  const { name, namespace, domain = ".cluster.local" } = cluster;
  const peerSecret = peers ? `${name}-peer` : undefined;
  const serverSecret = clients ? `${name}-server` : undefined;
  const operatorSecret = serverSecret && `${name}-operator`;
  const members = `*.${name}.${namespace}.svc`;
  const names = `${members} and ${members}${domain}`;
  const service = `${clientServiceName(name)}.${namespace}.svc`;
  const notes = [
    peerSecret && `Issue the Secret ${peerSecret} from the source's peer CA, for ${names}.`,
    serverSecret && `Issue the Secret ${serverSecret} from the CA that the clients trust, for ${service}, ${names}.`,
    operatorSecret && `Issue the Secret ${operatorSecret} from the source's client CA, with the common name root.`,
  ].filter((text) => text !== undefined);
  return { provided: { member: { peerSecret, serverSecret }, operatorSecret }, notes };
}

function tlsOf(workload: Workload, name: string): Part {
  const [peers, clients] = [hasScheme(workload, "PEER") && !whyCopy(workload), hasScheme(workload, "CLIENT")];
  const plainPeers =
    hasScheme(workload, "PEER") && !peers
      ? ["Not carried over: peer TLS. Add TLS.auto, or a TLS.static.member.peerSecret."]
      : [];
  if (!peers && !clients) return { notes: plainPeers };
  const cluster = { name, namespace: workload.namespace, domain: domainOf(workload) };
  const { provided, notes } = certificatesFor(cluster, peers, clients);
  const asksForCertificates = isOn(workload, "ETCD_CLIENT_CERT_AUTH") || workload.settings.has("ETCD_TRUSTED_CA_FILE");
  const clientCertAuth = clients && !asksForCertificates ? false : undefined;
  return { spec: { TLS: { static: provided, clientCertAuth } }, notes: [...plainPeers, ...notes] };
}

/** The operator copies the password out of `credentialsSecret`, so that Secret may go with the source. */
function authOf(
  workload: Workload,
  name: string,
): Part & { login?: { credentialsSecret: string; passwordKey?: string } } {
  const variable = workload.settings.get("ETCD_ROOT_PASSWORD");
  const secret = variable?.valueFrom?.secretKeyRef ?? secretBehind(workload, "ETCD_ROOT_PASSWORD_FILE");
  if (!secret && !variable?.value) {
    return { notes: ["No root password was found. If authentication is on, set import.credentialsSecret."] };
  }
  const usesJwt = settingOf(workload, "ETCD_AUTH_TOKEN")?.startsWith("jwt");
  const login = { credentialsSecret: secret?.name ?? `${name}-source-root`, passwordKey: secret?.key };
  const notes = [
    secret
      ? `Root's password is copied to the Secret ${rootPasswordSecret(name)}. Have clients that read ${secret.name} use that one.`
      : `Create the Secret ${login.credentialsSecret}, with root's present password under the key password.`,
    ...(usesJwt ? ["Tokens are signed with a new key, so each client logs in again when it moves."] : []),
  ];
  // Such a release can have a password while authentication is off. Without `auth`, that stays as it is.
  if (isOn(workload, "ALLOW_NONE_AUTHENTICATION")) return { login, notes };
  return { spec: { auth: { tokens: usesJwt ? "JWT" : "Simple" } }, login, notes };
}

/** The operator sets these itself, or they have fields of their own. */
const replaced =
  /^ETCD_(NAME|DATA_DIR|WAL_DIR|CONFIG_FILE|FORCE_NEW_CLUSTER|DISCOVERY.*|INITIAL_(CLUSTER|ADVERTISE).*|(LISTEN|ADVERTISE)_.*|AUTH_TOKEN|(PEER_)?(AUTO_TLS|CLIENT_CERT_AUTH|CERT_FILE|KEY_FILE|TRUSTED_CA_FILE))$/;

function compactionOf(workload: Workload) {
  const kept = settingOf(workload, "ETCD_AUTO_COMPACTION_RETENTION") ?? "";
  const isCount = /^[1-9]\d{0,8}$/.test(kept);
  if (settingOf(workload, "ETCD_AUTO_COMPACTION_MODE") === "revision")
    return isCount ? { revisions: Number(kept) } : undefined;
  const compaction = { retention: isCount ? `${kept}h` : kept };
  return maintenancePolicy.safeParse({ compaction }).success ? compaction : undefined;
}

function tuningOf(workload: Workload) {
  const { settings } = workload;
  const compaction = compactionOf(workload);
  const hasField = (variable: string) =>
    replaced.test(variable) || (compaction && variable.startsWith("ETCD_AUTO_COMPACTION_"));
  const known = [...settings].filter(([variable]) => flagsByVariable.has(variable) && !hasField(variable));
  // A file or a shell variable of the old Pod does not exist in the new one.
  const isPortable = ([, { value = "" }]: [string, Setting]) => !/[$/]/.test(value);
  const bytes = Number(settings.get(quotaVariable)?.value);
  const quota = bytes >= 2 ** 20 ? (bytes % 2 ** 20 === 0 ? quantityOf(bytes) : bytes) : undefined;
  const etcdEnv = known
    .filter((entry) => isPortable(entry) && !(quota && entry[0] === quotaVariable))
    .map(([name, setting]) => ({ name, ...setting }));
  const left = known.filter((entry) => !isPortable(entry)).map(([variable]) => variable);
  return { quota, maintenance: compaction && { compaction }, etcdEnv: etcdEnv.length > 0 ? etcdEnv : undefined, left };
}

function podPolicyOf(workload: Workload): Part {
  const { spec, pod, container } = workload;
  const { nodeSelector, tolerations, priorityClassName, affinity } = pod;
  const { quota, maintenance, etcdEnv, left } = tuningOf(workload);
  const [template, ...otherClaims] = spec.volumeClaimTemplates ?? [];
  const { accessModes, resources: storage, storageClassName } = template?.spec ?? {};
  const notCarried = [
    ...left,
    ...workload.unread,
    ...pod.containers.filter((other) => other !== container).map(({ name }) => `the container ${name}`),
    ...(pod.initContainers ?? []).map(({ name }) => `the init container ${name}`),
    ...otherClaims.map(({ metadata }) => `the PVC template ${metadata?.name}`),
    ...(container.envFrom ?? []).flatMap(({ secretRef }) =>
      secretRef ? `the variables in Secret ${secretRef.name}` : [],
    ),
    ...(affinity?.podAffinity || affinity?.podAntiAffinity || pod.topologySpreadConstraints
      ? ["Pod affinity and spreading, which select the old Pods' labels"]
      : []),
    ...(isOn(workload, "ETCD_DISASTER_RECOVERY") ? ["the snapshot job, for which EtcdBackup is the successor"] : []),
  ];
  const notes = notCarried.map((what) => `Not carried over: ${what}.`);
  for (const { name, valueFrom } of etcdEnv ?? []) {
    if (valueFrom?.secretKeyRef)
      notes.push(`${name} is read from the Secret ${valueFrom.secretKeyRef.name}, which must outlast the source.`);
  }
  if (!template)
    notes.push("The source has no PVC template. Add pod.persistentVolumeClaimSpec to keep the data on volumes.");
  const policy = {
    resources: Object.keys(container.resources ?? {}).length > 0 ? container.resources : undefined,
    persistentVolumeClaimSpec: template && { accessModes, resources: storage, storageClassName },
    nodeSelector,
    tolerations,
    priorityClassName,
    affinity: affinity?.nodeAffinity && { nodeAffinity: affinity.nodeAffinity },
    ClusterDomain: domainOf(workload),
    etcdEnv,
  };
  return { spec: { quota, maintenance, pod: policy }, notes };
}

/** Bitnami's scripts and hooks change the membership by themselves. */
function bitnamiNotes(workload: Workload): string[] {
  if (!workload.settings.has("BITNAMI_DEBUG") && !workload.container.image?.includes("bitnami")) return [];
  return [
    "Run no helm upgrade or GitOps sync of the old release during the import: its hook removes the new members.",
    ...(isOn(workload, "ETCD_DISASTER_RECOVERY")
      ? ["Turn disasterRecovery off first, or a removed Pod can start a separate cluster from a snapshot."]
      : []),
  ];
}

export function translate(workload: Workload, name: string): { spec: ClusterSpec; notes: string[] } {
  const { login, ...auth } = authOf(workload, name);
  const parts = [sourceOf(workload), tlsOf(workload, name), auth, podPolicyOf(workload)];
  const spec: ClusterSpec = { size: workload.spec.replicas ?? 1, version: versionOf(workload) };
  for (const part of parts) Object.assign(spec, part.spec);
  Object.assign(spec.import ?? {}, login);
  return { spec, notes: [...bitnamiNotes(workload), ...parts.flatMap(({ notes }) => notes)] };
}
