// EtcdUsers, with both controllers' real code.
import { createPrivateKey, X509Certificate } from "node:crypto";
import { expect, test, vi } from "vitest";
import { setPassword } from "./access.ts";
import { backedUpCluster, onClaims, run } from "./directed.ts";
import { authReads } from "./etcd-auth.ts";
import { edit, faults } from "./faults.ts";
import { randomFrom } from "./random.ts";
import { Simulation } from "./simulation.ts";
import { provideCertificates, tlsPolicies } from "./tls.ts";
import { createUser, deleteUser, filesOf, loginsIn, readinessOf, rightsWith } from "./users.ts";

const secured = { ...onClaims, TLS: { auto: {} }, auth: {} };
const password = { login: "Password" };

async function running(spec = {}, users = {}) {
  const simulation = new Simulation(randomFrom(1), { ...secured, ...spec });
  await provideCertificates(simulation);
  for (const [name, user] of Object.entries(users)) createUser(simulation, name, user);
  await run(simulation);
  return simulation;
}

/** Runs for four simulated minutes, with a check before each round. */
async function runChecking(simulation, check) {
  for (let turn = 0; turn < 8; turn++) await run(simulation, () => (check(), false));
}

const rightsOf = (simulation, name) => rightsWith(simulation.live.auth, filesOf(simulation, name));
const certificateOf = (simulation, name) => new X509Certificate(filesOf(simulation, name)["tls.crt"]);
const allow = (simulation, ...prefixes) =>
  edit(simulation, { auth: { allowedNamespaces: [{ name: "ns", prefixes }] } });

function moveTo(simulation, name, namespace) {
  const user = simulation.api.get("etcdusers", name);
  const spec = { ...user.spec, etcdCluster: { name: "db", namespace: "ns" } };
  simulation.api.put("etcdusers", { ...user, metadata: { ...user.metadata, namespace }, spec });
}

test("a user that is created with its cluster gets no Secret until the cluster serves, and then a complete one", async () => {
  const simulation = new Simulation(randomFrom(1), secured);
  createUser(simulation, "orders");
  createUser(simulation, "patroni", password);
  await run(simulation, () => filesOf(simulation, "orders"));
  expect(simulation.live.auth.enabled).toBe(true);
  await run(simulation);

  const certificates = ["ca.crt", "etcd-client-ca.crt", "etcd-client.crt", "etcd-client.key", "tls.crt", "tls.key"];
  expect(Object.keys(filesOf(simulation, "orders")).sort()).toEqual([...certificates, "endpoints"].sort());
  expect(filesOf(simulation, "orders").endpoints).toBe("https://db-client.ns.svc:2379");
  expect([rightsOf(simulation, "orders"), rightsOf(simulation, "patroni")]).toEqual([
    ["Readwrite /orders/"],
    ["Readwrite /patroni/"],
  ]);
  expect(certificateOf(simulation, "patroni").subject).not.toContain("CN=");
  expect(["orders", "patroni"].map((name) => readinessOf(simulation, name))).toEqual(["Granted", "Granted"]);
  expect(simulation.log.join()).not.toContain(filesOf(simulation, "patroni").password);
});

test.each([[{}], [password]])("the login %j does not work again for a user of the same name", async (login) => {
  const simulation = await running({}, { orders: login });
  const old = filesOf(simulation, "orders");
  simulation.api.remove("etcdusers", "orders");
  createUser(simulation, "orders", login);
  await run(simulation);
  expect(rightsWith(simulation.live.auth, old)).toBeUndefined();
  expect(rightsOf(simulation, "orders")).toEqual(["Readwrite /orders/"]);
  expect(Object.keys(simulation.live.auth.roles)).toHaveLength(2);
});

test("a change of the kind of login ends the earlier one", async () => {
  const simulation = await running({}, { orders: {} });
  const old = filesOf(simulation, "orders");
  simulation.api.patch("etcdusers", "orders", { spec: password });
  await run(simulation);
  expect([rightsWith(simulation.live.auth, old), rightsOf(simulation, "orders")]).toEqual([
    undefined,
    ["Readwrite /orders/"],
  ]);
});

