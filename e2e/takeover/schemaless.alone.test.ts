import { expect, test } from "vitest";
import { inProject } from "../../scripts/project.ts";
import { accountWith, runCommand } from "../operator/command.ts";
import { api, apiVersion, defer, etcdVersion, eventually, kubectl, ownNamespace } from "../support/index.ts";
import { createOldCluster, holdOldLock, containerIdentities } from "./coreos.ts";

const kinds = { etcdclusters: "EtcdCluster", etcdbackups: "EtcdBackup", etcdrestores: "EtcdRestore" };
const plurals = Object.keys(kinds);
const definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/** The CoreOS operator's CRDs, with no schema and no subresources, as far as v1 can say that. */
async function useSchemalessCrds(namespace) {
  const files = plurals.map((plural) => `--filename=${inProject(`crds/${plural}.yaml`)}`);
  defer(() => kubectl(["apply", "--server-side", "--force-conflicts", ...files]));
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = [{ name: "v1beta2", served: true, storage: true, schema }];
  for (const plural of plurals) {
    await api.request("PATCH", `${definitions}/${plural}.etcd.database.coreos.com`, { spec: { versions } });
    await eventually(async () =>
      api.request("POST", `${await namespace.path(plural)}?dryRun=All`, {
        apiVersion,
        kind: kinds[plural],
        metadata: { name: "no-spec" },
      }),
    );
  }
}

const invalid = {
  "too-big": [{ size: 12 }, /spec.size: must be from 1 to 9/],
  "no-size": [{}, /spec.size: must be from 1 to 9/],
  "text-size": [{ size: "3" }, /spec.size/],
  "no-spec": [undefined, /spec.size/],
  reserved: [{ size: 1, pod: { labels: { app: "mine" } } }, /labels app and etcd_\* are the operator's own/],
  "half-tls": [{ size: 1, TLS: { static: { operatorSecret: "only" } } }, /set both or neither/],
  "dotted.name": [{ size: 1 }, /at most 52 lower-case letters/],
} as const;

test("stored objects of every kind come through the move from the CoreOS operator", async () => {
  const namespace = await ownNamespace("schemaless", { operator: false });
  await useSchemalessCrds(namespace);
  const spec = {
    size: 1,
    version: etcdVersion("3.3"),
    repository: "quay.io/coreos/etcd",
    TLS: null,
    baseImage: "quay.io/coreos/etcd",
    backup: { backupIntervalInSecond: 1800, maxBackups: 5, storageType: "PersistentVolume" },
    selfHosted: null,
    pod: { resources: {}, etcdEnv: null, automountServiceAccountToken: false },
  };
  const cluster = await createOldCluster(namespace, "old", spec, {
    phase: "Failed",
    reason: "cluster failed to be created",
    conditions: [{ type: "Ready", reason: "", transitionTime: "2017-09-01T09:05:07Z" }],
    backupServiceStatus: { backups: 5 },
  });
  const writer = await cluster.startWriter();
  const pods = containerIdentities(await cluster.pods());
  for (const [name, [spec]] of Object.entries(invalid)) {
    await namespace.apply({ apiVersion, kind: "EtcdCluster", metadata: { name }, spec });
  }
  const s3 = { path: "bucket/old", awsSecret: "aws" };
  await namespace.apply({
    apiVersion,
    kind: "EtcdBackup",
    metadata: { name: "done", finalizers: ["backup-operator-periodic"] },
    spec: { etcdEndpoints: ["old-client:2379/"], storageType: "S3", s3 },
    status: { succeeded: true, etcdRevision: 1, lastSuccessDate: null },
  });
  await namespace.apply({
    apiVersion,
    kind: "EtcdRestore",
    metadata: { name: "old" },
    spec: { etcdCluster: { name: "old" }, backupStorageType: "S3", s3 },
    status: { succeeded: true },
  });
  const stopOldOperator = await holdOldLock(namespace, "etcd-backup-operator");
  const versions = async () => {
    const lists = await Promise.all(
      [...plurals, "services", "poddisruptionbudgets"].map((kind) => namespace.list(kind)),
    );
    return [...lists.flat(), ...(await cluster.pods())].map(({ metadata }) => metadata.resourceVersion);
  };
  const untouched = await versions();

  // This account may write anything, so RBAC is not the reason that the commands write nothing.
  const account = await accountWith(namespace, "admin", [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }]);
  const [dry, early] = await Promise.all([
    runCommand(namespace, "dry", account, ["etcd-operator", "--dry-run"]),
    runCommand(namespace, "early", account, ["etcd-operator"]),
  ]);
  expect(dry.exitCode).toBe(0);
  for (const line of [
    /nothing would be done yet: .* still renews the lock .*\/etcd-backup-operator/,
    /Available=True/,
    /would repair Service old\n/,
    /too-big\n {2}would only report that it is invalid: spec.size/,
    /would remove the finalizer backup-operator-periodic\n {2}would take no further backup/,
    /has ended, and would not run again/,
  ]) {
    expect(dry.output).toMatch(line);
  }
  expect(early).toEqual({
    exitCode: 1,
    output: expect.stringMatching(/CRD etcdclusters\S* is older than this operator/),
  });
  expect(await namespace.list("leases")).toEqual([]);
  expect(await versions()).toEqual(untouched);

  await namespace.installOperator({ crds: { install: true } });
  await eventually(async () => {
    const waits = { reason: "OldOperatorRunning", message: expect.stringContaining("stop its Deployment") };
    expect(await namespace.events("old")).toContainEqual(expect.objectContaining(waits));
  });
  expect(await namespace.operatorLog()).toContain("still renews the lock");
  expect(await versions()).toEqual(untouched);

  stopOldOperator();
  await cluster.condition("LegacyPods", "True");
  await cluster.condition("Progressing", "False", /Settled/);
  expect(await cluster.status()).toMatchObject({ phase: "Running", adopted: true, members: { ready: ["old-0000"] } });
  expect((await namespace.get("services", "old")).spec.publishNotReadyAddresses).toBe(true);
  await eventually(async () => (await namespace.get("etcdbackups", "done")).metadata.finalizers === undefined);

  for (const [name, [, problem]] of Object.entries(invalid)) {
    await namespace.cluster(name).condition("Degraded", "True", problem, { timeout: 30_000 });
    expect(await namespace.cluster(name).pods()).toEqual([]);
  }
  await namespace.cluster("too-big").patch({ size: 1, paused: true });
  await namespace.cluster("too-big").condition("Progressing", "False", /Paused/);
  // Foreground deletion adds and removes a finalizer, and the CEL rules must allow both updates. Kubernetes itself
  // refuses them if the field of the scale subresource is not a number, so that object is deleted first.
  await namespace.delete("etcdclusters", "text-size");
  for (const name of Object.keys(invalid))
    await namespace.delete("etcdclusters", name, { propagationPolicy: "Foreground" });
  await eventually(async () =>
    expect((await namespace.list("etcdclusters")).map(({ metadata }) => metadata.name)).toEqual(["old"]),
  );

  expect(containerIdentities(await cluster.pods())).toEqual(pods);
  await writer.verify();
});
