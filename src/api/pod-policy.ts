/** An EtcdCluster's `spec.pod`. */
import type * as k8s from "@kubernetes/client-node";
import { posix } from "node:path";
import * as z from "zod";
import { kubernetesType, optional, rules } from "./kind.ts";

export const defaultBusyboxImage = "docker.io/library/busybox:1.28.0-glibc";

const labelAdvice = "the labels app and etcd_* are the operator's own; use other keys";
const domainPattern = "^([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
const domainAdvice = "must be a domain with its leading dot, such as .cluster.local";

export const reservedContainerNames = [
  "etcd",
  "check-dns",
  "check-image",
  "receive",
  "restore",
  "install",
  "etcd-catch-up",
];

const strings = z.record(z.string(), z.string());

const variable = z.object({
  name: z.string().describe("The variable's name."),
  value: optional.string("Its value."),
  valueFrom: kubernetesType<k8s.V1EnvVarSource>("EnvVarSource", "Where its value comes from.").optional(),
});

export const userLabels = (description: string) =>
  strings
    .refine((labels) => Object.keys(labels).every((key) => key !== "app" && !key.startsWith("etcd_")), labelAdvice)
    .optional()
    .meta({
      description: `${description} \`app\` and \`etcd_*\` are reserved.`,
      ...rules({ rule: "self.all(key, key != 'app' && !key.startsWith('etcd_'))", message: labelAdvice }),
    });

const reservedVolumeNames = [
  "etcd-data",
  "etcd-wal",
  "etcd-gate",
  "etcd-client-tls",
  "member-peer-tls",
  "member-server-tls",
  "trusted-cas",
  "token-key",
  "snapshot",
];

function namedList<T extends { name: string }>(title: string, reserved: string[], description: string) {
  const message = `needs a name for each item, other than ${reserved.join(", ")}`;
  return z
    .array(kubernetesType<T>(title, `A ${title.toLowerCase()}.`))
    .max(16)
    .refine((items) => items.every(({ name }) => name && !reserved.includes(name)), message)
    .optional()
    .meta({
      description,
      ...rules({ rule: `self.all(item, has(item.name) && !(item.name in ${JSON.stringify(reserved)}))`, message }),
    });
}

const mountAdvice = "may not be mounted at or under /var/etcd, where they would hide the member's data";
const dataPaths = /^\/?var\/etcd(-wal)?(\/|$)/;

const volumeMounts = z
  .array(kubernetesType<k8s.V1VolumeMount>("VolumeMount", "A mount."))
  .max(16)
  .refine(
    (mounts) => !mounts.some(({ mountPath }) => mountPath && dataPaths.test(posix.normalize(mountPath))),
    mountAdvice,
  )
  .optional()
  .describe("More mounts for the etcd container, outside `/var/etcd`.");

const seconds = (description: string) => z.int().min(1).max(3600).optional().describe(description);

const probeTiming = z.object({
  initialDelaySeconds: z.int().min(0).max(3600).optional().describe("The delay before the first probe. Default: 0."),
  periodSeconds: seconds("The time between probes. Default: 1, or 2 where the probe runs etcdctl."),
  timeoutSeconds: seconds("How long a probe may take. Default: 5."),
  failureThreshold: z.int().min(1).max(1000).optional().describe("How many probes must fail in a row. Default: 3."),
});

const walAdvice = "walPersistentVolumeClaimSpec needs persistentVolumeClaimSpec";