test("a restored cluster serves nobody until it has lost the logins and rights that have ended, even without its ledger", async () => {
  const simulation = await backedUpCluster(secured, (fresh) =>
    ["gone", "orders"].map((name) => createUser(fresh, name)),
  );
  const [old, earlier] = [filesOf(simulation, "gone"), simulation.live];
  expect(rightsWith(earlier.auth, old)).toEqual(["Readwrite /gone/"]);
  deleteUser(simulation, "gone");
  simulation.api.patch("etcdusers", "orders", { spec: { permissions: [{ key: "/motd", access: "read" }] } });
  await run(simulation);
  simulation.api.remove("secrets", "db-auth-ledger");

  faults.restore(simulation);
  await run(simulation, () => simulation.live !== earlier);

  expect(simulation.live).not.toBe(earlier);
  expect([rightsWith(simulation.live.auth, old), rightsOf(simulation, "orders")]).toEqual([undefined, ["Read /motd"]]);
});

test("neither a restore nor a lost ledger changes etcd's users, so no token ends", async () => {
  const auth = { tokens: "JWT", users: [{ name: "app", passwordSecret: "app" }] };
  const simulation = await backedUpCluster({ ...secured, auth }, (fresh) => {
    setPassword(fresh, "app", "secret");
    createUser(fresh, "patroni", password);
  });
  const earlier = simulation.live;
  simulation.api.remove("secrets", "db-auth-ledger");
  await run(simulation);
  expect(simulation.api.get("secrets", "db-auth-ledger")).toBeDefined();
  const { revision } = earlier.auth;
  faults.restore(simulation);
  await run(simulation);
  await run(simulation);

  expect(simulation.live).not.toBe(earlier);
  expect(simulation.live.auth.revision).toBe(revision);
  expect(simulation.snapshots.at(-1).auth.revision).toBe(revision);
  expect(readinessOf(simulation, "patroni")).toBe("Granted");
});

test.each([
  ["JWT", true],
  [undefined, false],
])("with the tokens %s, the Event for a new user says that it logs clients out: %s", async (tokens, says) => {
  const simulation = await running({ auth: { tokens } });
  createUser(simulation, "orders");
  await run(simulation);
  const batches = simulation.steps.filter(({ events, message }) => events && message.includes("ns/orders"));
  expect(batches.map(({ message }) => message.includes("logs out"))).toEqual([says]);
});

test("another namespace gets only what is allowed, and loses it with the allowance", async () => {
  const simulation = await running();
  const permissions = ["/orders/", "/motd/"].map((prefix) => ({ prefix, access: "read" }));
  createUser(simulation, "orders", { permissions });
  moveTo(simulation, "orders", "shop");
  async function after(...prefixes) {
    edit(simulation, { auth: { allowedNamespaces: prefixes.length > 0 ? [{ name: "shop", prefixes }] : null } });
    await run(simulation);
    return [readinessOf(simulation, "orders"), rightsOf(simulation, "orders"), loginsIn(simulation.live.auth).length];
  }
  expect(await after()).toEqual(["NamespaceNotAllowed", undefined, 0]);
  expect(await after("/orders/")).toEqual(["PermissionNotAllowed", undefined, 0]);
  expect(await after("/orders/", "/mo")).toEqual(["Granted", ["Read /orders/", "Read /motd/"], 1]);
  expect(await after("/orders/", "/motd/today")).toEqual(["PermissionNotAllowed", ["Read /orders/"], 1]);
  expect(await after("/other/")).toEqual(["PermissionNotAllowed", undefined, 0]);
  expect(await after()).toEqual(["NamespaceNotAllowed", undefined, 0]);
  expect(filesOf(simulation, "orders")).toBeUndefined();
});

test("the cluster's own namespace is confined once it is listed", async () => {
  const simulation = await running({}, { all: { permissions: [{ prefix: "", access: "read" }] } });
  expect(readinessOf(simulation, "all")).toBe("Granted");
  allow(simulation, "/some/");
  await run(simulation);
  expect([readinessOf(simulation, "all"), rightsOf(simulation, "all")]).toEqual(["PermissionNotAllowed", undefined]);
});

test.each([
  [{ auth: undefined }, {}, "AuthenticationOff"],
  [{ auth: { enabled: false } }, password, "AuthenticationOff"],
  [{ TLS: undefined }, {}, "CertificatesUnavailable"],
  [{ TLS: { auto: {}, clientCertAuth: false } }, {}, "CertificatesUnavailable"],
  [{ TLS: tlsPolicies.static }, {}, "CertificatesUnavailable"],
])("the cluster %j refuses the login %j with %s, and makes no Secret", async (spec, login, reason) => {
  const simulation = await running(spec, { orders: login });
  expect([readinessOf(simulation, "orders"), filesOf(simulation, "orders")]).toEqual([reason, undefined]);
});

