import { expect, test } from "vitest";
import { defer, dial, eventually, ownNamespace, sharedNamespace } from "../support/index.ts";
import { accountWith, holderOf, runCommand, startCommands } from "./command.ts";

// The chart provides the service account and its Role, and the scenarios create the Pods themselves.
const namespace = sharedNamespace("flags", { operator: { replicas: 0 } });

test("the CoreOS operator's commands, flags and variables run, and serve its metrics", async () => {
  const old = ["-create-crd=false", "-listen-addr", "0.0.0.0:9090", "-chaos-level", "2", "-gc-interval=10m"];
  await startCommands(namespace, "old-style", "etcd-operator", [
    ["etcd-operator", ...old, "-cluster-wide=false"],
    ["etcd-backup-operator", "--create-crd=false"],
    ["etcd-restore-operator", "-create-crd=false"],
  ]);
  await eventually(async () => (await holderOf(namespace)) === "old-style");
  const route = await eventually(async () => dial(await namespace.get("pods", "old-style"), 9090));
  defer(() => route.close());
  const fetched = (path) => fetch(`http://${route.address}${path}`);
  const metrics = async () => (await fetched("/metrics")).text();
  await eventually(async () => expect((await fetched("/readyz")).status).toBe(200));
  expect((await fetched("/healthz")).status).toBe(200);

  const cluster = await namespace.applyCluster("counted", { paused: true });
  await namespace.applyCluster("skipped", {}, { annotations: { "etcd.database.coreos.com/scope": "clusterwide" } });
  await cluster.condition("Progressing", "False", /Paused/);
  await cluster.patch({ size: 5 });
  await eventually(async () => expect(await metrics()).toContain("\netcd_operator_controller_clusters_modified 1\n"));
  const text = await metrics();
  expect(text).toContain("\netcd_operator_controller_clusters 1\n");
  expect(text).toContain("\netcd_operator_controller_clusters_created 1\n");
  expect(text).toContain("\netcd_operator_controller_clusters_failed 0\n");
  expect(text).toContain("# TYPE etcd_operator_cluster_reconcile_failed counter");
  const buckets = text.matchAll(/^etcd_operator_cluster_reconcile_duration_bucket\{le="(.*)",ClusterName="counted"/gm);
  expect([...buckets].map(([, limit]) => limit).join(" ")).toBe("0.1 0.2 0.4 0.8 1.6 3.2 6.4 12.8 25.6 51.2 +Inf");

  await cluster.delete();
  await eventually(async () => expect(await metrics()).toContain("\netcd_operator_controller_clusters_deleted 1\n"));
  expect(await metrics()).not.toContain('ClusterName="counted"');

  for (const container of ["etcd-backup-operator", "etcd-restore-operator"]) {
    await eventually(async () =>
      expect(await namespace.logs("old-style", { container })).toMatch(/the Lease|starting/),
    );
  }
  const { status } = await namespace.get("pods", "old-style");
  expect(status.containerStatuses.map(({ state }) => Object.keys(state)).flat()).toEqual(Array(3).fill("running"));
});

test("under the CoreOS operator's Role, it names what RBAC lacks and stops", async () => {
  const account = await accountWith(namespace, "old-role", [
    {
      apiGroups: ["etcd.database.coreos.com"],
      resources: ["etcdclusters", "etcdbackups", "etcdrestores"],
      verbs: ["*"],
    },
    { apiGroups: [""], resources: ["pods", "services", "endpoints", "persistentvolumeclaims", "events"], verbs: ["*"] },
    { apiGroups: ["apps"], resources: ["deployments"], verbs: ["*"] },
    { apiGroups: [""], resources: ["secrets"], verbs: ["get"] },
  ]);
  const { exitCode, output } = await runCommand(namespace, "old-role", account, ["etcd-operator"]);
  expect(exitCode).toBe(1);
  for (const lacking of [
    /update etcdclusters\S*\/status/,
    /leases/,
    /poddisruptionbudgets/,
    /endpointslices/,
    /pods\/status/,
  ]) {
    expect(output).toMatch(lacking);
  }
  expect(output).not.toMatch(/services|persistentvolumeclaims/);
});

test("a permission that only some features need is named at start, and the operator runs without it", async () => {
  const { rules } = await namespace.get("roles", "etcd-operator");
  const fewer = rules.filter(({ resources }) => !resources.includes("networkpolicies"));
  const account = await accountWith(namespace, "unfenced", fewer);

  await startCommands(namespace, "unfenced", account, [["etcd-operator", "--selector=unfenced"]]);

  await eventually(async () => expect(await namespace.logs("unfenced")).toContain('"msg":"starting"'));
  expect((await namespace.logs("unfenced")).match(/[\w. ]+ will fail/g)).toEqual(["networkPolicy will fail"]);
});

test("two operators share a namespace by selector, and a bad selector is refused", async () => {
  const shard = "etcd.database.coreos.com/shard";
  const sharing = await ownNamespace("shards", { operator: { selector: `${shard}=a` } });
  const [other, own] = await Promise.all(
    ["b", "a"].map((value) => sharing.applyCluster(value, { paused: true }, { labels: { [shard]: value } })),
  );
  await own.condition("Progressing", "False", /Paused/);
  expect(await other.status()).toEqual({ state: "Unmanaged" });

  await startCommands(sharing, "second", "etcd-operator", [["etcd-operator", `--selector=${shard}!=a`]]);
  await other.condition("Progressing", "False", /Paused/);

  // Each release lets go of a cluster that is labelled for the other, which therefore need not ask for it.
  const managerOfOwn = async () =>
    JSON.parse((await own.object()).metadata.annotations["etcd.database.coreos.com/managed-by"]).lease;
  const first = await managerOfOwn();
  await sharing.patch("etcdclusters", "a", { metadata: { labels: { [shard]: "c" } } });
  await eventually(async () => ![undefined, first].includes(await managerOfOwn()), { timeout: 45_000 });

  expect(await runCommand(sharing, "bad", "etcd-operator", ["etcd-operator", "--selector=a in b"])).toMatchObject({
    exitCode: 1,
    output: expect.stringContaining("--selector must be a label selector"),
  });
});