export const podPolicy = z
  .object({
    labels: userLabels("Labels for the Pods, changed in place."),
    annotations: strings.optional().describe("Annotations for the Pods, changed in place."),
    nodeSelector: strings.optional().describe("The labels that a member's node must have."),
    affinity: kubernetesType<k8s.V1Affinity>(
      "Affinity",
      "The Pods' affinity. Without `podAntiAffinity`, members prefer different nodes and zones.",
    ).optional(),
    antiAffinity: optional.boolean("Deprecated. Without `affinity`, requires a separate node for each member."),
    tolerations: z
      .array(kubernetesType<k8s.V1Toleration>("Toleration", "A toleration."))
      .optional()
      .describe("The Pods' tolerations."),
    topologySpreadConstraints: z
      .array(kubernetesType<k8s.V1TopologySpreadConstraint>("TopologySpreadConstraint", "A constraint."))
      .optional()
      .describe("How the Pods are spread."),
    priorityClassName: optional.string("The Pods' priority class."),
    schedulerName: optional.string("The Pods' scheduler."),
    runtimeClassName: optional.string("The Pods' runtime class."),
    dnsConfig: kubernetesType<k8s.V1PodDNSConfig>("PodDNSConfig", "Additions to the Pods' DNS settings.").optional(),
    hostAliases: z
      .array(kubernetesType<k8s.V1HostAlias>("HostAlias", "An entry."))
      .optional()
      .describe("Entries for the Pods' hosts file."),
    sidecars: namedList<k8s.V1Container>(
      "Container",
      reservedContainerNames,
      "Containers that run beside etcd. A member gets no clients while one is not ready.",
    ),
    initContainers: namedList<k8s.V1Container>(
      "Container",
      reservedContainerNames,
      "Containers that run before the operator's own.",
    ),
    volumes: namedList<Omit<k8s.V1Volume, "ephemeral">>(
      "Volume",
      reservedVolumeNames,
      "More volumes for the Pods. The member's own is `etcd-data`.",
    ),
    volumeMounts,
    readinessProbe: probeTiming.optional().describe("The timing of etcd's readiness probe."),
    serviceAccountName: optional.string("The Pods' service account. Its token is not mounted."),
    imagePullSecrets: z
      .array(z.object({ name: z.string().describe("A Secret in this namespace.") }))
      .optional()
      .describe("Secrets for pulling the images."),
    securityContext: kubernetesType<k8s.V1PodSecurityContext>(
      "PodSecurityContext",
      "The Pods' security context, merged over defaults that meet the restricted Pod Security level. " +
        "With `runAsUser: 0` or `runAsNonRoot: false`, and on adopted clusters, there are no defaults.",
    ).optional(),
    containerSecurityContext: kubernetesType<k8s.V1SecurityContext>(
      "SecurityContext",
      "Each container's security context, merged over the same defaults.",
    ).optional(),
    resources: kubernetesType<k8s.V1ResourceRequirements>(
      "ResourceRequirements",
      "Resources for etcd and its init containers.",
    ).optional(),
    etcdEnv: z
      .array(variable)
      .optional()
      .describe("etcd's environment. Variables that set a member's identity or addresses are ignored."),
    persistentVolumeClaimSpec: kubernetesType<k8s.V1PersistentVolumeClaimSpec>(
      "PersistentVolumeClaimSpec",
      "Gives each member a PersistentVolumeClaim (PVC). Without it, a member's data lasts only as long as its Pod.",
    ).optional(),
    walPersistentVolumeClaimSpec: kubernetesType<k8s.V1PersistentVolumeClaimSpec>(
      "PersistentVolumeClaimSpec",
      "Gives each member a second PVC, for its write-ahead log (WAL). It needs at least 512Mi.",
    ).optional(),
    emptyDir: kubernetesType<k8s.V1EmptyDirVolumeSource>(
      "EmptyDirVolumeSource",
      "The medium and size limit of a member's volume, if it has no PVC. To move a cluster off its PVCs, set this in place of `persistentVolumeClaimSpec`.",
    ).optional(),
    busyboxImage: optional.string(`The image of \`check-dns\`. Default: ${defaultBusyboxImage}.`),
    DNSTimeoutInSecond: optional.int(
      "How many seconds a new member waits for its name to resolve. Default: 0, without limit.",
    ),
    ClusterDomain: z
      .string()
      .refine((domain) => new RegExp(domainPattern).test(domain), domainAdvice)
      .optional()
      .meta({
        description:
          "The Kubernetes cluster's DNS domain, with its leading dot. It follows `.svc` in the members' DNS names.",
        ...rules({ rule: `self.matches('${domainPattern}')`, message: `ClusterDomain ${domainAdvice}` }),
      }),
  })
  .refine((pod) => !pod.walPersistentVolumeClaimSpec || pod.persistentVolumeClaimSpec, walAdvice)
  .meta({
    description: "The members' Pods. A change reaches one member at a time.",
    ...rules({
      rule: "!has(self.walPersistentVolumeClaimSpec) || has(self.persistentVolumeClaimSpec)",
      message: walAdvice,
    }),
  });

export interface ImageDefaults {
  /** A registry host, with an optional path, that replaces the registry of each default image. */
  registry?: string;
  /** Secrets that each cluster's namespace is expected to hold. */
  pullSecrets?: string[];
  /** The release for new clusters that name none. */
  etcdVersion?: string;
}

/** Keeps the image's path as its own registry has it, which is also how a pull-through cache serves it. */
export function mirrored(image: string, { registry }: ImageDefaults = {}): string {
  return registry ? `${registry}${image.slice(image.indexOf("/"))}` : image;
}