test("leaving auth out of the spec by mistake ends no login and deletes no Secret", async () => {
  const simulation = await running({ auth: { allowedNamespaces: [{ name: "shop", prefixes: [""] }] } });
  createUser(simulation, "orders");
  moveTo(simulation, "orders", "shop");
  await run(simulation);
  edit(simulation, { auth: null });
  await run(simulation);
  expect([readinessOf(simulation, "orders"), rightsOf(simulation, "orders")]).toEqual([
    "Granted",
    ["Readwrite /orders/"],
  ]);
});

test("somebody else's Secret is never touched, and a renamed one keeps its password", async () => {
  const simulation = await running({}, { orders: password, thief: { secretName: "db-root" } });
  const [root, before] = [filesOf(simulation, "db-root"), filesOf(simulation, "orders")];
  createUser(simulation, "twin", { secretName: "orders" });
  await run(simulation);
  expect(["thief", "twin"].map((name) => readinessOf(simulation, name))).toEqual(["NameTaken", "NameTaken"]);
  expect([root.username, filesOf(simulation, "orders")]).toEqual(["root", before]);

  simulation.api.remove("etcdusers", "twin");
  simulation.api.patch("etcdusers", "orders", { spec: { secretName: "renamed" } });
  await run(simulation);
  expect([filesOf(simulation, "orders"), filesOf(simulation, "renamed")]).toEqual([undefined, before]);
});

test("a password that is put into the Secret is set, and Ready waits for that", async () => {
  const simulation = await running({}, { orders: password });
  const old = filesOf(simulation, "orders");
  setPassword(simulation, "orders", "of my own\r\n");
  await run(simulation, () => readinessOf(simulation, "orders") !== "Granted");
  await run(simulation, () => readinessOf(simulation, "orders") === "Granted");
  expect(rightsWith(simulation.live.auth, { ...old, password: "of my own" })).toEqual(["Readwrite /orders/"]);
  expect(filesOf(simulation, "orders").password).toBe("of my own");

  setPassword(simulation, "orders", "long".repeat(20));
  await run(simulation);
  expect(readinessOf(simulation, "orders")).toBe("SecretInvalid");
  expect(rightsWith(simulation.live.auth, { ...old, password: "of my own" })).toBeDefined();
});

test("what root changes by hand is put right", async () => {
  const simulation = await running({}, { orders: {}, patroni: password });
  const { users, roles } = simulation.live.auth;
  const [orders, patroni] = loginsIn({ users }).sort();
  const { [patroni]: _, ...others } = users;
  const widened = { ...others, [orders]: { ...users[orders], roles: ["root"] } };
  simulation.live.auth = { ...simulation.live.auth, users: widened, roles: { ...roles, [orders]: [] } };
  await run(simulation);
  expect(simulation.live.auth.users[orders].roles).toEqual([orders]);
  expect([rightsOf(simulation, "orders"), rightsOf(simulation, "patroni")]).toEqual([
    ["Readwrite /orders/"],
    ["Readwrite /patroni/"],
  ]);
});

/** Fails if a member would refuse the Secret's certificate, or the other way round. */
function expectMutualTrust(simulation, name) {
  const files = filesOf(simulation, name);
  const split = (bundle) => bundle.match(/-----BEGIN[^]+?END CERTIFICATE-----/g).map((pem) => new X509Certificate(pem));
  const trusts = (bundle, pem) => split(bundle).some(({ publicKey }) => new X509Certificate(pem).verify(publicKey));
  const server = filesOf(simulation, "db-server-tls");
  expect([trusts(files["ca.crt"], server["tls.crt"]), trusts(server["ca.crt"], files["tls.crt"])]).toEqual([
    true,
    true,
  ]);
}

