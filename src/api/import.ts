/** An EtcdCluster's `spec.import` and `status.import`: taking over the data of an etcd that runs elsewhere. */
import * as z from "zod";
import { passwordKey } from "./auth-policy.ts";
import { optional, qualified, type Rule } from "./kind.ts";

export const importPolicy = z
  .object({
    endpoints: z.array(z.string().max(512)).min(1).max(18).describe("Client URLs of the source."),
    clientTLSSecret: optional.string(
      "A Secret with `tls.crt`, `tls.key` and `ca.crt`, or the `etcd-client` keys, for `https` endpoints.",
    ),
    credentialsSecret: optional.string(
      "A Secret with root's password, if the source has authentication on. It is copied to the Secret `<name>-root`. Default: that of `auth`.",
    ),
    passwordKey: passwordKey("credentialsSecret"),
    caSecret: optional.string(
      "If the source is an EtcdCluster whose certificates the operator issues: its Secret `<name>-ca`, or a copy of that. This cluster takes over those CAs.",
    ),
    method: z
      .enum(["Join", "Copy"])
      .optional()
      .describe(
        "Join, the default, adds members to the running source. Copy starts from a snapshot of it, and needs the source's writes to stop.",
      ),
    cutover: optional.boolean(
      "Set it to true to remove the source's members. Once the first is removed, that cannot be undone.",
    ),
  })
  .describe("An etcd that a new cluster takes its data from. It is ignored once the import has finished.");

export const importRecord = z
  .object({
    joined: optional.boolean(
      "True while the cluster's members share an etcd cluster with the source's, and false afterwards.",
    ),
    onVolumes: optional.boolean("False if the source's Pods are known to have no volumes for their data."),
    promotesLearners: optional.boolean("Whether the source has promoted a learner by itself."),
    from: optional.string("The source as `namespace/name`, if it is an EtcdCluster."),
    removed: z
      .array(
        z.object({
          name: z.string().describe("The member's name."),
          id: z.string().describe("Its member ID."),
          time: z.string().describe("When it was chosen for removal."),
        }),
      )
      .optional()
      .describe("The source's members that the cutover has removed."),
    successor: optional.string("The EtcdCluster that imports this one, as `namespace/name`."),
  })
  .describe("The progress of an import into this cluster, or out of it.");
export type ImportRecord = z.infer<typeof importRecord>;

/** Holds up the deletion of an importing cluster until its members have left the source. */
export const importFinalizer = qualified("import");

export const importRules: Rule[] = [
  {
    rule: "!(has(self.__import__) && has(self.bootstrap))",
    message: "set either import or bootstrap, not both",
  },
];

export const volumesAdvice =
  "the cutover would move the data from the source's volumes to emptyDirs; set spec.pod.persistentVolumeClaimSpec, or spec.pod.emptyDir if that is meant";

/** A rule on the whole object, because only the status says where the source keeps its data. */
export const cutoverRule: Rule = {
  rule: [
    "!self.?spec.?__import__.?cutover.orValue(false)",
    "oldSelf.?spec.?__import__.?cutover.orValue(false)",
    "!oldSelf.?status.?__import__.?joined.orValue(false)",
    "!oldSelf.?status.?__import__.?onVolumes.orValue(false)",
    "self.spec.?pod.?persistentVolumeClaimSpec.hasValue()",
    "self.spec.?pod.?emptyDir.hasValue()",
  ].join(" || "),
  message: volumesAdvice,
};
