/** What the operator's installer allows a spec to run. The operator creates the Pods, so RBAC on Pods does not apply. */
import type { ClusterSpec } from "../api/cluster.ts";
import type { Explanation } from "../api/reasons.ts";

/** A list that is undefined allows anything. */
export interface TenantLimits {
  /** Repositories, or prefixes of them. The operator's default images are always allowed. */
  images?: string[];
  serviceAccounts?: string[];
  /** Whether a spec may go beyond the restricted Pod Security level. */
  privileged?: boolean;
  operatorAccount?: { namespace: string; name: string };
}

type PodPolicy = NonNullable<ClusterSpec["pod"]>;

/** A prefix ends at a slash, a tag or a digest, so `example.com/etcd` does not allow `example.com/etcd-evil`. */
const isUnder = (image: string, prefix: string) =>
  image.startsWith(prefix) && (prefix.endsWith("/") || /^($|\/|@|:[^/]*$)/.test(image.slice(prefix.length)));

function imageProblem({ images }: TenantLimits, named: Record<string, string | undefined>): string | undefined {
  const [field] =
    Object.entries(named).find(([, image]) => images && image && !images.some((prefix) => isUnder(image, prefix))) ??
    [];
  return field && `${field} is not allowed; use ${[...(images ?? []), "the default"].join(" or ")}`;
}

function accountProblem(limits: TenantLimits, namespace: string, { serviceAccountName: name }: PodPolicy) {
  const { serviceAccounts, operatorAccount } = limits;
  const field = "spec.pod.serviceAccountName";
  if (!name || name === "default") return undefined;
  if (name === operatorAccount?.name && namespace === operatorAccount.namespace) {
    return `${field} is the operator's own service account; create another for the members`;
  }
  if (!serviceAccounts || serviceAccounts.includes(name)) return undefined;
  return `${field} is not allowed; use ${[...serviceAccounts, "default"].join(" or ")}`;
}

type SecurityContext = PodPolicy["securityContext"] & PodPolicy["containerSecurityContext"];

/** The names of the settings that the restricted Pod Security level does not allow. */
function privilegesIn(context: SecurityContext = {}): string[] {
  const { seLinuxOptions: seLinux } = context;
  const asked = {
    privileged: context.privileged,
    allowPrivilegeEscalation: context.allowPrivilegeEscalation,
    runAsUser: context.runAsUser === 0,
    runAsNonRoot: context.runAsNonRoot === false,
    capabilities:
      context.capabilities && (context.capabilities.add?.length || !context.capabilities.drop?.includes("ALL")),
    procMount: context.procMount && context.procMount !== "Default",
    seccompProfile: context.seccompProfile?.type === "Unconfined",
    appArmorProfile: context.appArmorProfile?.type === "Unconfined",
    seLinuxOptions: seLinux?.type || seLinux?.user || seLinux?.role,
    sysctls: context.sysctls?.length,
    windowsOptions: context.windowsOptions?.hostProcess,
  };
  return Object.entries(asked).flatMap(([name, isAsked]) => (isAsked ? name : []));
}

const restrictedVolumeTypes = [
  "configMap",
  "csi",
  "downwardAPI",
  "emptyDir",
  "ephemeral",
  "persistentVolumeClaim",
  "projected",
  "secret",
];

const containersIn = (pod: PodPolicy) =>
  (["sidecars", "initContainers"] as const).flatMap(
    (field) => pod[field]?.map((container) => ({ ...container, path: `spec.pod.${field}[${container.name}]` })) ?? [],
  );

function privilegeProblem({ privileged = true }: TenantLimits, pod: PodPolicy): string | undefined {
  const fields = [
    ...(["securityContext", "containerSecurityContext"] as const).flatMap((field) =>
      privilegesIn(pod[field]).map((name) => `spec.pod.${field}.${name}`),
    ),
    ...containersIn(pod).flatMap(({ path, securityContext, ports = [] }) => [
      ...privilegesIn(securityContext).map((name) => `${path}.securityContext.${name}`),
      ...(ports.some(({ hostPort }) => hostPort) ? [`${path}.ports.hostPort`] : []),
    ]),
    ...(pod.volumes ?? []).flatMap(({ name, ...source }) =>
      Object.keys(source).flatMap((type) =>
        restrictedVolumeTypes.includes(type) ? [] : `spec.pod.volumes[${name}].${type}`,
      ),
    ),
  ];
  return privileged || fields.length === 0 ? undefined : `privileges are not allowed; remove ${fields.join(", ")}`;
}

/** `otherImages` are images that the caller would run too, by the field that names each. */
export function forbiddenSetting(
  limits: TenantLimits | undefined,
  namespace: string,
  { image, repository, pod = {} }: ClusterSpec,
  otherImages: Record<string, string | undefined> = {},
): Explanation | undefined {
  if (!limits) return undefined;
  const images = {
    "spec.image": image,
    "spec.repository": repository,
    "spec.pod.busyboxImage": pod.busyboxImage,
    ...Object.fromEntries(containersIn(pod).map((container) => [`${container.path}.image`, container.image])),
    ...Object.fromEntries(
      (pod.volumes ?? []).map((volume) => [`spec.pod.volumes[${volume.name}].image`, volume.image?.reference]),
    ),
  };
  const problem =
    accountProblem(limits, namespace, pod) ??
    imageProblem(limits, { ...images, ...otherImages }) ??
    privilegeProblem(limits, pod);
  return problem ? { reason: "NotAllowed", message: `${problem}. Until then, the operator starts no Pod` } : undefined;
}
