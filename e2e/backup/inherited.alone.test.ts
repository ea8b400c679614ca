// This runs alone, because it briefly removes the CRD's schema, which the CoreOS operator's CRD never had.
import assert from "node:assert/strict";
import { expect, test } from "vitest";
import { api, apiVersion, defer, eventually, ownNamespace } from "../support/index.ts";

const crd = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/etcdbackups.etcd.database.coreos.com";
const serve = (version) => api.request("PATCH", crd, { spec: { versions: [version] } });

test("once the CoreOS operator has stopped, the backups that it kept with no schema get a reason, lose their finalizer, and never run again", async () => {
  const namespace = await ownNamespace("backup-inherited", { operator: false });
  const [version] = (await api.request("GET", crd)).spec.versions;
  const spec = {
    etcdEndpoints: ["etcd:2379"],
    storageType: "S3",
    s3: { path: "b/etcd", awsSecret: "aws", endpoint: "" },
  };
  const stored = {
    negative: { spec: { ...spec, backupPolicy: { backupIntervalInSecond: -1 } } },
    unknown: { spec: { ...spec, storageType: "s3", etcdEndpoints: null } },
    taken: { spec, status: { succeeded: true, etcdRevision: 5, lastSuccessDate: "2019-03-01T09:05:07Z" } },
    failed: { spec, status: { succeeded: false, Reason: "it broke", lastSuccessDate: null } },
  };
  const backup = (name, body) => ({
    apiVersion,
    kind: "EtcdBackup",
    metadata: { name, finalizers: ["backup-operator-periodic"] },
    ...body,
  });

  defer(() => serve(version));
  const anything = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  await serve({ name: version.name, served: true, storage: true, schema: { openAPIV3Schema: anything } });
  const collection = await namespace.path("etcdbackups");
  for (const [name, body] of Object.entries(stored))
    await eventually(() => api.request("POST", collection, backup(name, body)));
  await serve(version);
  await eventually(() =>
    assert.rejects(api.request("POST", `${collection}?dryRun=All`, backup("new", stored.negative)), /422/),
  );

  const lease = { holderIdentity: "old", renewTime: new Date().toISOString(), leaseDurationSeconds: 3600 };
  const annotations = { "control-plane.alpha.kubernetes.io/leader": JSON.stringify(lease) };
  await namespace.apply({
    apiVersion: "v1",
    kind: "Endpoints",
    metadata: { name: "etcd-backup-operator", annotations },
  });
  await namespace.installOperator({ controllers: ["backup"] });
  await eventually(async () =>
    (await namespace.events("negative")).some(({ reason }) => reason === "OldOperatorRunning"),
  );
  expect((await namespace.get("etcdbackups", "negative")).status).toBeUndefined();

  await namespace.delete("endpoints", "etcd-backup-operator");
  const statuses = await eventually(async () => {
    const backups = await namespace.list("etcdbackups");
    return (
      backups.every(({ metadata }) => !metadata.finalizers) &&
      Object.fromEntries(backups.map(({ metadata, status }) => [metadata.name, status]))
    );
  });
  expect(statuses).toMatchObject({
    negative: { succeeded: false, Reason: expect.stringContaining("backupIntervalInSecond") },
    unknown: { succeeded: false, Reason: expect.stringContaining("spec.storageType") },
    taken: stored.taken.status,
    failed: { succeeded: false, Reason: "it broke" },
  });
  for (const status of Object.values(statuses)) expect(status).not.toHaveProperty("nextRunDate");
});
