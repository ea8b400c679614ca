import type { ClusterSpec } from "../../../api/cluster.ts";
import { maintenancePolicy } from "../../../api/maintenance.ts";
import { quantityOf } from "../../../api/quantity.ts";
import { clientServiceName, ports } from "../../../controllers/cluster/model/addresses.ts";
import { quotaVariable } from "../../../controllers/cluster/model/members.ts";
import { flagsByVariable } from "../../../etcd/flags.ts";
import { supports } from "../../../etcd/versions.ts";
import { isOn, secretBehind, type Setting, settingOf, type Workload } from "./workload.ts";

/** Turns a workload that runs etcd into the spec that imports it, with notes on what a person must still do. */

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
function tlsOf(workload: Workload, name: string): Part {
  const peerSecret = hasScheme(workload, "PEER") && !whyCopy(workload) ? `${name}-peer` : undefined;
  const serverSecret = hasScheme(workload, "CLIENT") ? `${name}-server` : undefined;
  const plainPeers =
    hasScheme(workload, "PEER") && !peerSecret
      ? ["Not carried over: peer TLS. Add TLS.auto, or a TLS.static.member.peerSecret."]
      : [];
  if (!peerSecret && !serverSecret) return { notes: plainPeers };
  const operatorSecret = serverSecret && `${name}-operator`;
  const members = `*.${name}.${workload.namespace}.svc`;
  const names = `${members} and ${members}${domainOf(workload) ?? ".cluster.local"}`;
  const service = `${clientServiceName(name)}.${workload.namespace}.svc`;
  const notes = [
    ...plainPeers,
    peerSecret && `Issue the Secret ${peerSecret} from the source's peer CA, for ${names}.`,
    serverSecret && `Issue the Secret ${serverSecret} from the CA that the clients trust, for ${service}, ${names}.`,
    operatorSecret && `Issue the Secret ${operatorSecret} from the source's client CA, with the common name root.`,
  ].filter((text) => text !== undefined);
  const asksForCertificates = isOn(workload, "ETCD_CLIENT_CERT_AUTH") || workload.settings.has("ETCD_TRUSTED_CA_FILE");
  const clientCertAuth = serverSecret && !asksForCertificates ? false : undefined;
  return { spec: { TLS: { static: { member: { peerSecret, serverSecret }, operatorSecret }, clientCertAuth } }, notes };
}

function authOf(workload: Workload, name: string): Part {
  const variable = workload.settings.get("ETCD_ROOT_PASSWORD");
  const secret = variable?.valueFrom?.secretKeyRef ?? secretBehind(workload, "ETCD_ROOT_PASSWORD_FILE");
  if (!secret && !variable?.value) {
    return { notes: ["No root password was found. If authentication is on, set auth.rootPasswordSecret."] };
  }
  const usesJwt = settingOf(workload, "ETCD_AUTH_TOKEN")?.startsWith("jwt");
  const auth = { rootPasswordSecret: secret?.name ?? `${name}-root-password`, rootPasswordKey: secret?.key };
  const notes = [
    secret
      ? `Keep the Secret ${secret.name}. If Helm owns it, annotate it with helm.sh/resource-policy=keep.`
      : `Create the Secret ${auth.rootPasswordSecret}, with root's present password under the key password.`,
    ...(usesJwt ? ["Tokens are signed with a new key, so each client logs in again when it moves."] : []),
  ];
  return { spec: { auth: { ...auth, tokens: "JWT" } }, notes };
}

/** The operator sets these itself, or they have fields of their own. */
const replaced =
  /^ETCD_(NAME|DATA_DIR|WAL_DIR|FORCE_NEW_CLUSTER|DISCOVERY.*|INITIAL_(CLUSTER|ADVERTISE).*|(LISTEN|ADVERTISE)_.*|AUTH_TOKEN|(PEER_)?(AUTO_TLS|CLIENT_CERT_AUTH|CERT_FILE|KEY_FILE|TRUSTED_CA_FILE))$/;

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
  if (!template) notes.push("The source has no PVCs. Add pod.persistentVolumeClaimSpec to keep the data on volumes.");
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
  const parts = [sourceOf(workload), tlsOf(workload, name), authOf(workload, name), podPolicyOf(workload)];
  const spec: ClusterSpec = { size: workload.spec.replicas ?? 1, version: versionOf(workload) };
  for (const part of parts) Object.assign(spec, part.spec);
  return { spec, notes: [...bitnamiNotes(workload), ...parts.flatMap(({ notes }) => notes)] };
}
