// @module-tag long
import { X509Certificate } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { durable, followers, namesOf, noneOf, uidsOf } from "../cluster/verbs.ts";
import { pluginIn } from "../plugin/verbs.ts";
import { applyRestore, backUp, destroy, rebuilt } from "../restore/verbs.ts";
import type { Cluster } from "../support/cluster.ts";
import { apiVersion, claimSpec, eventually, sharedNamespace } from "../support/index.ts";
import { filesIn } from "../tls/verbs.ts";
import { patiently } from "./verbs.ts";

const ns = sharedNamespace("settings");
const plugin = pluginIn(ns);

const advertised = async (cluster: Cluster) => (await cluster.members()).flatMap(({ clientURLs }) => clientURLs);

test("a load balancer's and a node port's addresses are advertised and certified, and edits by hand stay", async () => {
  const cluster = await ns.createCluster("outside", { size: 1, TLS: { auto: {} }, pod: durable });
  await ns.patch("services", "outside-client", {
    metadata: { annotations: { by: "hand" } },
    spec: { sessionAffinity: "ClientIP" },
  });
  const names = async () => new X509Certificate((await filesIn(cluster, "server-tls"))["tls.crt"]!).subjectAltName;

  await cluster.patch({
    service: { type: "LoadBalancer", annotations: { lb: "internal" }, loadBalancerSourceRanges: ["10.0.0.0/8"] },
  });
  await eventually(async () => (await ns.get("services", "outside-client")).spec.type === "LoadBalancer");
  await ns.patch("services", "outside-client/status", {
    status: { loadBalancer: { ingress: [{ hostname: "etcd.example.com" }] } },
  });
  await eventually(async () => expect(await advertised(cluster)).toEqual(["https://etcd.example.com:2379"]));
  expect(await names()).toContain("DNS:etcd.example.com");

  await cluster.patch({ service: { type: "NodePort", annotations: null, loadBalancerSourceRanges: null } });
  await eventually(async () => {
    const [[pod], { spec }] = [await cluster.pods(), await ns.get("services", "outside-client")];
    expect(await advertised(cluster)).toEqual([`https://${pod.status.hostIP}:${spec.ports[0].nodePort}`]);
    expect(await names()).toContain(`IP Address:${pod.status.hostIP}`);
  });

  await cluster.patch({ service: null });
  await eventually(async () =>
    expect(await advertised(cluster)).toEqual([expect.stringContaining(`.outside.${ns.name}.svc`)]),
  );
  const { metadata, spec } = await ns.get("services", "outside-client");
  expect([spec.type, spec.sessionAffinity, metadata.annotations.by, metadata.annotations.lb]).toEqual([
    "ClusterIP",
    "ClientIP",
    "hand",
    undefined,
  ]);
});

test(
  "members move to another class, to larger PVCs that cannot expand, and to smaller ones",
  { timeout: 900_000 },
  async () => {
    const cluster = await ns.createCluster("moving", { pod: durable });
    const [{ clusterID }, writer] = [await cluster.status(), await cluster.startWriter()];
    for (const size of ["1Gi", "2Gi", "900Mi"]) {
      const before = await cluster.pods();
      await cluster.patch({ pod: { persistentVolumeClaimSpec: claimSpec(size, "fixed-size") } });
      await cluster.settled({ each: noneOf(before), ...patiently });
      await eventually(async () =>
        expect((await cluster.claims()).map(({ spec }) => spec)).toMatchObject(
          Array(3).fill(claimSpec(size, "fixed-size")),
        ),
      );
    }
    const kept = await cluster.pods();
    await cluster.patch({ pod: { persistentVolumeClaimSpec: claimSpec("900Mi", "misspelt") } });
    await cluster.condition("Degraded", "True", /^Unschedulable/);
    await cluster.patch({ pod: { persistentVolumeClaimSpec: claimSpec("900Mi", "fixed-size") } });
    expect(uidsOf(await cluster.settled())).toEqual(uidsOf(kept));
    await writer.verify();
    expect(await cluster.status()).toMatchObject({ clusterID });
  },
);

test(
  "a PVC for the WAL is added, and lasts through hibernation, a restore and lost quorum",
  { timeout: 900_000 },
  async () => {
    const cluster = await ns.createCluster("wal", { pod: durable });
    const [before, writer] = [await cluster.pods(), await cluster.startWriter()];
    const inUse = async () =>
      namesOf((await cluster.claims()).filter(({ metadata }) => !metadata.name.endsWith("-wal")));
    await cluster.patch({ pod: { walPersistentVolumeClaimSpec: claimSpec("600Mi") } });
    const members = namesOf(await cluster.settled({ each: noneOf(before), ...patiently }));
    await eventually(async () =>
      expect(namesOf(await cluster.claims())).toEqual(members.flatMap((name) => [name, `${name}-wal`])),
    );
    await plugin.succeeds("hibernate wal");
    expect([await cluster.pods(), await inUse()]).toEqual([[], members]);
    await plugin.succeeds("wake wal");
    await writer.verify();

    await cluster.write("greeting", "saved");
    const snapshot = await backUp(cluster, await s3Bucket(ns), "wal");
    await cluster.write("greeting", "changed");
    await (await applyRestore(ns, "wal", "wal", snapshot)).succeeded();
    await cluster.settled();
    const restored = (await cluster.status()).clusterID;
    await destroy(cluster, await followers(cluster));
    await eventually(async () => (await cluster.status()).clusterID !== restored, patiently);
    await rebuilt(cluster);
    await cluster.settled();
    expect(await cluster.read("greeting")).toBe("saved");
  },
);

