// @module-tag long
import { randomBytes, randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { applyBackup } from "../backup/verbs.ts";
import { atRest, durable, followers, nameOf, namesOf } from "../cluster/verbs.ts";
import { fill, MiB, quota, triggerReconcile } from "../maintenance/verbs.ts";
import { encryptedWith } from "../restore/continuous.ts";
import { etcdVersion, eventually, isolatePod, isReady, killProcess, sharedNamespace } from "../support/index.ts";
import { filesIn } from "../tls/verbs.ts";
import { putMany } from "./fill.ts";
import { grant, pluginIn } from "./verbs.ts";

const ns = sharedNamespace("usage", { operator: { userRoles: { create: true } } });
const etcd = pluginIn(ns);
const lab = { tags: ["lab"] };

const revisionOf = async (cluster) =>
  Number((await cluster.etcd((client) => client.maintenance.status())).header.revision);
const actionsOf = ({ advice }) => advice.map(({ action }) => action);

async function findingsOf(line: string) {
  const { findings } = JSON.parse((await etcd.attempt(`doctor ${line} -o json`)).stdout);
  return Object.fromEntries(findings.map(({ check, problem, cure }) => [check, `${problem} => ${cure}`]));
}

/** The image of etcd 3.4 has a shell beside etcdctl. */
async function startClient(name: string, cluster: string, loop: string) {
  const container = {
    name: "client",
    image: `quay.io/coreos/etcd:v${etcdVersion("3.4")}`,
    command: ["sh", "-c", `while true; do ${loop}; done`],
    env: [{ name: "ETCDCTL_ENDPOINTS", value: `${cluster}-client:2379` }],
  };
  const spec = { containers: [container], terminationGracePeriodSeconds: 0 };
  await ns.apply({ apiVersion: "v1", kind: "Pod", metadata: { name }, spec });
  await eventually(async () => isReady(await ns.get("pods", name)));
}

test("usage, top and doctor find a client that leaks keys and leases, and one that reads large ranges", async () => {
  const cluster = await ns.createCluster("shop", { size: 1 });
  const [products, sessions] = [400_000, 10_000];
  await cluster.etcd((client) =>
    putMany(client, products, (i) => ({ key: `/shop/catalog/${i}`, value: Buffer.of(1) })),
  );
  const storage = { ...(await s3Bucket(ns)).storage("shop"), ...(await encryptedWith(ns, "shop-key")) };
  const backup = await applyBackup(ns, "shop", { etcdCluster: { name: "shop" }, ...storage, continuous: {} });
  const before = await revisionOf(cluster);
  await backup.reached(before);

  await cluster.etcd(async (client) => {
    const value = Buffer.from("s3cret".repeat(500));
    for (let done = 0; done < sessions; done += 100) {
      const leases = await Promise.all(
        Array.from({ length: 100 }, () => client.leaseClient.leaseGrant({ TTL: 86_400 })),
      );
      await putMany(client, 100, (i) => ({ key: `/shop/sessions/${randomUUID()}`, value, lease: leases[i].ID }));
      await client.put("/shop/leader").value(String(done));
    }
  });
  await backup.reached(await revisionOf(cluster));

  const usage = await etcd.json(`usage shop --since ${before + 1}`);
  expect(usage).toMatchObject({ keys: products + sessions + 1, leases: sessions, leasesWithoutKeys: 0 });
  expect(usage.prefixes.slice(0, 2)).toMatchObject([
    { prefix: "/shop/sessions/", keys: sessions, leases: sessions, historyBytes: 0 },
    { prefix: "/shop/catalog/", keys: products, leases: 0 },
  ]);
  expect(usage.growth.prefixes[0]).toMatchObject({ prefix: "/shop/sessions/", addedKeys: sessions });
  expect(usage.growth.mostWritten).toMatchObject([{ key: "/shop/leader", writes: sessions / 100 }]);
  const { dbSize, dbSizeInUse } = await cluster.etcd((client) => client.maintenance.status());
  expect(usage.fileBytes).toBe(Number(dbSize));
  expect(Math.abs(usage.fileBytes - usage.freeBytes - Number(dbSizeInUse))).toBeLessThan(MiB);

  const leak = "set -- $(etcdctl lease grant 86400); etcdctl put --lease=$2 /shop/sessions/$2 s3cret; sleep 0.3";
  await startClient("leaker", "shop", leak);
  await startClient("reader", "shop", "etcdctl get --prefix /shop/catalog/ --command-timeout=1m >/dev/null");
  const reader = `${ns.name}/reader`;
  await eventually(async () => {
    const { members, slowRequests } = await etcd.json("top shop");
    const [{ requestsPerSecond: rates, sentBytesPerSecond }] = members;
    expect(Math.min(rates.LeaseGrant, rates.Put, rates.Range)).toBeGreaterThan(0);
    expect(sentBytesPerSecond).toBeGreaterThan(MiB);
    const found = slowRequests.find(({ pod }) => pod === reader);
    expect(found).toMatchObject({ kind: "Range", key: "/shop/catalog/", isRange: true, mostKeys: products });
    expect(found.count).toBeGreaterThanOrEqual(5);
  });

  const findings = await findingsOf("shop");
  expect(findings.leakedLeases).toContain("the keys in /shop/sessions/* have 10,");
  expect(findings.largeReads).toMatch(new RegExp(`^${reader} has read .* from /shop/catalog/\\*`));
  const [used, top] = [await etcd.succeeds("usage shop --since 1h"), await etcd.succeeds("top shop")];
  expect(used.stdout).toMatch(/^\/shop\/sessions\/\* .*█[^]*What would help\n {2}- Delete: \/shop\/sessions\/\*/m);
  expect(top.stdout).toMatch(new RegExp(`^${reader} +Range +/shop/catalog/\\* `, "m"));
  expect(JSON.stringify([used, top, usage, findings])).not.toContain("s3cret");
});

test("usage and doctor explain a full database, which has no backup", async () => {
  const maintenance = { noSpaceRecovery: { enabled: false }, compaction: { enabled: false } };
  const cluster = await ns.createCluster("full", { size: 1, maintenance, pod: { etcdEnv: [quota(16)] } });
  await fill(cluster, "history");
  await triggerReconcile(cluster);
  await cluster.condition("NoSpace", "True");

  const usage = await etcd.json("usage full");
  expect(usage).toMatchObject({ quotaBytes: 16 * MiB, prefixes: [{ key: "scrap", keys: 1 }] });
  expect(actionsOf(usage)[0]).toBe("compact");
  expect((await findingsOf("full")).usage).toMatch(/; scrap has .* => History takes .*Compaction is off/);
  expect(await etcd.fails("usage full --since 1h")).toContain("needs an EtcdBackup with spec.continuous");
  expect(await etcd.fails("usage full --since now")).toContain("a point in the past");
  expect(await etcd.fails("usage full --backup nightly")).toContain("add --since");
  expect(await etcd.fails("top full --interval 0s")).toContain("at least a second");
  expect((await findingsOf("full --no-snapshot")).usage).toBeUndefined();

  await etcd.succeeds(/kubectl etcd (.*)$/.exec(usage.advice[0].message)[1]);
  await eventually(async () => expect(actionsOf(await etcd.json("usage full"))).toEqual(["defragment"]));
});

test("with a password and a closed client port, usage goes through the API server and escapes keys", lab, async () => {
  const spec = { size: 1, TLS: { auto: {}, clientCertAuth: false }, auth: {}, networkPolicy: { enabled: true } };
  const cluster = await ns.applyCluster("closed", spec);
  await atRest(cluster);
  cluster.rootPassword = (await filesIn(cluster, "root")).password;
  const starts = [Buffer.from("evil\x1b[2J\x9b\u202e"), Buffer.of(0xff, 0)];
  await cluster.etcd((client) =>
    putMany(client, 2000, (i) => ({ key: Buffer.concat([starts[i % 2], randomBytes(8)]), value: randomBytes(9000) })),
  );

  const inPod = await etcd.succeeds("usage closed -o json");
  expect(inPod.stderr).not.toContain("API server");
  const { prefixes } = JSON.parse(inPod.stdout);
  const found = new Map(prefixes.map(({ prefixBase64, keys }) => [prefixBase64, keys]));
  expect(found).toEqual(new Map(starts.map((start) => [start.toString("base64"), 1000])));

  // The lab enforces no NetworkPolicy, so this drops what one would.
  await isolatePod((await cluster.pods())[0], { ports: [2379, 2381] });
  const forwarded = await etcd.succeeds("usage closed -o json");
  expect(forwarded.stderr).toContain("read through the API server");
  expect(JSON.parse(forwarded.stdout).prefixes).toEqual(prefixes);
  for (const format of ["", " -o yaml"])
    expect((await etcd.succeeds(`usage closed --port-forward${format}`)).stdout).not.toMatch(/[^\P{C}\n]/u);
  expect((await etcd.json("top closed --interval 1s")).members).toMatchObject([{ isLeader: true }]);
});

test("usage and top answer without quorum, and name what a viewer may not do", lab, async () => {
  const etcdEnv = [{ name: "ETCD_METRICS", value: "extensive" }];
  const pod = { ...durable, etcdEnv, resources: { limits: { memory: "512Mi" } } };
  const cluster = await ns.createCluster("split", { TLS: { auto: {} }, auth: {}, pod });
  await cluster.write("/a/b", "c");
  const writer = await cluster.startWriter();
  await eventually(async () => {
    const { members } = await etcd.json("top split --interval 2s");
    expect(members.map(({ name }) => name).sort()).toEqual(namesOf(await cluster.pods()));
    for (const member of members) {
      expect(member).toMatchObject({ latencyOf: "requests", memoryLimitBytes: 512 * MiB });
      expect(Math.min(member.peerSeconds, member.walSyncSeconds, member.commitSeconds)).toBeGreaterThan(0);
    }
    expect(members.some(({ latencySeconds }) => latencySeconds > 0)).toBe(true);
  });
  await writer.verify();

  await grant(ns, "viewer", "view");
  expect((await etcd.succeeds("top split --as viewer")).stderr).toContain("pods/portforward");
  expect(await etcd.fails("usage split --as viewer")).toContain("secrets");
  expect((await etcd.attempt("doctor split --as viewer")).stdout).toContain("space and leases (get pods/portforward)");

  const frozen = await followers(cluster);
  for (const member of frozen) await killProcess(member, "SIGSTOP");
  await cluster.condition("Available", "False");
  expect((await etcd.json("usage split")).keys).toBeGreaterThan(1);
  expect((await etcd.json("usage split --port-forward")).keys).toBeGreaterThan(1);
  const { members, warnings } = await etcd.json("top split --interval 1s");
  expect(members).toHaveLength(1);
  for (const member of frozen) expect(warnings.join()).toContain(nameOf(member));
  for (const member of frozen) await killProcess(member, "SIGCONT");
});

test("without quorum, usage says that a password cannot be checked", lab, async () => {
  const cluster = await ns.applyCluster("locked", { size: 2, auth: {}, pod: durable });
  await atRest(cluster, { notices: ["AuthenticationUnencrypted"] });
  const [member] = await cluster.pods();
  await killProcess(member, "SIGSTOP");
  await cluster.condition("Available", "False");

  expect(await etcd.fails("usage locked")).toContain("a login with a password needs quorum");
  await killProcess(member, "SIGCONT");
});

test.for(["3.2", "3.4"])("usage and top work on etcd %s, with keys that have no slash", async (minor) => {
  const name = `old${minor.at(-1)}`;
  const cluster = await ns.createCluster(name, { size: 1, version: etcdVersion(minor) });
  const keyOf = (i: number) => (i % 4 ? "session" : "user") + randomBytes(8).toString("hex");
  await cluster.etcd((client) => putMany(client, 8000, (i) => ({ key: keyOf(i), value: Buffer.alloc(10) })));

  await eventually(async () =>
    expect((await etcd.json(`usage ${name}`)).prefixes).toMatchObject([
      { prefix: "session", keys: 6000 },
      { prefix: "user", keys: 2000 },
    ]),
  );
  const { members, slowRequests, warnings } = await etcd.json(`top ${name} --interval 1s`);
  expect(members[0].memoryBytes).toBeGreaterThan(MiB);
  expect([slowRequests, warnings]).toEqual([undefined, [expect.stringContaining("only from etcd 3.5")]]);
});
