import { expect, test } from "vitest";
import { authPolicy } from "../../src/api/auth-policy.ts";
import { admissionsOf, isLoginName } from "../../src/resources/users/admission.ts";

const cluster = (...allowedNamespaces) => ({ name: "db", namespace: "ns", spec: { auth: { allowedNamespaces } } });

const user = (namespace, name, more = {}, permission = { prefix: "/a/" }) => ({
  metadata: { namespace, name, uid: crypto.randomUUID(), ...more },
  spec: { etcdCluster: { name: "db", namespace: "ns" }, permissions: [{ ...permission, access: "read" }] },
});

test("no two users get one name, and none gets a name that spec.auth could declare", () => {
  const long = "n".repeat(63);
  const users = [user("ns", "root"), user("a", "b.c"), user(long, "one"), user(long, "two"), user("ns", "root")];
  const names = admissionsOf(cluster(), users).map(({ name }) => name);
  expect(new Set(names).size).toBe(users.length);
  for (const name of names) {
    expect([isLoginName(name), name.length <= 64]).toEqual([true, true]);
    expect(authPolicy.safeParse({ roles: [{ name }] }).success).toBe(false);
  }
  expect(["root", "shop/orders", "backup~old", "~0123456789ab"].filter(isLoginName)).toEqual([]);
});

test.each([
  [{ prefix: "/a/" }, true],
  [{ prefix: "/a/b" }, true],
  [{ key: "/a/" }, true],
  [{ prefix: "/a" }, false],
  [{ prefix: "" }, false],
  [{ key: "/a" }, false],
  [{ prefix: "/a0" }, false],
  [{ prefix: "\0" }, false],
])("%j lies within /a/: %s", (permission, isAllowed) => {
  const [{ permissions }] = admissionsOf(cluster({ name: "shop", prefixes: ["/a/"] }), [
    user("shop", "x", {}, permission),
  ]);
  expect(permissions).toHaveLength(Number(isAllowed));
});

test("past the limit the newest user is refused, and users that get nothing take no place", () => {
  const at = (year) => ({ creationTimestamp: `${year}-01-01T00:00:00Z` });
  const many = (namespace, year) => Array.from({ length: 2000 }, (_, index) => user(namespace, `u${index}`, at(year)));
  const users = [user("ns", "late", at(2031)), ...many("stranger", 2029), ...many("ns", 2030)];
  const refused = admissionsOf(cluster(), users).filter(({ refusal }) => refusal?.reason === "TooManyUsers");
  expect(refused.map((each) => [each.user.metadata.name, each.permissions])).toEqual([["late", []]]);
});

test("a user that is being deleted has no login, whatever finalizer holds it", () => {
  expect(admissionsOf(cluster(), [user("ns", "held", { deletionTimestamp: "2030-01-01T00:00:00Z" })])).toEqual([]);
});

test("authentication cannot be turned off while other namespaces are allowed", () => {
  const { error } = authPolicy.safeParse({ enabled: false, allowedNamespaces: [{ name: "shop", prefixes: ["/a/"] }] });
  expect(error?.message).toContain("remove allowedNamespaces");
});
