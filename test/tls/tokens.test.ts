import { expect, test } from "vitest";
import { podOf } from "../../src/controllers/cluster/manifests/pod.ts";
import { assess } from "../../src/controllers/cluster/assess.ts";
import { reconcileAuth } from "../../src/controllers/cluster/rules/auth/auth.ts";
import { reconcileTokenKey } from "../../src/controllers/cluster/rules/auth/token-key.ts";
import { statusOf } from "../../src/controllers/cluster/status/status.ts";
import { durable, given } from "../cluster/given.ts";
import { Secrets } from "./operator.ts";

const three = { a: {}, b: {}, c: {} };
const user = (name, ...roles) => ({ name, passwordSecret: name, roles });

/** Brings the key's Secret in step with these users and passwords, and gives the key. */
async function keyFor(secrets, users, passwords, tasks = []) {
  for (;;) {
    const readings = { tokenKey: secrets.get("db-token-key"), secretEntropy: crypto.randomUUID() };
    const state = given({ spec: { auth: { tokens: "JWT", users } }, readings });
    const step = reconcileTokenKey({
      ...state,
      access: { store: {}, tasks, passwords: new Map(Object.entries(passwords)) },
    });
    if (!step) return secrets.text("db-token-key", "key");
    await secrets.take(step, 0);
  }
}

const [admin, shop] = [user("admin", "root"), user("shop")];
const first = { root: "r1", admin: "a1", shop: "s1" };

test.each([
  ["root's password changes", [admin, shop], { root: "r2" }, true],
  ["the password of a user with the root role changes", [admin, shop], { admin: "a2" }, true],
  ["that user is removed", [shop], {}, true],
  ["a user gets a new password and the root role", [admin, user("shop", "root")], { shop: "s2" }, true],
  ["a confined user's password changes", [admin, shop], { shop: "s2" }, false],
  ["a confined user is removed", [admin], {}, false],
  ["a user with the root role is added", [admin, shop, user("new", "root")], { new: "n1" }, false],
  ["a password's Secret goes missing", [admin, shop], { admin: undefined }, false],
])("when %s, the old tokens are revoked only if they could act as root", async (_, users, changed, isReplaced) => {
  const secrets = new Secrets();
  const before = await keyFor(secrets, [admin, shop], first);
  expect((await keyFor(secrets, users, { ...first, ...changed })) !== before).toBe(isReplaced);
});

test("the key is replaced only once etcd has the new password", async () => {
  const secrets = new Secrets();
  const before = await keyFor(secrets, [], first);
  expect(await keyFor(secrets, [], { root: "r2" }, [{ what: "set up user root" }])).toBe(before);
  expect(await keyFor(secrets, [], { root: "r2" })).not.toBe(before);
});

async function switching(members, enabled, size = 3) {
  const secrets = new Secrets();
  await keyFor(secrets, [], first);
  const readings = { tokenKey: secrets.get("db-token-key") };
  const seen = given({ spec: { size, pod: durable, auth: { tokens: "JWT" } }, members, readings });
  const store = { enabled, users: new Map([["root", ["root"]]]), roles: new Map([["root", []]]) };
  const state = assess({
    ...seen,
    spec: seen.cluster.spec,
    access: { enabled, store, ledger: {}, passwords: new Map(), problems: [] },
  });
  return {
    newPodHasJwt: JSON.stringify(podOf(state, state.members[0], "resume").spec).includes("jwt,"),
    isPending: statusOf(state, []).conditions.some(({ type }) => type === "TokensPending"),
    turnsOn: state.access.tasks.some(({ changes }) => changes.some((change) => change.do === "enable")),
  };
}

test("members with simple tokens get no neighbour with JWT while a login is possible", async () => {
  const gone = { is: "gone" };
  expect(await switching({ ...three, a: gone }, true)).toMatchObject({ newPodHasJwt: false, isPending: true });
  expect(await switching({ a: gone, b: gone, c: gone }, true)).toMatchObject({ newPodHasJwt: true, isPending: false });
  expect(await switching({ a: {} }, true, 1)).toMatchObject({ newPodHasJwt: true });
  expect(await switching(three, false)).toEqual({ newPodHasJwt: true, isPending: false, turnsOn: false });
});

test("restored members that wait for authentication get it with the tokens that they have", async () => {
  const waiting = { withdrawn: true };
  expect(await switching({ a: waiting, b: waiting, c: waiting }, false)).toMatchObject({ turnsOn: true });
});

test("a revocation does not wait behind a refused setting", () => {
  const annotations = { "etcd.database.coreos.com/issued": "replacement token key" };
  const tokenKey = { metadata: { name: "db-token-key", annotations }, data: { key: "bmV3" } };
  const member = { outdated: true, env: [{ name: "ETCD_AUTH_TOKEN", value: "jwt" }] };
  const spec = { auth: {}, version: "3.3.15", pod: durable };
  const needs = (readings) => given({ spec, members: { a: member, b: member, c: member }, readings }).members[0].needs;
  expect(needs({ tokenKey })).toBe("recreate");
  expect(needs({})).toBeUndefined();
});

test.each([
  [{ version: "3.4.40" }, "c", "changeAccess"],
  [{ version: "3.4.40" }, "a", "wait"],
  [{ version: "3.4.40", is: "silent" }, "a", "wait"],
  [{}, "a", "changeAccess"],
])("beside members of 3.5, with a member %j, a password for member %s leads to %s", (c, asked, kind) => {
  const state = given({ spec: { auth: { enabled: false } }, members: { ...three, c } });
  const at = state.members.find(({ id }) => id === asked).answer.endpoint;
  const tasks = [{ what: "set", changes: [{ do: "setPassword", user: "shop", password: "s2" }] }];
  const access = { at, tasks, ledger: {}, passwords: new Map(), problems: [] };
  expect(reconcileAuth({ ...state, access }).map((decision) => decision.kind)).toEqual([kind]);
});

test.each([
  ["3.5.33", [shop], true],
  ["3.5.33", [admin], false],
  ["3.6.14", [shop], false],
])("on %s, the users %j have the condition UsersNotConfined: %s", (version, users, expected) => {
  const state = given({ spec: { size: 1, version, auth: { users } }, members: { a: { version } } });
  expect(statusOf(state, []).conditions.some(({ type }) => type === "UsersNotConfined")).toBe(expected);
});
