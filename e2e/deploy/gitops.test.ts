// No operator runs in these scenarios, because the API server alone enforces what they check.
import assert from "node:assert/strict";
import { expect, test } from "vitest";
import { chart } from "../../scripts/project.ts";
import { durable } from "../cluster/verbs.ts";
import { grant } from "../plugin/verbs.ts";
import { api, defer, eventually, helm, kubectl, ownNamespace } from "../support/index.ts";

const policies = ["validatingadmissionpolicybindings", "validatingadmissionpolicies"];

function removePoliciesAfterwards(ns) {
  defer(async () => {
    for (const plural of policies)
      for (const subject of ["clusters", "namespaces", "crds"])
        await ns.delete(plural, `${subject}.etcd-operator.${ns.name}`);
  });
}

test("a protected cluster and its namespace cannot be deleted, even after the release is uninstalled", async () => {
  const ns = await ownNamespace("protected", { operator: { replicas: 0, admissionPolicy: { create: true } } });
  removePoliciesAfterwards(ns);
  const cluster = await ns.applyCluster("precious", { deletionProtection: true });
  const ordinary = await ns.applyCluster("ordinary", { deletionProtection: false });
  const tryDeleting = (plural, name) => ns.delete(plural, name, { dryRun: ["All"] });
  await eventually(() => assert.rejects(tryDeleting("etcdclusters", "precious"), /deletionProtection/));
  await eventually(() => assert.rejects(tryDeleting("namespaces", ns.name), /deletionProtection/));
  await ns.uninstallOperator();

  await expect(cluster.delete()).rejects.toThrow("spec.deletionProtection is set; set it to false first");
  await expect(api.request("DELETE", await ns.path("etcdclusters"))).rejects.toThrow("deletionProtection");
  await expect(ns.delete("namespaces", ns.name)).rejects.toThrow(
    "its EtcdCluster precious has spec.deletionProtection",
  );
  expect((await ns.get("namespaces", ns.name)).status.phase).toBe("Active");
  expect((await cluster.object()).metadata.deletionTimestamp).toBeUndefined();
  await ordinary.delete();
  expect(await ordinary.object()).toBeUndefined();

  await cluster.patch({ deletionProtection: false });
  await tryDeleting("etcdclusters", "precious");
  await eventually(() => tryDeleting("namespaces", ns.name));

  // A namespace that is deleted despite its policy does not hang in Terminating.
  await cluster.patch({ deletionProtection: true });
  await ns.delete(policies[0], `namespaces.etcd-operator.${ns.name}`);
  await eventually(() => ns.delete("namespaces", ns.name));
  await eventually(async () => !(await cluster.object()));
});

test("a cluster cannot be deleted before retainClaims has reached its PVCs", async () => {
  const ns = await ownNamespace("retained", { operator: { replicas: 0, admissionPolicy: { create: true } } });
  removePoliciesAfterwards(ns);
  const cluster = await ns.applyCluster("db", { pod: durable });
  const owning = (ownsClaims) => ns.patch("etcdclusters", "db/status", { status: { ownsClaims } });
  const tryDeleting = () => ns.delete("etcdclusters", "db", { dryRun: ["All"] });
  await owning(true);

  await cluster.patch({ retainClaims: true });
  await eventually(() => assert.rejects(tryDeleting(), /retainClaims has not reached/));
  await cluster.patch({ retainClaims: false });
  await tryDeleting();

  await cluster.patch({ retainClaims: true });
  await owning(null);
  await cluster.delete();
});

test("view and edit aggregate into Kubernetes' own roles, and restoring is granted separately", async () => {
  const ns = await ownNamespace("roles", { operator: { replicas: 0, userRoles: { create: true } } });
  const roles = { view: "view", edit: "edit", admin: "admin", restore: `etcd-operator:restore:${ns.name}` };
  for (const [user, role] of Object.entries(roles)) await grant(ns, user, role);
  async function whoMay(verb, path, group = "etcd.database.coreos.com") {
    const [resource, subresource] = path.split("/");
    const resourceAttributes = { verb, group, resource, subresource, namespace: ns.name };
    const review = (user) =>
      api.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", { spec: { user, resourceAttributes } });
    const reviews = await Promise.all(Object.keys(roles).map(review));
    return reviews.flatMap(({ spec, status }) => (status.allowed ? spec.user : [])).join(" ");
  }

  for (const kind of ["etcdclusters", "etcdbackups", "etcdrestores", "etcdusers"]) {
    await eventually(async () => expect(await whoMay("list", kind)).toBe("view edit admin restore"));
    for (const verb of ["update", "patch"]) expect(await whoMay(verb, `${kind}/status`)).toBe("");
  }
  for (const verb of ["create", "update", "patch", "delete"]) {
    await eventually(async () => expect(await whoMay(verb, "etcdclusters")).toBe("edit admin"));
    for (const kind of ["etcdbackups", "etcdusers"]) expect(await whoMay(verb, kind)).toBe("edit admin");
    expect(await whoMay(verb, "etcdrestores")).toBe("restore");
  }
  expect(await whoMay("patch", "etcdclusters/scale")).toBe("edit admin");
  expect(await whoMay("get", "secrets", "")).toBe("edit admin");
});

test("the chart renders the same each time, and shows no difference once applied", async () => {
  const ns = await ownNamespace("synced", { operator: false });
  const render = () =>
    helm(["template", "etcd-operator", chart, `--namespace=${ns.name}`, "--no-hooks", "--set=replicas=0"]);
  const input = await render();
  defer(() => kubectl(["delete", "--filename=-", "--wait=false"], { input }));

  await kubectl(["apply", "--filename=-"], { input });

  expect(input).toMatch(/kind: ClusterRole\n.*kind: ValidatingAdmissionPolicy\n/s);
  expect(await render()).toBe(input);
  expect(await kubectl(["diff", "--filename=-"], { input })).toBe("");
});
