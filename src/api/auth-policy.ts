/** An EtcdCluster's `spec.auth` and `spec.networkPolicy`. */
import * as z from "zod";
import { optional, type Rule, rules } from "./kind.ts";

const name = z
  .string()
  .max(128)
  .regex(/^[A-Za-z0-9][-A-Za-z0-9_.@/]*$/, "must be letters, digits and -_.@/, starting with a letter or digit");

const rootAdvice = "root is the operator's; choose another name";
const nonRootName = (description: string) =>
  name
    .refine((text) => text !== "root", rootAdvice)
    .meta({ description, ...rules({ rule: "self != 'root'", message: rootAdvice }) });

export const secretName = z
  .string()
  .max(253)
  .regex(/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/, "must be the name of a Secret in the same namespace");

export const namespaceName = z
  .string()
  .max(63)
  .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/, "must be the name of a namespace");

export const passwordKey = (secret: string) =>
  z
    .string()
    .max(253)
    .regex(/^[-._a-zA-Z0-9]+$/, "must be a key of a Secret")
    .optional()
    .describe(`The key of the password in \`${secret}\`. Default: \`password\`.`);

const rangeAdvice = "set either key or prefix";

export const permission = z
  .object({
    key: z.string().min(1).max(1024).optional().describe("A single key that the permission applies to."),
    prefix: z
      .string()
      .max(1024)
      .optional()
      .describe("Applies the permission to every key with this prefix. An empty prefix means all keys."),
    access: z.enum(["read", "write", "readwrite"]).describe("What may be done with those keys."),
  })
  .refine(({ key, prefix }) => (key === undefined) !== (prefix === undefined), rangeAdvice)
  .meta(rules({ rule: "has(self.key) != has(self.prefix)", message: rangeAdvice }));
export type DeclaredPermission = z.infer<typeof permission>;

const role = z.object({
  name: nonRootName("The role's name in etcd."),
  permissions: z
    .array(permission)
    .max(100)
    .optional()
    .describe("All of the role's permissions. Any others are revoked."),
});
export type DeclaredRole = z.infer<typeof role>;

const user = z.object({
  name: nonRootName("The user's name in etcd."),
  passwordSecret: secretName.describe("A Secret with the user's password."),
  passwordKey: passwordKey("passwordSecret"),
  roles: z.array(name).max(100).optional().describe("All of the user's roles. Others are revoked."),
});

const allowedNamespace = z.object({
  name: namespaceName.describe("The namespace."),
  prefixes: z
    .array(z.string().max(1024))
    .min(1)
    .max(100)
    .describe("The prefixes within which its EtcdUsers may have permissions. An empty prefix means all keys."),
});

const allowanceAdvice =
  "without authentication, other namespaces' certificates would open all keys; remove allowedNamespaces, and rotate the CA if they may have kept any";

const listByName = <Item extends z.ZodType<{ name: string }>>(item: Item, description: string) =>
  z
    .array(item)
    .max(200)
    .refine((items) => new Set(items.map((named) => named.name)).size === items.length, "has a name twice")
    .optional()
    .meta({ description, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"] });

export const authPolicy = z
  .object({
    enabled: optional.boolean("False keeps authentication off, also after a restore. Default: true."),
    rootPasswordSecret: secretName
      .optional()
      .describe("A Secret with root's password. Default: `<name>-root`, which is generated."),
    rootPasswordKey: passwordKey("rootPasswordSecret"),
    tokens: z
      .enum(["JWT", "Simple"])
      .optional()
      .describe(
        "The kind of token that a login gives. JWT tokens outlast a member's restart, but all of them end when any user or role changes, and they need etcd 3.4. Default: the kind that the cluster has, and Simple in a new one. While authentication is on, a change takes effect when the cluster next wakes from hibernation.",
      ),
    users: listByName(
      user,
      "The etcd users that the operator manages. A user that is removed from the list is deleted.",
    ),
    roles: listByName(
      role,
      "The etcd roles that the operator manages. A role that is removed from the list is deleted.",
    ),
    allowedNamespaces: listByName(
      allowedNamespace,
      "The namespaces whose EtcdUsers may log in, and the keys that they may use. The cluster's own namespace has no limit unless it is listed.",
    ),
  })
  .refine(({ enabled, allowedNamespaces }) => enabled !== false || !allowedNamespaces?.length, allowanceAdvice)
  .meta({
    description: "Turns on etcd's authentication. To turn it off again, set `enabled: false`.",
    ...rules({
      rule: "self.?enabled.orValue(true) || !has(self.allowedNamespaces) || size(self.allowedNamespaces) == 0",
      message: allowanceAdvice,
    }),
  });
export type AuthPolicy = z.infer<typeof authPolicy>;

export const wantsAuth = ({ auth }: { auth?: AuthPolicy }) => auth !== undefined && auth.enabled !== false;

export const rootPasswordSecret = (cluster: string, auth?: AuthPolicy) => auth?.rootPasswordSecret ?? `${cluster}-root`;

/** The generated Secret always has the default key. */
export const rootPasswordKey = (auth?: AuthPolicy) => (auth?.rootPasswordSecret ? auth.rootPasswordKey : undefined);

export const authVersionRule: Rule = {
  rule: "!has(self.auth) || !self.auth.?enabled.orValue(true) || !has(self.version) || !self.version.matches('^v*3[.][012]([.-]|$)')",
  message: "auth needs etcd 3.3 or later: before that, a client's certificate overrides its login",
};

export const networkPolicy = z
  .object({
    enabled: z
      .boolean()
      .describe("Whether the operator maintains a NetworkPolicy, which has the same name as the cluster."),
    openOtherPorts: optional.boolean(
      "Allows all traffic to the other ports, whatever other policies say. Default: true, unless another NetworkPolicy restricts traffic to the members.",
    ),
  })
  .describe("A NetworkPolicy that allows only members to reach the peer port.");
