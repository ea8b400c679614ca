import { expect, test } from "vitest";
import { inProject } from "../../scripts/project.ts";
import { api, apiVersion, kubectl, sharedNamespace } from "../support/index.ts";

const namespace = sharedNamespace("admission", { operator: false });

async function submit(spec, name = "example", kind = "EtcdCluster") {
  const path = await namespace.path(`${kind.toLowerCase()}s`);
  return api.request("POST", `${path}?dryRun=All`, { apiVersion, kind, metadata: { name }, spec });
}

const nameAdvice = "at most 52 lower-case letters, digits and dashes, starting with a letter";

test.for([
  ["size 0", { size: 0 }, "size must be from 1 to 9"],
  ["size 10", { size: 10 }, "size must be from 1 to 9"],
  ["no spec", undefined, "spec is required"],
  ["no size", {}, "spec.size: Required value"],
  ["the label app", { size: 3, pod: { labels: { app: "mine" } } }, "use other keys"],
  ["a label etcd_*", { size: 3, pod: { labels: { etcd_role: "a" } } }, "use other keys"],
  ["operatorSecret alone", { size: 3, TLS: { static: { operatorSecret: "a" } } }, "set both or neither"],
  ["serverSecret alone", { size: 3, TLS: { static: { member: { serverSecret: "a" } } } }, "set both or neither"],
  ["a version that is not a release", { size: 3, version: "latest" }, "an etcd 3 release such as"],
  ["a domain with no leading dot", { size: 3, pod: { ClusterDomain: "cluster.local" } }, "with its leading dot"],
  ["hibernation with no PVCs", { size: 3, hibernated: true }, "hibernated needs pod.persistentVolumeClaimSpec"],
] as const)("a cluster with %s is refused, with what to change", async ([, spec, advice]) => {
  await expect(submit(spec)).rejects.toThrow(advice);
});

test("a name must fit a Service and its members", async () => {
  for (const name of ["a".repeat(53), "1st", "dotted.name"])
    await expect(submit({ size: 1 }, name)).rejects.toThrow(nameAdvice);
  await expect(submit({ size: 9 }, "a".repeat(52))).resolves.toMatchObject({ spec: { size: 9 } });
});

test.for([
  ["a leading v", { version: "v3.4.16" }],
  ["a version of two parts", { version: "3.4" }],
  ["an architecture in the version", { version: "v3.5.9-arm64" }],
  [
    "the empty strings that Go writes",
    { version: "", repository: "", TLS: { static: { member: {}, operatorSecret: "" } } },
  ],
  ["peer TLS alone", { TLS: { static: { member: { peerSecret: "peers" } } } }],
  ["quantities as numbers", { pod: { resources: { limits: { cpu: 2, memory: "1Gi" }, requests: { cpu: 0.5 } } } }],
  ["a label that merely starts with app", { pod: { labels: { "app.kubernetes.io/part-of": "shop" } } }],
] as const)("a cluster with %s is stored as it was written", async ([, fields]) => {
  expect((await submit({ size: 3, ...fields })).spec).toEqual({ size: 3, ...fields });
});

test("nulls are dropped, and no default is written", async () => {
  expect((await submit({ size: 3, TLS: null, pod: { etcdEnv: null } })).spec).toEqual({ size: 3, pod: {} });
});

test("the CoreOS operator's backups and restores keep every field", async () => {
  const blocks = {
    S3: { s3: { path: "s3://bucket/key", awsSecret: "aws", endpoint: "http://minio:9000", forcePathStyle: true } },
    ABS: { abs: { path: "container/key", absSecret: "abs" } },
    GCS: { gcs: { path: "bucket/key", gcpSecret: "gcp" } },
    OSS: { oss: { path: "bucket/key", ossSecret: "oss", endpoint: "http://oss.example.com" } },
  };
  for (const [type, block] of Object.entries(blocks)) {
    const backupPolicy = { timeoutInSecond: 5, backupIntervalInSecond: 60, maxBackups: 2 };
    const etcdEndpoints = ["a-client:2379", "https://a-client:2379/"];
    const backup = { etcdEndpoints, clientTLSSecret: "tls", storageType: type, backupPolicy, ...block };
    const restore = { etcdCluster: { name: "example" }, backupStorageType: type, ...block };
    expect((await submit(backup, "example", "EtcdBackup")).spec).toEqual(backup);
    expect((await submit(restore, "example", "EtcdRestore")).spec).toEqual(restore);
  }
  const blockless = { etcdEndpoints: ["a:2379"], storageType: "S3" };
  await expect(submit(blockless, "example", "EtcdBackup")).rejects.toThrow("storageType S3 needs the s3 block");
});

test("kubectl names a field that never existed, and accepts it when told only to warn", async () => {
  const spec = { size: 3, pod: { ramDisk: true } };
  const input = JSON.stringify({ apiVersion, kind: "EtcdCluster", metadata: { name: "unknown" }, spec });
  const apply = (...flags) => namespace.kubectl(["apply", "--dry-run=server", "--filename=-", ...flags], { input });
  await expect(apply()).rejects.toThrow('unknown field "spec.pod.ramDisk"');
  expect(await apply("--validate=warn")).toContain("created");
});

test("kubectl explains fields, prints columns and scales within the limits", async () => {
  expect(await kubectl(["explain", "etcd.spec.pod.DNSTimeoutInSecond"])).toContain("How many seconds");
  const cluster = await namespace.applyCluster("shown");
  expect(await namespace.kubectl(["get", "etcd", "shown"])).toMatch(/ Unmanaged /);
  const conditions = [
    { type: "Available", status: "True" },
    { type: "Progressing", status: "False", reason: "Settled" },
  ];
  const status = { size: 3, readyMembers: 2, currentVersion: "3.5.16", state: "Settled", conditions };
  await namespace.patch("etcdclusters", "shown/status", { status });
  expect(await namespace.kubectl(["get", "etcd", "shown"])).toMatch(
    /^NAME +SIZE +READY +VERSION +AVAILABLE +STATE +AGE\nshown +3 +2 +3.5.16 +True +Settled /,
  );
  await namespace.kubectl(["scale", "etcd/shown", "--replicas=5"]);
  await expect(namespace.kubectl(["scale", "etcd/shown", "--replicas=0"])).rejects.toThrow(/from 1 to 9.*hibernated/);
  expect((await cluster.object()).spec.size).toBe(5);
});

test("the CRDs fit a client-side apply", async () => {
  const output = await kubectl(["apply", "--dry-run=server", `--filename=${inProject("crds")}`]);
  expect(output.match(/configured|unchanged/g)).toHaveLength(4);
});
