import { expect, test } from "vitest";
import { api, eventually, ownNamespace, staticTls } from "../support/index.ts";

const restricted = { "pod-security.kubernetes.io/enforce": "restricted" };

async function clusterRolesOf(ns) {
  const roles = await ns.list("clusterroles", "app.kubernetes.io/name=etcd-operator");
  return roles.map(({ metadata }) => metadata.name).filter((name) => name.split(":")[1] === ns.name);
}

async function operatorMay(ns, resourceAttributes) {
  const spec = { user: `system:serviceaccount:${ns.name}:etcd-operator`, resourceAttributes };
  return (await api.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", { spec })).status.allowed;
}

test("the default release runs under restricted Pod Security with only a Role, and its clusters outlive it", async () => {
  const ns = await ownNamespace("chart", { labels: restricted, operator: { crds: { install: true } } });
  const cluster = await ns.createCluster("kept", { TLS: await staticTls(ns, "kept") });
  const writer = await cluster.startWriter();
  const before = await cluster.pods();

  expect(await clusterRolesOf(ns)).toEqual([]);
  expect(await operatorMay(ns, { verb: "get", resource: "secrets", namespace: ns.name })).toBe(true);
  expect(await operatorMay(ns, { verb: "list", resource: "secrets", namespace: ns.name })).toBe(false);
  expect(await operatorMay(ns, { verb: "get", resource: "secrets", namespace: "default" })).toBe(false);

  await ns.uninstallOperator();
  await eventually(async () => (await ns.operatorPods()).length === 0);

  const after = await cluster.settled();
  expect(after.map((pod) => pod.metadata.uid)).toEqual(before.map((pod) => pod.metadata.uid));
  await writer.verify();
});

test("a misspelled value is refused", async () => {
  const ns = await ownNamespace("values", { operator: false });

  await expect(ns.installOperator({ clusterwide: true })).rejects.toThrow(/clusterwide.*not allowed/);
  await expect(ns.installOperator({ controllers: ["backups"] })).rejects.toThrow(/controllers.*must be one of/s);
});

test("with dryRun, a Job says what the operator would do, and nothing is done", async () => {
  const ns = await ownNamespace("dry", { operator: false });
  const cluster = await ns.applyCluster("untouched");

  await ns.installOperator({ dryRun: true, crds: { install: true } });

  await eventually(async () => (await ns.get("jobs", "etcd-operator")).status.succeeded === 1);
  expect(await ns.operatorLog()).toContain(`EtcdCluster ${ns.name}/untouched`);
  expect(await ns.list("deployments")).toEqual([]);
  expect(await cluster.pods()).toEqual([]);
  expect(await cluster.status()).toEqual({ state: "Unmanaged" });
});

test("every value reaches the operator in a form that it accepts", async () => {
  const values = {
    replicas: 2,
    rbac: { readNodes: true },
    controllers: ["backup"],
    workers: 2,
    requestTimeout: "1m30s",
    logLevel: "debug",
    allowForeignEndpoints: true,
    allowIdentity: [{ namespace: "payments", pathPrefix: "bucket/a: #b/" }],
    peering: { enabled: true, priority: -5 },
    serviceAccount: { annotations: { "example.invalid/role": "true" } },
    podLabels: { team: "1" },
    extraArgs: ["-chaos-level=1"],
    extraEnv: [{ name: "NO_PROXY", value: "*" }],
    extraVolumes: [{ name: "scratch", emptyDir: {} }],
    extraVolumeMounts: [{ name: "scratch", mountPath: "/scratch" }],
    nodeSelector: { "kubernetes.io/os": "linux" },
  };

  const ns = await ownNamespace("values", { operator: values });

  const [{ metadata, spec }] = await ns.operatorPods();
  expect(metadata.labels).toMatchObject(values.podLabels);
  expect(spec.nodeSelector).toEqual(values.nodeSelector);
  expect(spec.containers[0].args).toContain("--allow-identity=payments=bucket/a: #b/");
  expect(spec.containers[0].env).toContainEqual(values.extraEnv[0]);
  expect((await ns.get("serviceaccounts", "etcd-operator")).metadata.annotations).toMatchObject(
    values.serviceAccount.annotations,
  );
  expect(await operatorMay(ns, { verb: "watch", resource: "nodes" })).toBe(true);
  await eventually(async () =>
    expect((await ns.list("leases")).map((lease) => lease.metadata.name)).toEqual(["etcd-backup-operator"]),
  );
});
