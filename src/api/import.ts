/** An EtcdCluster's `spec.import` and `status.import`: taking over the data of an etcd that runs elsewhere. */
import { z } from "zod";
import { passwordKey } from "./auth-policy.ts";
import { qualified, type Rule } from "./kind.ts";

export const importPolicy = z
  .object({
    endpoints: z.array(z.string().max(512)).min(1).max(18).describe("Client URLs of the source."),
    clientTLSSecret: z
      .string()
      .optional()
      .describe("A Secret with `tls.crt`, `tls.key` and `ca.crt`, or the `etcd-client` keys, for `https` endpoints."),
    credentialsSecret: z
      .string()
      .optional()
      .describe("A Secret with root's password, if the source has authentication on. Default: that of `auth`."),
    passwordKey: passwordKey("credentialsSecret"),
    caSecret: z
      .string()
      .optional()
      .describe(
        "If the source is an EtcdCluster whose certificates the operator issues: its Secret `<name>-ca`, or a copy of that. This cluster takes over those CAs.",
      ),
    method: z
      .enum(["Join", "Copy"])
      .optional()
      .describe(
        "Join, the default, adds members to the running source. Copy starts from a snapshot of it, and needs the source's writes to stop.",
      ),
    cutover: z
      .boolean()
      .optional()
      .describe("Set it to true to remove the source's members. Once the first is removed, that cannot be undone."),
  })
  .describe("An etcd that a new cluster takes its data from. It is ignored once the import has finished.");

export const importRecord = z
  .object({
    removed: z
      .array(
        z.object({
          name: z.string().describe("The member's name."),
          id: z.string().describe("Its member ID."),
          time: z.string().describe("When it was chosen for removal."),
        }),
      )
      .describe("The source's members that the cutover has removed."),
  })
  .describe("The progress of an import's cutover.");

/** While a cluster has this finalizer, it shares its etcd cluster with members that are not its own. */
export const importFinalizer = qualified("import");

export const importRules: Rule[] = [
  {
    rule: "!(has(self.__import__) && has(self.bootstrap))",
    message: "set either import or bootstrap, not both",
  },
];
