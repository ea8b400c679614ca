/** The EtcdCluster kind: what a user asks for. */
import * as z from "zod";
import { authPolicy, authVersionRule, networkPolicy } from "./auth-policy.ts";
import { clusterStatus } from "./cluster-status.ts";
import { cutoverRule, importPolicy, importRules } from "./import.ts";
import { group, type Kind, optional, rules, version } from "./kind.ts";
import { maintenancePolicy } from "./maintenance.ts";
import { podPolicy } from "./pod-policy.ts";
import { protectionRules } from "./protections.ts";
import { recoveryPolicy } from "./rebuild.ts";
import { servicePolicy } from "./service-policy.ts";
import { sitePolicy, siteRules } from "./site.ts";
import { snapshotSource, sourceRules } from "./storage.ts";
import { type TlsPolicy, tlsPolicy } from "./tls-policy.ts";
import { tuningPolicy } from "./tuning.ts";
import { quotaSize } from "./units.ts";

export const defaultRepository = "quay.io/coreos/etcd";
export const defaultVersion = "3.6.14";

const sizeAdvice = "must be from 1 to 9; 3 or 5 is usual. To stop every member and keep the data, set hibernated: true";
const versionPattern = "^v*3[.][0-9]{1,3}([.][0-9]{1,4})?(-[0-9A-Za-z._-]{1,64})?$";
const versionAdvice = "must be an etcd 3 release such as 3.6.14";
const hibernationAdvice = "hibernated needs pod.persistentVolumeClaimSpec: without PVCs the data would be lost";

// A member's name adds 11 characters to the cluster's name, and a host name may have at most 63.
const namePattern = "^[a-z]([-a-z0-9]{0,50}[a-z0-9])?$";
const nameAdvice =
  "metadata.name names Services and members, so use at most 52 lower-case letters, digits and dashes, starting with a letter";
export const nameProblem = (name: string) => (new RegExp(namePattern).test(name) ? undefined : nameAdvice);

const quota = quotaSize(
  "quota",
  "The size of database at which etcd refuses writes. Default: 2Gi, or less where that would not fit the PVC or the " +
    "memory limit. A change restarts the members one at a time, and is refused if the data or the volumes do not fit it.",
);

export const clusterSpec = z
  .object({
    size: z
      .int({ error: sizeAdvice })
      .refine((size) => size >= 1 && size <= 9, sizeAdvice)
      .meta({
        description:
          "The number of members, from 1 to 9. An odd number tolerates as many failures as the next even one.",
        ...rules({ rule: "self >= 1 && self <= 9", message: `size ${sizeAdvice}` }),
      }),
    repository: optional.string(`The repository of etcd's image. Default: ${defaultRepository}.`),
    version: z
      .string()
      .refine((text) => text === "" || new RegExp(versionPattern).test(text), versionAdvice)
      .optional()
      .meta({
        description: `The etcd release. A new cluster without one gets the operator's default, normally ${defaultVersion}, and keeps it. Change one minor version at a time. It cannot go below 3.5 again.`,
        ...rules({ rule: `self == '' || self.matches('${versionPattern}')`, message: `version ${versionAdvice}` }),
      }),
    image: optional.string(
      "The full name of etcd's image, in place of `<repository>:v<version>`. Set `version` to the release in that image.",
    ),
    paused: optional.boolean("Stops the operator from changing anything. Status stays current."),
    hibernated: optional.boolean("Stops all members and keeps their PVCs."),
    retainClaims: optional.boolean(
      "Keeps the PVCs when the cluster is deleted. A new cluster of the same name resumes from them.",
    ),
    deletionProtection: optional.boolean(
      "Makes the API server refuse to delete the cluster or its namespace. This needs the chart's admission policy.",
    ),
    bootstrap: snapshotSource
      .meta({
        description:
          "A snapshot that a new cluster starts from, so that clients never see it empty. It is ignored once the cluster has data.",
        ...rules(...sourceRules),
      })
      .optional(),
    import: importPolicy.optional(),
    site: sitePolicy.optional(),
    quota: quota.optional(),
    tuning: tuningPolicy.optional(),
    service: servicePolicy.optional(),
    recovery: recoveryPolicy.optional(),
    maintenance: maintenancePolicy.optional(),
    TLS: tlsPolicy.optional(),
    auth: authPolicy.optional(),
    networkPolicy: networkPolicy.optional(),
    pod: podPolicy.optional(),
  })
  .refine((spec) => !spec.hibernated || spec.pod?.persistentVolumeClaimSpec, hibernationAdvice)
  .refine((spec) => !(spec.import && spec.bootstrap), importRules[0]?.message)
  .refine((spec) => !spec.site || spec.pod?.persistentVolumeClaimSpec, siteRules.claims.message)
  .refine((spec) => !(spec.site && spec.import), siteRules.import.message)
  .meta({
    description: "The desired state of the cluster.",
    ...rules(authVersionRule, ...importRules, ...Object.values(siteRules), ...protectionRules, {
      rule: "!has(self.hibernated) || !self.hibernated || has(self.pod) && has(self.pod.persistentVolumeClaimSpec)",
      message: hibernationAdvice,
    }),
  });
export type ClusterSpec = Omit<z.infer<typeof clusterSpec>, "TLS"> & { TLS?: TlsPolicy };

const conditionPath = (type: string, field: string) => `.status.conditions[?(@.type=="${type}")].${field}`;

export const clusterKind: Kind = {
  group,
  version,
  kind: "EtcdCluster",
  plural: "etcdclusters",
  shortNames: ["etcd"],
  namespaced: true,
  description: "An etcd cluster. Clients reach it through the Service `<name>-client`.",
  spec: clusterSpec,
  status: clusterStatus,
  rules: [
    {
      rule: `oldSelf.hasValue() || self.metadata.name.matches('${namePattern}')`,
      message: nameAdvice,
      optionalOldSelf: true,
    },
    cutoverRule,
  ],
  scale: { specReplicasPath: ".spec.size", statusReplicasPath: ".status.size", labelSelectorPath: ".status.selector" },
  columns: [
    { name: "Size", type: "integer", jsonPath: ".spec.size" },
    { name: "Ready", type: "integer", jsonPath: ".status.readyMembers" },
    { name: "Version", type: "string", jsonPath: ".status.currentVersion" },
    { name: "Available", type: "string", jsonPath: conditionPath("Available", "status") },
    { name: "State", type: "string", jsonPath: ".status.state" },
    { name: "Leader", type: "string", jsonPath: ".status.leader", priority: 1 },
    { name: "Reason", type: "string", jsonPath: ".status.reason", priority: 1 },
    { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
  ],
};
