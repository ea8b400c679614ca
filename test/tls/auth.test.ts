import { expect, test } from "vitest";
import { clusterSpec } from "../../src/api/cluster.ts";
import { parseSpec } from "../../src/api/kind.ts";
import { queryMembers } from "../../src/controllers/cluster/observe/etcd.ts";
import { assess } from "../../src/controllers/cluster/assess.ts";
import { reconcileAuth } from "../../src/controllers/cluster/rules/auth/auth.ts";
import { declarationProblems, tasksFor } from "../../src/controllers/cluster/rules/auth/tasks.ts";
import { plan } from "../../src/controllers/cluster/plan.ts";
import { statusOf } from "../../src/controllers/cluster/status/status.ts";
import { annotationKeys } from "../../src/resources/cluster/annotations.ts";
import { passwordIn } from "../../src/resources/secrets/passwords.ts";
import { given, type Scene } from "../cluster/given.ts";
import { summarize } from "../cluster/summarize.ts";

const shop = { name: "shop", passwordSecret: "shop" };
const certifiedAs = (CN?: string) => ({
  secret: "operator",
  certificate: { toLegacyObject: () => ({ subject: { CN } }) },
});

function situation(
  auth,
  { users = [] as string[], ledger = {}, clusterID = "c1", enabled = true, operator = "root", hasPassword = [] },
) {
  const seen = given({ spec: { size: 1, TLS: { auto: {} }, auth }, members: { a: {} } });
  const state = { ...seen, record: { clusterID }, tls: { operator: certifiedAs(operator || undefined) } };
  const held = new Map([["root", ["root"]], ...users.map((name): [string, string[]] => [name, []])]);
  const store = { enabled, users: held, roles: new Map([["root", []]]), hasPassword: new Map(hasPassword) };
  const inputs = { store, ledger, passwords: new Map([["shop", "secret"]]) };
  const tasks = tasksFor(state, inputs, true);
  const entries = Object.entries({
    ...ledger,
    ...Object.fromEntries(tasks.map(({ entry, ledgerValue }) => [entry, ledgerValue])),
  });
  return {
    changes: tasks.flatMap(({ changes }) => changes).map((change) => `${change.do} ${change.user ?? ""}`.trim()),
    ledger: Object.fromEntries(entries.filter(([, ledgerValue]) => ledgerValue)),
    problems: declarationProblems(state, inputs).map(({ reason }) => reason),
  };
}

test("authentication is turned on last, and a password is set only if etcd has another", () => {
  const { changes, ledger } = situation({ users: [shop] }, { enabled: false });
  expect(changes).toEqual(["addUser shop", "enable"]);
  expect(JSON.stringify(ledger)).not.toContain("secret");
  expect(situation({ users: [shop] }, { users: ["shop"], ledger })).toMatchObject({ changes: [], ledger });
  const restored = (isSame) =>
    situation({ users: [shop] }, { users: ["shop"], ledger, clusterID: "c2", hasPassword: [["shop", isSame]] }).changes;
  expect([restored(false), restored(true)]).toEqual([["setPassword shop"], []]);
});

test("a user that has left is deleted again after a restore, unless a person has made it anew", () => {
  const declared = situation({ users: [shop] }, {}).ledger;
  const { changes, ledger } = situation({}, { users: ["shop", "theirs"], ledger: declared });
  expect(changes).toEqual(["deleteUser shop"]);
  expect(situation({}, { users: ["shop"], ledger, clusterID: "c2" }).changes).toEqual(["deleteUser shop"]);
  const remade = situation({}, { users: ["shop"], ledger });
  expect(remade.changes).toEqual([]);
  expect(situation({}, { users: ["shop"], ledger: remade.ledger, clusterID: "c2" }).changes).toEqual([]);
});

test("once auth is removed it is turned off after each restore too, but never against a person", () => {
  const { changes, ledger } = situation(undefined, { ledger: situation({}, {}).ledger });
  expect(changes).toEqual(["disable"]);
  expect(situation(undefined, { ledger, enabled: false })).toMatchObject({ changes: [], ledger });
  expect(situation(undefined, { ledger, clusterID: "c2" }).changes).toEqual(["disable"]);
  const byHand = situation(undefined, { ledger });
  expect(byHand.changes).toEqual([]);
  expect(situation(undefined, { ledger: byHand.ledger, clusterID: "c2" }).changes).toEqual([]);
});