test(
  "a sidecar that crashes stops the rollout, and one that ignores signals does not hold up a recovery",
  { timeout: 900_000 },
  async () => {
    const sidecar = (script: string) => [
      {
        name: "reader",
        image: "busybox:1.35",
        command: ["sh", "-c", script],
        volumeMounts: [{ name: "shared", mountPath: "/shared" }],
      },
    ];
    const pod = {
      emptyDir: { medium: "Memory", sizeLimit: "600Mi" },
      volumes: [{ name: "shared", emptyDir: {} }],
      volumeMounts: [{ name: "shared", mountPath: "/shared" }],
      initContainers: [{ ...sidecar("touch /shared/ready")[0], name: "prepare" }],
      hostAliases: [{ ip: "127.0.0.2", hostnames: ["alias.example.com"] }],
      dnsConfig: { options: [{ name: "attempts", value: "3" }] },
      schedulerName: "default-scheduler",
      readinessProbe: { periodSeconds: 2 },
    };
    const cluster = await ns.createCluster("beside");
    const [before, writer] = [await cluster.pods(), await cluster.startWriter()];
    await cluster.patch({ pod: { ...pod, sidecars: sidecar("exit 1") } });
    await cluster.condition("Degraded", "True", /^ContainerFailing: the container reader/);
    expect(uidsOf(await cluster.pods())).toEqual(expect.arrayContaining(uidsOf(before)));

    await cluster.patch({ pod: { sidecars: sidecar("test -e /shared/ready && exec sleep 9999") } });
    const [after] = await cluster.settled({ each: noneOf(before), ...patiently });
    expect(after.spec).toMatchObject({ hostAliases: pod.hostAliases, dnsConfig: pod.dnsConfig });
    expect(after.spec.volumes[0].emptyDir).toEqual(pod.emptyDir);
    await writer.progress();
    await destroy(cluster, await followers(cluster));
    await rebuilt(cluster);
    await cluster.settled();
    await writer.verify();
  },
);

test("a rollout waits for its window while a repair does not, and leadership moves on request", async () => {
  const hour = (offset: number) => new Date(Date.now() + offset * 3_600_000).toISOString().slice(11, 16);
  const cluster = await ns.createCluster("nightly", {
    pod: durable,
    maintenance: { rollout: { window: { start: hour(2), end: hour(3) } } },
  });
  const [lost, kept] = await followers(cluster);
  await cluster.patch({
    tuning: { logLevel: "warn", heartbeatInterval: "150ms", electionTimeout: "1500ms" },
    maintenance: { compaction: { revisions: 1000 } },
  });
  await cluster.condition("Progressing", "True", /^AwaitingWindow/);
  await ns.delete("pods", lost.metadata.name);
  const repaired = await cluster.settled({ each: noneOf([lost]) });
  await plugin.succeeds(`move-leader nightly --to ${kept.metadata.name}`);
  expect((await cluster.leader()).metadata.name).toBe(kept.metadata.name);
  expect(await ns.logs(kept.metadata.name)).toContain("published local member");
  await sleep(5000);
  expect(uidsOf(await cluster.pods())).toEqual(uidsOf(repaired));

  await cluster.patch({ maintenance: { rollout: { window: { start: hour(-1), end: hour(1) } } } });
  await cluster.settled({ each: (pod) => pod.spec.containers[0].env.some(({ value }) => value === "revision") });
  expect(await ns.logs(kept.metadata.name)).not.toContain("published local member");
});

test("plan names replacements and refusals, and changes nothing", async () => {
  const cluster = await ns.createCluster("planned", { size: 1, pod: durable });
  await cluster.condition("Progressing", "False", /^Settled/);
  const { metadata, spec } = await cluster.object();
  const planned = (change: object) =>
    plugin.attempt(
      "plan -f -",
      `\uFEFF${JSON.stringify({ apiVersion, kind: "EtcdCluster", metadata: { name: "planned" }, spec: { ...spec, ...change } }, null, 2).replaceAll("\n", "\r\n")}`,
    );
  const storage = (size: string, storageClass?: string) =>
    planned({ pod: { persistentVolumeClaimSpec: claimSpec(size, storageClass) } });

  expect((await planned({})).stdout).toContain("No member restarts");
  expect((await planned({ size: 3 })).stdout).toContain("In place: add 2");
  expect((await storage("2Gi")).stdout).toMatch(/In place: expand.*No member restarts/s);
  expect((await storage("1Gi", "fixed-size")).stdout).toContain("Replace: planned-");
  expect((await planned({ TLS: { auto: {} } })).stdout).toMatch(/Restart: .*TLS \(twice\).*Replace: .*TLS \(once\)/s);
  expect(await storage("10Mi")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("Refused: StorageShrinkRefused"),
  });
  expect(await planned({ version: "3.3.15" })).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("Refused: VersionRefused"),
  });
  expect(await planned({ quota: "4Gi" })).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("Refused: QuotaRefused"),
  });
  expect(await planned({ size: 11 })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("must be from 1 to 9"),
  });
  expect((await cluster.object()).metadata.generation).toBe(metadata.generation);
});