test("the Secret is renewed, and works at every moment of a CA rotation, as does a signer's", async () => {
  const simulation = await running({ TLS: { auto: { caOverlap: "5s", signer: true } } }, { orders: {} });
  const first = certificateOf(simulation, "orders");
  simulation.now += 61 * 86_400_000;
  await run(simulation);
  expect(certificateOf(simulation, "orders").validToDate.getTime()).toBeGreaterThan(first.validToDate.getTime());

  const oldCa = filesOf(simulation, "orders")["ca.crt"];
  simulation.api.patch("etcdclusters", "db", {
    metadata: { annotations: { "etcd.database.coreos.com/rotate-ca": "1" } },
  });
  await runChecking(simulation, () => expectMutualTrust(simulation, "orders"));
  expect(filesOf(simulation, "orders")["ca.crt"]).not.toContain(oldCa);
  const signer = filesOf(simulation, "db-signer");
  expect(certificateOf(simulation, "orders").verify(new X509Certificate(signer["ca.crt"]).publicKey)).toBe(true);
  expect(new X509Certificate(signer["ca.crt"]).checkPrivateKey(createPrivateKey(signer["ca.key"]))).toBe(true);

  edit(simulation, { TLS: { auto: { signer: null } } });
  await run(simulation);
  expect([filesOf(simulation, "db-signer"), simulation.cluster.status.signerSecret]).toEqual([undefined, undefined]);
});

test("the Secret names TLS only once every member accepts it", async () => {
  const simulation = await running({ TLS: undefined }, { patroni: password });
  const before = filesOf(simulation, "patroni");
  expect(Object.keys(before).sort()).toEqual(["endpoints", "password", "username"]);
  edit(simulation, { TLS: { auto: {} } });
  function expectAccepted() {
    const { protocol } = new URL(filesOf(simulation, "patroni").endpoints);
    for (const { tls } of simulation.etcd.connected(simulation.live)) expect(tls.client.listens).toContain(protocol);
  }
  await runChecking(simulation, expectAccepted);
  expect(filesOf(simulation, "patroni")).toMatchObject({ ...before, endpoints: "https://db-client.ns.svc:2379" });
  expectMutualTrust(simulation, "patroni");
});

test("each voter has a numbered Service, through replacements and resizes, until that is turned off in words", async () => {
  const simulation = await running({ service: { perMember: true } }, { orders: {} });
  const { api } = simulation;
  async function expectServices(count) {
    for (let turn = 0; turn < 3; turn++) await run(simulation);
    const numbered = api.list("services").filter(({ metadata }) => /-\d$/.test(metadata.name));
    const selected = numbered.map(({ spec }) =>
      api.list(
        "pods",
        Object.entries(spec.selector)
          .map((term) => term.join("="))
          .join(),
      ),
    );
    expect(selected.map(({ length }) => length)).toEqual(Array(count).fill(1));
    const hosts = filesOf(simulation, "orders")
      .endpoints.split(",")
      .map((url) => new URL(url).hostname);
    const names = count > 0 ? numbered.map(({ metadata }): string => metadata.name).sort() : ["db-client"];
    expect(hosts).toEqual(names.map((name) => `${name}.ns.svc`));
    expect(hosts.map((host) => certificateOf(simulation, "db-server-tls").checkHost(host))).toEqual(hosts);
  }
  await expectServices(3);
  const [{ metadata }] = api.list("pods");
  api.patch("pods", metadata.name, { metadata: { annotations: { "etcd.database.coreos.com/replace": "1" } } });
  edit(simulation, { size: 5, service: null });
  await expectServices(5);
  edit(simulation, { size: 3 });
  await expectServices(3);
  edit(simulation, { service: { perMember: false } });
  await expectServices(0);
});

test("an idle cluster asks etcd about a few of its users, however many there are", async () => {
  const simulation = await running({ size: 1 });
  for (let index = 0; index < 120; index++) createUser(simulation, `app${index}`, index % 4 === 0 ? password : {});
  await run(simulation, () =>
    simulation.api.list("etcdusers").every(({ metadata }) => readinessOf(simulation, metadata.name) === "Granted"),
  );
  expect(loginsIn(simulation.live.auth)).toHaveLength(120);

  const [version, reads] = [simulation.api.version, [vi.spyOn(authReads, "userGet"), vi.spyOn(authReads, "roleGet")]];
  simulation.operator.restart();
  await simulation.reconcile(false);
  const counts = reads.map(({ mock }) => mock.calls.length);
  vi.restoreAllMocks();
  expect(counts.map((count) => count > 0 && count < 10)).toEqual([true, true]);
  expect(simulation.api.version).toBe(version);
});
