/** The EtcdUser kind: one application's login to a cluster, and the Secret that it connects with. */
import * as z from "zod";
import { namespaceName, permission, secretName } from "./auth-policy.ts";
import { condition, group, type Kind, optional, version } from "./kind.ts";

export const userSpec = z
  .object({
    etcdCluster: z
      .object({
        name: z.string().min(1).max(253).describe("The name of the EtcdCluster."),
        namespace: namespaceName
          .optional()
          .describe(
            "Its namespace. Default: the EtcdUser's own. Any other needs a cluster-wide operator, and an entry in the cluster's `auth.allowedNamespaces`.",
          ),
      })
      .describe("The cluster to log in to. It must have `spec.auth`."),
    permissions: z.array(permission).min(1).max(100).describe("The keys that the user may read or write."),
    login: z
      .enum(["Certificate", "Password"])
      .optional()
      .describe(
        "How the client says who it is. Certificate needs `TLS.auto` with client certificates, and does not work through etcd's JSON gateway. A change ends the earlier login. Default: Certificate.",
      ),
    secretName: secretName
      .optional()
      .describe("The Secret to create, in the EtcdUser's namespace. Default: the EtcdUser's name."),
  })
  .describe("The desired login.");
export type UserSpec = z.infer<typeof userSpec>;

const userStatus = z
  .object({
    observedGeneration: optional.int("The generation that this status describes."),
    username: optional.string("The name of the user and of its role in etcd."),
    inherited: z
      .object({
        username: z.string().describe("Its name in etcd."),
        hasPassword: z.boolean().describe("Whether it logs in by password."),
      })
      .optional()
      .describe("The login that the same EtcdUser has at another site, and that this one shares."),
    secretName: optional.string("The Secret that holds the credentials."),
    secretVersion: optional.string("Changes whenever that Secret does, so that a new password reaches etcd."),
    conditions: z
      .array(condition)
      .optional()
      .describe("Ready is true once the Secret is complete, and etcd has the login and its permissions."),
  })
  .describe("The observed state of the login.");
export type UserStatus = z.infer<typeof userStatus>;

const ready = (field: string) => `.status.conditions[?(@.type=="Ready")].${field}`;

export const userKind: Kind = {
  group,
  version,
  kind: "EtcdUser",
  plural: "etcdusers",
  namespaced: true,
  description: "A login to an etcd cluster, with a Secret that holds all that a client needs.",
  spec: userSpec,
  status: userStatus,
  columns: [
    { name: "Cluster", type: "string", jsonPath: ".spec.etcdCluster.name" },
    { name: "Secret", type: "string", jsonPath: ".status.secretName" },
    { name: "Ready", type: "string", jsonPath: ready("status") },
    { name: "Reason", type: "string", jsonPath: ready("reason") },
    { name: "Username", type: "string", jsonPath: ".status.username", priority: 1 },
    { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
  ],
};
