import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { clusterChart, manifest } from "../../scripts/project.ts";
import { pluginIn } from "../plugin/verbs.ts";
import { defer, etcdVersion, eventually, helm, sharedNamespace } from "../support/index.ts";
import { Client } from "./client.ts";
import { gateway, grpc } from "./transports.ts";
import { createUser, filesOf, readwrite, userIs } from "./verbs.ts";

const ns = sharedNamespace("applications");
const plugin = pluginIn(ns);

/** A chart with one Pod, which fails for good unless its first write succeeds. */
function applicationChart() {
  const folder = fs.mkdtempSync(`${os.tmpdir()}/etcd-operator-chart-`);
  defer(() => fs.rmSync(folder, { recursive: true }));
  const put = "etcdctl --endpoints=$(cat endpoints) --cacert=ca.crt --cert=tls.crt --key=tls.key put /shop/first order";
  const container = {
    name: "shop",
    image: `quay.io/coreos/etcd:v${etcdVersion("3.4")}`,
    workingDir: "/etcd",
    command: ["/bin/sh", "-ec", `${put} --command-timeout=30s; touch /tmp/ready; exec sleep 1000`],
    readinessProbe: { exec: { command: ["/bin/cat", "/tmp/ready"] }, periodSeconds: 1 },
    volumeMounts: [{ name: "etcd", mountPath: "/etcd" }],
  };
  const volumes = [{ name: "etcd", secret: { secretName: "shop-etcd-app" } }];
  const spec = { containers: [container], volumes, restartPolicy: "Never", terminationGracePeriodSeconds: 0 };
  const dependencies = [{ name: "etcd-cluster", alias: "etcd", version: manifest.version }];
  const files = {
    "Chart.yaml": { apiVersion: "v2", name: "shop", version: "1.0.0", dependencies },
    "templates/pod.yaml": { apiVersion: "v1", kind: "Pod", metadata: { name: "shop" }, spec },
  };
  fs.cpSync(clusterChart, `${folder}/charts/etcd-cluster`, { recursive: true });
  fs.mkdirSync(`${folder}/templates`);
  for (const [name, content] of Object.entries(files)) fs.writeFileSync(`${folder}/${name}`, JSON.stringify(content));
  return folder;
}

const withValues = (args: string[], values: object) =>
  helm([...args, `--namespace=${ns.name}`, "--values=-"], { input: JSON.stringify(values) });

test("one helm install brings an application its cluster and its logins, which end with their EtcdUsers", async () => {
  const users = {
    app: { permissions: readwrite("/shop/") },
    web: { permissions: readwrite("/web/"), login: "Password" },
  };
  const cluster = { pod: { resources: { requests: { cpu: "2m" } } } };
  defer(() => helm(["uninstall", "shop", `--namespace=${ns.name}`, "--ignore-not-found"]));

  await withValues(["install", "shop", applicationChart(), "--wait", "--timeout=4m"], { etcd: { cluster, users } });

  await ns.cluster("shop-etcd").settled();
  await Promise.all(["app", "web"].map((name) => userIs(ns, `shop-etcd-${name}`)));
  const [appFiles, webFiles] = [await filesOf(ns, "shop-etcd-app"), await filesOf(ns, "shop-etcd-web")];
  expect(appFiles.endpoints!.split(",")).toHaveLength(3);
  using app = await Client.open(grpc, appFiles);
  using web = await Client.open(gateway, webFiles);
  using nameless = await Client.open(grpc, { ...webFiles, password: "" });
  using anonymous = await Client.open(gateway, { ...webFiles, password: "" });
  using named = await Client.open(gateway, appFiles);
  expect(await app.has("/shop/first")).toBe(true);
  await eventually(() => web.put("/web/page"));
  // These are the errors that docs/troubleshooting.md explains.
  await assert.rejects(app.put("/web/page"), /permission denied/);
  await assert.rejects(web.has("/shop/first"), /permission denied/);
  await assert.rejects(app.send("compact", { revision: 1 }), /permission denied/);
  await assert.rejects(nameless.put("/web/page"), /permission denied/);
  await assert.rejects(anonymous.has("/shop/first"), /user name is empty|permission denied/);
  await assert.rejects(named.put("/shop/x"), /CommonName of client sending a request against gateway will be ignored/);

  const logins = web.logins;
  const spec = { etcdCluster: { name: "shop-etcd" }, permissions: readwrite("/shop/") };
  await createUser(ns, "other", spec);
  await web.put("/web/page");
  expect(web.logins).toBe(logins);

  const edited = { ...(await ns.get("etcdusers", "other")), spec: { ...spec, login: "Password" } };
  expect((await plugin.succeeds("plan -f -", JSON.stringify(edited))).stdout).toContain("The earlier login ends.");

  for (const name of ["app", "web"]) await ns.delete("etcdusers", `shop-etcd-${name}`);
  await eventually(() => assert.rejects(app.has("/shop/first"), /permission denied/));
  await eventually(() => assert.rejects(web.has("/web/page"), /authentication failed, invalid user ID or password/));
  using again = await Client.open(grpc, await createUser(ns, "shop-etcd-app", spec));
  expect(await again.has("/shop/first")).toBe(true);
  await assert.rejects(app.has("/shop/first"), /permission denied/);
});

const s3 = { storageType: "S3", s3: { path: "bucket/shop", awsSecret: "aws" } };
const certificates = { member: { peerSecret: "peer", serverSecret: "server" }, operatorSecret: "operator" };

test.for([
  ["a backup", { backup: s3 }, ["EtcdBackup", "EtcdCluster"]],
  ["an interval", { backup: { ...s3, backupPolicy: { backupIntervalInSecond: 60 } } }, ["EtcdBackup", "EtcdCluster"]],
  ["emptyDirs", { cluster: { pod: { emptyDir: {} } } }, ["EtcdCluster"]],
  ["certificates of its own", { cluster: { TLS: { static: certificates } } }, ["EtcdCluster"]],
  ["no TLS", { cluster: { TLS: { enabled: false }, auth: { enabled: false } } }, ["EtcdCluster"]],
] as const)("the API server accepts the chart with %s", async ([, values, kinds]) => {
  const input = await withValues(["template", "dry", clusterChart], values);
  await ns.kubectl(["apply", "--dry-run=server", "--filename=-"], { input });
  expect(parseAllDocuments(input).map((document) => document.get("kind"))).toEqual(kinds);
});

test("the chart does not replace the StatefulSet of its own release", async () => {
  const labels = { app: "old" };
  await ns.apply({
    apiVersion: "apps/v1",
    kind: "StatefulSet",
    metadata: { name: "old-etcd", annotations: { "meta.helm.sh/release-name": "old" } },
    spec: {
      replicas: 0,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: "etcd", image: "busybox:1.35" }] } },
    },
  });

  await assert.rejects(withValues(["install", "old", clusterChart], {}), /kubectl etcd import statefulset\/old-etcd/);
});
