// @module-tag long
// An import has a way forward and a way back, whatever happens to its source or its manifest.
import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { durable, noneOf } from "../cluster/verbs.ts";
import { pluginIn } from "../plugin/verbs.ts";
import { backUp } from "../restore/verbs.ts";
import { eventually, newCA, sharedNamespace } from "../support/index.ts";
import { statefulSet, turnAuthenticationOn, use } from "./sources.ts";
import { awaitingCutover, cutOver, finishImport, membersOf } from "./verbs.ts";

const ns = sharedNamespace("accidents");
const plugin = pluginIn(ns);

const importing = (name: string, { endpoints }: { endpoints: string[] }, spec: object = {}, more: object = {}) =>
  ns.applyCluster(name, { size: 1, import: { endpoints, ...more }, pod: durable, ...spec });
const loginOf = (credentialsSecret: string) => ({ credentialsSecret, passwordKey: "etcd-root-password" });

test("healing and backups go on when spec.import and the source's Secret are removed", async () => {
  const source = await statefulSet(ns, "keyed", { size: 1, password: "s3cret" });
  const cluster = Object.assign(await importing("unkeyed", source, {}, loginOf("keyed")), { rootPassword: "s3cret" });
  await awaitingCutover(cluster);
  await cutOver(cluster);

  await cluster.patch({ import: null });
  await ns.delete("secrets", "keyed");

  const before = await cluster.pods();
  await cluster.annotate({ "etcd.database.coreos.com/restart": "now" });
  await cluster.settled({ each: noneOf(before), timeout: 300_000 });
  await backUp(cluster, await s3Bucket(ns), "unkeyed");
  await cluster.condition("Degraded", "False");
});

async function withLostSource(name: string, spec: object, password?: string) {
  const source = await statefulSet(ns, `${name}-source`, { size: 1, password });
  const cluster = await importing(name, source, spec, password ? loginOf(`${name}-source`) : {});
  cluster.rootPassword = password;
  await awaitingCutover(cluster);
  await cluster.write("last", "write");
  const [learner] = (await membersOf(source)).filter(({ isLearner }) => isLearner);
  expect(learner!.name).toMatch(name);
  await source.scale(0);
  await cluster.condition("Degraded", "True", /^SourceUnreachable.*recover=/);
  return cluster;
}

test("a lost source of one is recovered from the learner", async () => {
  const cluster = await withLostSource("learner", {}, "s3cret");
  await ns.delete("secrets", "learner-source");
  await plugin.succeeds("recover learner --yes");
  await cluster.settled();
  expect(await cluster.read("last")).toBe("write");
  await cluster.condition("Importing", "False");
});

test("the advice on deleting a cluster whose source is lost keeps the only copy", async () => {
  const cluster = await withLostSource("deleted", { pod: { emptyDir: {} } });
  const { spec } = await cluster.object();
  await cluster.delete();
  await cluster.condition("Degraded", "True", /remove the finalizer/);

  await ns.patch("etcdclusters", "deleted", { metadata: { finalizers: null } });
  await eventually(async () => !(await ns.get("services", "deleted")));
  await ns.applyCluster("deleted", spec);
  await cluster.condition("Degraded", "True", /recover=/);
  await plugin.succeeds("recover deleted --yes");

  await cluster.settled();
  expect(await cluster.read("last")).toBe("write");
});

test("after kubectl replace a second importer is refused, and so is a cutover to emptyDirs, and deleting backs out", async () => {
  const source = await statefulSet(ns, "shared", { size: 2 });
  const before = await membersOf(source);
  const cluster = await importing("first", source, { pod: {} });
  await awaitingCutover(cluster);

  const { apiVersion, kind, spec } = await cluster.object();
  const input = JSON.stringify({ apiVersion, kind, metadata: { name: "first" }, spec });
  await ns.kubectl(["replace", "--filename=-"], { input });
  await eventually(async () => (await cluster.object()).metadata.finalizers?.length === 1);
  const second = await importing("second", source);
  await second.condition("Degraded", "True", /^SourceTaken/);
  await second.delete();
  await expect(cluster.patch({ import: { cutover: true } })).rejects.toThrow("pod.emptyDir");

  await cluster.delete();
  await eventually(async () => !(await cluster.object()));
  expect(await membersOf(source)).toEqual(before);
});

