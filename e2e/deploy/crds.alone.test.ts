// This runs alone, because every namespace shares the CRDs.
import { expect, test } from "vitest";
import { inProject } from "../../scripts/project.ts";
import { defer, eventually, kubectl, ownNamespace } from "../support/index.ts";

const crd = "etcdclusters.etcd.database.coreos.com";
const version = "/spec/versions/0";

function restoreCrdsAfterwards() {
  defer(() => kubectl(["apply", "--server-side", "--force-conflicts", `--filename=${inProject("crds")}`]));
}

async function storesImage(ns) {
  const input = JSON.stringify({
    apiVersion: "etcd.database.coreos.com/v1beta2",
    kind: "EtcdCluster",
    metadata: { name: "probe" },
    spec: { size: 1, image: "example.invalid/etcd:1" },
  });
  const stored = await ns.kubectl(["create", "--dry-run=server", "--validate=false", "-ojson", "--filename=-"], {
    input,
  });
  return "image" in JSON.parse(stored).spec;
}

test("the operator refuses an older CRD, and `helm upgrade` brings that up to date", async () => {
  const ns = await ownNamespace("old-crd", { operator: { replicas: 0 } });
  restoreCrdsAfterwards();
  const path = `${version}/schema/openAPIV3Schema/properties/spec/properties/image`;
  await ns.patch("customresourcedefinitions", crd, [{ op: "remove", path }]);
  await eventually(async () => !(await storesImage(ns)));

  await ns.kubectl(["scale", "deployment/etcd-operator", "--replicas=1"]);
  await eventually(async () =>
    expect(await ns.operatorLog()).toMatch(/older than this operator.*spec\.image.*helm upgrade/),
  );
  await ns.kubectl(["scale", "deployment/etcd-operator", "--replicas=0"]);
  await ns.installOperator({ replicas: 0, crds: { install: true } });

  await eventually(() => storesImage(ns));
  await ns.installOperator();
});

test("`helm install` gives a schemaless CRD its schema, and manages the objects stored under it", async () => {
  const ns = await ownNamespace("schemaless", { operator: false });
  restoreCrdsAfterwards();
  const anything = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  await ns.patch("customresourcedefinitions", crd, [
    { op: "replace", path: version, value: { name: "v1beta2", served: true, storage: true, schema: anything } },
  ]);
  const cluster = await eventually(() => ns.applyCluster("stored", { size: 1, longRemoved: true }));

  await ns.installOperator({ crds: { install: true } });

  await cluster.settled();
  await cluster.condition("Available", "True");
  await expect(cluster.patch({ size: 10 })).rejects.toThrow("422");
});

test("deleting the CRDs is refused until it is confirmed, even after the release is uninstalled", async () => {
  const ns = await ownNamespace("guarded", { operator: { replicas: 0, admissionPolicy: { create: true } } });
  await ns.uninstallOperator();
  const tryDeleting = (name) => ns.delete("customresourcedefinitions", name, { dryRun: ["All"] });
  const refusal = (name) => eventually(() => tryDeleting(name).then(() => false as const, String));
  const confirm = (value) =>
    kubectl(["annotate", "--overwrite", "crd", crd, `etcd.database.coreos.com/confirm${value}`]);
  defer(() => confirm("-"));

  await confirm("=copied");
  const [, command] = (await refusal(crd)).split("run: kubectl ");
  await kubectl(command.split(" "));

  await tryDeleting(crd);
  expect(await refusal("etcdbackups.etcd.database.coreos.com")).toContain("every EtcdBackup");
  await tryDeleting("kopfpeerings.kopf.dev");
});
