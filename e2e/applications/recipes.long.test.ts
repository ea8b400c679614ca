// @module-tag long
import assert from "node:assert/strict";
import { Resolver } from "node:dns/promises";
import fs from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { s3Bucket } from "../backup/buckets.ts";
import { hostOf } from "../lab/layout.ts";
import { applyRestore, backUp } from "../restore/verbs.ts";
import { etcdVersions, eventually, ownNamespace } from "../support/index.ts";
import { startApiServer } from "./api-server.ts";
import { Client } from "./client.ts";
import { debiansPatroni, labPrograms, manifestOf, settingsOf, startProgram } from "./programs.ts";
import { patchReleases, routine, type Work } from "./routine.ts";
import { grpc } from "./transports.ts";
import { createUser, filesOf, readwrite } from "./verbs.ts";

const inLab = { tags: ["lab"], timeout: 900_000 };

async function pagesCluster(name: string, spec: object = {}) {
  const ns = await ownNamespace(name);
  return { ns, cluster: await ns.createCluster("main", { ...parse(manifestOf("main")).spec, ...spec }) };
}

test("two kube-apiservers share a cluster, and follow it through a restore", inLab, async () => {
  // The page names the releases that tell only root their status.
  const version = etcdVersions().findLast((each) => !/^3\.5\.(2[89]|3[012])$/.test(each));
  const maintenance = { compaction: { retention: "1m" } };
  const { ns, cluster } = await pagesCluster("apiservers", { version, maintenance });
  const [a, b] = await Promise.all([startApiServer(ns, "tenant-a"), startApiServer(ns, "tenant-b")]);

  await a("create configmap of-a");
  await b("create configmap of-b");
  expect(await a("get configmaps -o name")).toBe("configmap/of-a\n");
  expect(await b("get configmaps -o name")).toBe("configmap/of-b\n");
  using tenant = await Client.open(grpc, await filesOf(ns, "tenant-a"));
  expect(await tenant.has("/tenant-a/configmaps/default/of-a")).toBe(true);
  await assert.rejects(tenant.has("/tenant-b/configmaps/default/of-b"), /permission denied/);
  const readOld = () => tenant.send("range", { key: Buffer.from("/tenant-a/"), revision: 2 });
  await eventually(() => assert.rejects(readOld(), /required revision has been compacted/), { timeout: 240_000 });
  expect(await a("get --raw=/metrics")).toMatch(/^apiserver_storage_size_bytes\S* [1-9]/m);
  for (const name of ["tenant-a", "tenant-b"]) {
    const lines = (await ns.logs(name)).split("\n");
    expect(lines.filter((line) => /etcdserver:|^E.*(etcd|compact|storage)/i.test(line))).toEqual([]);
  }

  const source = await backUp(cluster, await s3Bucket(ns), "before");
  await a("create configmap later");
  await (await applyRestore(ns, "back", "main", source)).succeeded();
  await eventually(async () => assert.equal(await a("get configmaps -o name"), "configmap/of-a\n"));
  await a("create configmap later");
});

// The page says that a release before 3.5.18 fails the requests that it has when it stops.
const upgrades = patchReleases()[0]!.localeCompare("3.5.18", "en", { numeric: true }) >= 0;
const restarts = ["roll", ...(upgrades ? ["upgrade"] : []), "long-defragmentation", "resize"];
let patroniFolder: Promise<string> | undefined;