test.each([[[{ kind: "EtcdCluster", uid: "another", controller: true }]], [[]]])(
  "another cluster's Secret that holds root's password is neither deleted nor owned: %j",
  (ownerReferences) => {
    const seen = given({
      spec: { size: 1, TLS: { auto: {} }, auth: { rootPasswordSecret: "other-root" } },
      members: { a: {} },
    });
    const rootSecret = {
      metadata: { name: "other-root", annotations: { [annotationKeys.issued]: "password" }, ownerReferences },
    };
    const access = { ledger: {}, tasks: [], problems: [], passwords: new Map(), enabled: true, at: {}, rootSecret };
    expect(reconcileAuth({ ...seen, access })).toEqual([]);
  },
);

test("authentication is never turned on for an operator whose certificate names no user", () => {
  expect(situation({}, { enabled: false, operator: "" })).toMatchObject({
    changes: [],
    problems: ["CertificateUnnamed"],
  });
});

test("the operator's user cannot be declared, and a role that does not exist is named", () => {
  const reserved = situation({ users: [shop] }, { operator: "shop" });
  expect(reserved).toMatchObject({ changes: ["addUser shop", "grant shop"], problems: ["UserReserved"] });
  const misspelt = situation({ users: [{ ...shop, roles: ["raeder"] }] }, {});
  expect(misspelt).toMatchObject({ changes: ["addUser shop"], problems: ["RoleMissing"] });
});

test.each([
  [false, "Authorizing: wait"],
  [undefined, "Authorizing: wait"],
  [true, "WaitingForMember: patch db-a serving=True"],
])("a new cluster whose authentication is %s: %s", (enabled, expected) => {
  const seen = given({ spec: { size: 1, auth: {} }, members: { a: { withdrawn: true } } });
  const decisions = plan({ ...seen, access: { ledger: {}, tasks: [], problems: [], enabled } });
  expect(decisions.filter(({ reason }) => reason !== "Preparing").map(summarize)).toEqual([expected]);
});

test("a member that denies the operator access is not replaced, though it is not Ready and its time is up", () => {
  const scene: Scene = { members: { a: {}, b: {}, c: { is: "silent", downFor: 9999 } } };
  function removesAfter(failure: string) {
    const seen = given(scene);
    seen.etcdReport.failures.set("db-c", failure);
    return plan(assess(seen)).some(({ kind }) => kind === "removeMember");
  }
  expect(removesAfter("no answer in time")).toBe(true);
  expect(removesAfter("7 PERMISSION_DENIED: etcdserver: permission denied")).toBe(false);
});

test("members that refuse to list each other have not lost quorum", async () => {
  const scene = { members: { a: {}, b: {}, c: {} } };
  const etcd = {
    status: async () => ({ id: "a", clusterID: "c1", leaderID: "a" }),
    read: async () => "served",
    members: () => Promise.reject(new Error("etcdserver: user name not found")),
  };
  const pods = given(scene).members.map(({ pod }) => pod!);
  const etcdReport = await queryMembers(etcd, pods, () => ({ address: "" }), "c1");
  const state = given({ ...scene, readings: { etcdReport } });
  expect(statusOf(state, []).conditions?.[0]).toMatchObject({ status: "Unknown", reason: "AccessDenied" });
});

const read = (bytes: Buffer | string, key = "password") =>
  passwordIn({ metadata: { name: "s" }, data: { [key]: Buffer.from(bytes).toString("base64") } }, "ns", "s");

test.each([" pä ss ", " pä ss \n", "\uFEFF pä ss \r\n", Buffer.from("\uFEFF pä ss \r\n", "utf16le")])(
  "a password reads the same from %j",
  (bytes) => expect(read(bytes)).toBe(" pä ss "),
);

test.each([
  [read("hunter2", "pass"), 'has no key "password"; it has pass'],
  [read("\n"), 'has nothing under "password"'],
  [read("hunter2".repeat(11)), "over 72 bytes"],
  [read(Buffer.of(0x68, 0xff)), "not text"],
])("a password that cannot work is refused without being shown: %#", (problem, advice) => {
  expect(problem.message).toContain(advice);
  expect(problem.message).not.toContain("hunter2");
});

test.each([
  [{ users: [{ ...shop, name: "root" }] }, "root is the operator's"],
  [{ users: [shop, shop] }, "has a name twice"],
  [{ users: [{ ...shop, passwordSecret: "other/shop" }] }, "a Secret in the same namespace"],
  [{ roles: [{ name: "r", permissions: [{ key: "a", prefix: "a", access: "read" }] }] }, "either key or prefix"],
])("%j is refused", (auth, advice) => {
  const parsed = parseSpec(clusterSpec, { size: 1, TLS: { auto: {} }, auth });
  expect(parsed).toEqual({ ok: false, problem: expect.stringContaining(advice) });
});