test("during an import hibernation is refused and a restart waits, also after the status is lost", async () => {
  const source = await statefulSet(ns, "awake", { size: 2 });
  const cluster = await importing("busy", source);
  await awaitingCutover(cluster);
  const [record] = (await cluster.object()).status.procedures;
  const [{ metadata: before }] = await cluster.pods();

  expect(await plugin.attempt("hibernate busy")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("finish the import"),
  });
  await ns.kubectl(["annotate", "etcdcluster", "busy", "etcd.database.coreos.com/restart=now"]);
  await cluster.condition("Waiting", "True", /^HeldBack.*etcd that it imports/);
  const wipe = JSON.stringify([{ op: "replace", path: "/status", value: {} }]);
  await ns.kubectl(["patch", "etcdcluster", "busy", "--subresource=status", "--type=json", "-p", wipe]);
  await awaitingCutover(cluster);
  expect((await cluster.object()).status.procedures).toContainEqual(record);
  expect((await cluster.pods())[0].metadata.uid).toBe(before.uid);

  await cutOver(cluster);
  await cluster.settled({ each: ({ metadata }) => metadata.uid !== before.uid });
  await eventually(async () => !(await cluster.object()).status.procedures);
});

test("spec.auth must agree with the source on whether authentication is on, and on the kind of token", async () => {
  const source = await statefulSet(ns, "open", { size: 1 });
  await ns.applySecret("open", { "etcd-root-password": "s3cret" });
  const cluster = await importing("agreeing", source, { auth: { tokens: "JWT" } }, loginOf("open"));
  await cluster.condition("Degraded", "True", /^SourceUnsuitable.*auth.enabled/);

  await use(source, (client) => turnAuthenticationOn(client, "s3cret"));
  await cluster.condition("Degraded", "True", /^SourceUnsuitable.*auth.tokens to Simple/);
  expect(await cluster.pods()).toEqual([]);
  await cluster.patch({ auth: { tokens: "Simple" } });
  await awaitingCutover(cluster);
});

/** Address translation has the same effect as a certificate for another address: etcd drops the connection. */
test("a source that refuses the new member's address is reported, and the cure lets it join", async () => {
  const ca = await newCA();
  const source = await statefulSet(ns, "strict", { size: 1, ca });
  async function issue(...names: string[]) {
    const { cert, key } = await ca.issue("peer", [`*.translated.${ns.name}.svc`, ...names]);
    await ns.applySecret("translated-peer", { "tls.crt": cert, "tls.key": key, "ca.crt": ca.cert });
  }
  await issue("192.0.2.1");
  const TLS = { static: { member: { peerSecret: "translated-peer" } } };
  const cluster = await importing("translated", source, { TLS }, { clientTLSSecret: "strict-tls" });
  await cluster.condition("Degraded", "True", /^PeerUnreachable.*address translation/, { timeout: 240_000 });

  const learner = (await cluster.pods()).find(({ metadata }) => metadata.labels.etcd_node);
  await issue(learner.status.podIP);
  await awaitingCutover(cluster);
});

test("a source of one that promotes the learner, as k3s does, gets its quorum back", async () => {
  const source = await statefulSet(ns, "eager", { size: 1 });
  const cluster = await importing("promoted", source);
  await awaitingCutover(cluster);
  const { ID } = (await membersOf(source)).find(({ isLearner }) => isLearner)!;
  await use(source, (client) => client.cluster.memberPromote({ ID }));

  await eventually(async () => (await membersOf(source)).length === 1);
  await finishImport(source, cluster);
});