test.for([
  { release: "a current", root: "/programs/forky", auth: {}, works: ["new-user", ...restarts] },
  { release: "with JWT tokens, an older", root: "/programs", auth: { tokens: "JWT" }, works: restarts },
])("$release Patroni stays the primary through the operator's routine work", inLab, async ({ root, auth, works }) => {
  const [{ ns, cluster }, folder] = await Promise.all([
    pagesCluster("patroni", {
      auth,
      ...(upgrades && routine.upgrade.spec()),
      ...routine["long-defragmentation"].spec!(),
    }),
    (patroniFolder ??= debiansPatroni()),
  ]);
  await createUser(ns, "patroni", parse(manifestOf("patroni")).spec);
  const own = {
    PATH: "/programs/usr/bin:/usr/bin:/bin",
    PYTHONPATH: [root, "/programs"].map((it) => `${it}/usr/lib/python3/dist-packages`).join(":"),
    LD_LIBRARY_PATH: fs
      .globSync("usr/lib/*-linux-gnu", { cwd: folder })
      .map((it) => `/programs/${it}`)
      .join(":"),
    PATRONI_NAME: "one",
    PATRONI_RESTAPI_LISTEN: "0.0.0.0:8008",
    PATRONI_RESTAPI_CONNECT_ADDRESS: "one:8008",
    PATRONI_POSTGRESQL_LISTEN: "127.0.0.1:5432",
    PATRONI_POSTGRESQL_CONNECT_ADDRESS: "one:5432",
    PATRONI_POSTGRESQL_BIN_DIR: `/programs/${fs.globSync("usr/lib/postgresql/*/bin", { cwd: folder })[0]}`,
    PATRONI_POSTGRESQL_DATA_DIR: "/tmp/data",
    PATRONI_POSTGRESQL_PGPASS: "/tmp/pgpass",
    PATRONI_SUPERUSER_USERNAME: "postgres",
    PATRONI_REPLICATION_USERNAME: "replicator",
  };
  const configuration = {
    bootstrap: { dcs: { ttl: 30, loop_wait: 2 } },
    postgresql: { parameters: { unix_socket_directories: "/tmp", fsync: false } },
  };
  const container = {
    command: ["sh", "-c", 'echo "$0" > patroni.yaml; exec python3 -m patroni patroni.yaml'],
    args: [JSON.stringify(configuration)],
    env: [...parse(settingsOf("patroni")).env, ...Object.entries(own).map(([name, value]) => ({ name, value }))],
    securityContext: { runAsUser: 65534, runAsGroup: 65534 },
    readinessProbe: { httpGet: { port: 8008, path: "/primary" }, periodSeconds: 1 },
  };
  const { status } = await startProgram(ns, "patroni", container, folder);
  const primary = async () => (await fetch(`http://${hostOf(status.podIP)}:8008/primary`)).json();
  const { postmaster_start_time, timeline } = await primary();
  async function leadsStill() {
    const since = Date.now() / 1000;
    await eventually(async () => (await primary()).dcs_last_seen > since);
    const log = await ns.logs("patroni");
    assert.ok(!/demot/i.test(log), `Patroni was demoted. Its log:\n${log}`);
    expect(await primary()).toMatchObject({ state: "running", postmaster_start_time, timeline });
  }

  for (const name of works) {
    const work: Work = routine[name];
    await work.prepare?.(cluster);
    await work.run(cluster);
    await leadsStill();
  }
});

test("CoreDNS answers from etcd while the members restart", inLab, async () => {
  const { ns, cluster } = await pagesCluster("coredns");
  await createUser(ns, "coredns", parse(manifestOf("coredns")).spec);
  const records = { etcdCluster: { name: "main" }, permissions: readwrite("/skydns/") };
  using writer = await Client.open(grpc, await createUser(ns, "records", records));
  await writer.send("put", { key: Buffer.from("/skydns/org/example/www"), value: Buffer.from('{"host":"192.0.2.7"}') });
  const container = {
    command: ["sh", "-c", 'echo "$0" > Corefile; exec /programs/bin/coredns', settingsOf("Corefile")],
    readinessProbe: { tcpSocket: { port: 5353 }, periodSeconds: 1 },
  };
  const { status } = await startProgram(ns, "coredns", container, labPrograms);
  const resolver = new Resolver({ tries: 1, timeout: 5000 });
  resolver.setServers([`${hostOf(status.podIP)}:5353`]);
  const ask = () => resolver.resolve4("www.example.org");
  await eventually(ask);

  const answers: Promise<string>[] = [];
  const timer = setInterval(() => answers.push(ask().then(String, String)), 200);
  await routine.roll.run(cluster).finally(() => clearInterval(timer));

  expect(new Set(await Promise.all(answers))).toEqual(new Set(["192.0.2.7"]));
});
