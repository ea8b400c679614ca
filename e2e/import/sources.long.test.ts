// @module-tag long
import { expect, test } from "vitest";
import { pluginIn } from "../plugin/verbs.ts";
import { claimSpec, etcdVersion, etcdVersions, eventually, newCA, sharedNamespace } from "../support/index.ts";
import { Writer } from "../support/writer.ts";
import { machines, statefulSet, use } from "./sources.ts";
import { awaitingCutover, clusterIDOf, cutOver, finishImport, membersOf } from "./verbs.ts";

const ns = sharedNamespace("sources");
const plugin = pluginIn(ns);

const importing = (name: string, { endpoints }: { endpoints: string[] }, spec: object = {}, more: object = {}) =>
  ns.applyCluster(name, { version: undefined, import: { endpoints, ...more }, pod: { emptyDir: {} }, ...spec });

async function fromManifest(statefulSetName: string, name: string) {
  await ns.apply(await plugin.json(`import sts/${statefulSetName} --name ${name}`));
  return ns.cluster(name);
}

test("a source of one member on 3.4 keeps its quorum, and is reached through the client Service", async () => {
  const source = await statefulSet(ns, "single", { size: 1, version: etcdVersion("3.4") });
  const cluster = await importing("one", source);
  await awaitingCutover(cluster);
  expect((await membersOf(source)).filter(({ isLearner }) => !isLearner)).toHaveLength(1);
  expect(await cluster.read("greeting")).toBe("hello");
  await finishImport(source, cluster);
  expect((await cluster.status()).currentVersion).toBe(etcdVersion("3.4"));
});

test.for([etcdVersion("3.4"), etcdVersion()])(
  "a source on %s with TLS is joined once the CA is shared",
  async (version) => {
    const [ca, stranger, suffix] = [await newCA(), await newCA("stranger"), version.split(".")[1]];
    const name = `secure${suffix}`;
    const source = await statefulSet(ns, `tls${suffix}`, { ca, version, size: 2 });
    const members = `*.${name}.${ns.name}.svc`;
    async function issue(issuer: typeof ca, use: string) {
      const { cert, key } = await issuer.issue("root", [
        members,
        `${members}.cluster.local`,
        `${name}-client.${ns.name}.svc`,
      ]);
      await ns.applySecret(`${name}-${use}`, { "tls.crt": cert, "tls.key": key, "ca.crt": issuer.cert });
    }
    await Promise.all([issue(stranger, "peer"), issue(ca, "server"), issue(ca, "operator")]);
    const cluster = await fromManifest(`tls${suffix}`, name);
    await cluster.condition("Degraded", "True", /^PeerUnreachable/);
    expect([await cluster.pods(), (await membersOf(source)).length]).toEqual([[], 2]);
    await issue(ca, "peer");
    await finishImport(source, cluster);
  },
);

test("members outside Kubernetes are imported, though the operator restarts", { tags: ["lab"] }, async () => {
  const source = await machines();
  const cluster = await importing("moved", source, { pod: { ClusterDomain: ".cluster.local", emptyDir: {} } });
  await eventually(async () => (await membersOf(source)).length > 3);
  for (const { metadata } of await ns.operatorPods()) await ns.delete("pods", metadata.name, { gracePeriodSeconds: 1 });
  await finishImport(source, cluster);
});

test("losing every new member costs the source nothing, and deleting the cluster backs out", async () => {
  const source = await statefulSet(ns, "kept");
  const [before, writer] = [await membersOf(source), await Writer.start(source.connect)];
  const cluster = await importing("trial", source);
  await awaitingCutover(cluster);
  const lost = (await cluster.pods()).map(({ metadata }) => metadata.name);
  expect(lost).toHaveLength(2);
  for (const name of lost) await ns.delete("pods", name, { gracePeriodSeconds: 1 });
  await eventually(async () => (await membersOf(source)).every(({ name }) => !lost.includes(name)));
  await eventually(async () => (await membersOf(source)).length > 3);

  await cluster.delete();

  await eventually(async () => !(await cluster.object()));
  expect(await membersOf(source)).toEqual(before);
  await writer.verify();
});

test("old Pods that add themselves back, as Bitnami's do, are named until they are stopped", async () => {
  const source = await statefulSet(ns, "chart", { bitnami: true, version: etcdVersion("3.4"), password: "s3cret" });
  const cluster = Object.assign(await fromManifest("chart", "successor"), { rootPassword: "s3cret" });
  await awaitingCutover(cluster);
  const writer = await cluster.startWriter();
  await cluster.patch({ import: { cutover: true } });
  await cluster.condition("Importing", "True", /chart-\d.*scaling/, { timeout: 240_000 });
  await eventually(async () => (await cluster.status()).import.removed?.length === 3, { timeout: 240_000 });
  await source.scale(0);
  await cutOver(cluster);
  await writer.verify();
});

test("a failed check changes nothing, and names its cure", async () => {
  const version = etcdVersions("3.5").at(-1);
  const source = await statefulSet(ns, "guarded", { size: 1, password: "right", version });
  const cluster = await importing("checked", source, { size: 1, version: etcdVersion("3.4"), pod: {} });
  await cluster.condition("Degraded", "True", /^AccessDenied.*credentialsSecret/);
  await cluster.patch({ import: { credentialsSecret: "guarded", passwordKey: "etcd-root-password" } });
  await cluster.condition("Degraded", "True", new RegExp(`set spec.version to ${version}`));
  await cluster.patch({ version, pod: { persistentVolumeClaimSpec: claimSpec("10Mi") } });
  await cluster.condition("Degraded", "True", /does not fit the PVCs/);
  expect([await cluster.pods(), await cluster.claims(), (await membersOf(source)).length]).toEqual([[], [], 1]);

  await cluster.patch({ pod: { persistentVolumeClaimSpec: claimSpec() } });
  cluster.rootPassword = "right";
  await finishImport(source, cluster);
});

test("etcd 3.3 is copied, but not while it is written to", async () => {
  const source = await statefulSet(ns, "ancient", { size: 1, version: etcdVersion("3.3") });
  const cluster = await importing("copy", source, { size: 1 });
  await cluster.condition("Degraded", "True", /no learners.*Copy/);
  const writer = await Writer.start(source.connect);
  await cluster.patch({ version: etcdVersion(), import: { method: "Copy" } });
  await eventually(async () => /written to during the copy/.test((await cluster.status()).rebuilds[0].failure));
  await writer.stop();

  await cluster.settled({ timeout: 300_000 });

  const everything = (client) =>
    client
      .getAll()
      .exec()
      .then(({ kvs }) => kvs);
  expect(await cluster.read("greeting")).toBe("hello");
  expect(await cluster.etcd(everything)).toEqual(await use(source, everything));
  expect((await cluster.status()).clusterID).not.toBe(await clusterIDOf(source));
});
