import { once } from "node:events";
import https from "node:https";
import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { applyBackup } from "../backup/verbs.ts";
import { noneOf, uidsOf } from "../cluster/verbs.ts";
import {
  apiVersion,
  conditionOf,
  dial,
  etcdVersion,
  eventually,
  kubectl,
  sharedNamespace,
  staticTls,
} from "../support/index.ts";

const tenants = { images: ["registry.invalid/etcd"], serviceAccounts: [], privileged: false, storeEndpoints: [] };
const ns = sharedNamespace("mistakes", { operator: { tenants } });

test.for([
  [{ resources: { limit: { memory: "1Gi" } } }, "spec.pod.resources.limit"],
  [{ persistentVolumeClaimSpec: { storageClass: "fast" } }, "spec.pod.persistentVolumeClaimSpec.storageClass"],
  [{ tolerations: [{ keys: "a" }] }, "spec.pod.tolerations[0].keys"],
] as const)("kubectl refuses %j", async ([pod, path]) => {
  const input = JSON.stringify({ apiVersion, kind: "EtcdCluster", metadata: { name: "typo" }, spec: { size: 1, pod } });
  await expect(ns.kubectl(["apply", "--filename=-"], { input })).rejects.toThrow(`unknown field "${path}"`);
});

test("kubectl explains the fields of Kubernetes' types", async () => {
  expect(await kubectl(["explain", "etcd.spec.pod.persistentVolumeClaimSpec"])).toContain("storageClassName");
});

test("a lone member keeps running through mistaken and forbidden changes", async () => {
  const password = { name: "ETCD_ROOT_PASSWORD", value: "hunter2" };
  const cluster = await ns.createCluster("lone", {
    size: 1,
    version: undefined,
    pod: { etcdEnv: [password], resources: { requests: { cpu: 0.005 } } },
  });
  const before = await cluster.pods();
  await eventually(async () => expect((await cluster.status()).currentVersion).toBe(etcdVersion()));
  await cluster.condition("EnvironmentIgnored", "True", /SecretVariables: ETCD_ROOT_PASSWORD/);
  expect(await ns.logs(before[0].metadata.name)).not.toContain(password.value);

  const mistakes = [
    [{ repository: "registry.invalid/etcd" }, /ImagePullFailed/],
    [{ repository: null, pod: { etcdEnv: [{ name: "ETCD_QUOTA_BACKEND_BYTES", value: "8Gi" }] } }, /InvalidVariable/],
    [{ repository: "evil.invalid/etcd", pod: { etcdEnv: [password] } }, /NotAllowed: spec.repository/],
    [
      { pod: { serviceAccountName: "etcd-operator" }, repository: null },
      /NotAllowed: .*operator's own service account/,
    ],
    [{ pod: { serviceAccountName: null, containerSecurityContext: { privileged: true } } }, /NotAllowed: privileges/],
  ];
  for (const [change, reason] of mistakes) {
    await cluster.patch(change);
    await cluster.condition("Degraded", "True", reason);
  }

  const after = await cluster.pods();
  expect([uidsOf(after), after[0].status.containerStatuses[0].restartCount]).toEqual([uidsOf(before), 0]);
  const backup = await applyBackup(ns, "lone", {
    etcdCluster: { name: "lone" },
    ...(await s3Bucket(ns)).storage("db"),
  });
  await backup.failed("NotAllowed");
});

/** Reads a key through the JSON gateway, as APISIX and Patroni do, and gives the HTTP status. */
async function askGateway(cluster) {
  const { data } = await ns.get("secrets", `${cluster.name}-operator`);
  const [ca, cert, key] = ["-ca.crt", ".crt", ".key"].map((end) => Buffer.from(data[`etcd-client${end}`], "base64"));
  const { address } = await dial((await cluster.pods())[0], 2379);
  const request = https.request(`https://${address}/v3/kv/range`, {
    method: "POST",
    ca,
    cert,
    key,
    servername: "localhost",
  });
  const [response] = await once(request.end('{"key":"YQ=="}'), "response");
  return response.resume().statusCode;
}

test("certificates that break the JSON gateway are reported, and the cure works", { tags: ["long"] }, async () => {
  const cluster = await ns.createCluster("gateway", { size: 1, TLS: await staticTls(ns, "gateway") });
  await cluster.condition("GatewayUnavailable", "True", /CertificateUntrusted: .*add its CA/);
  expect(await askGateway(cluster)).toBe(503);

  const [server, operator] = await Promise.all(
    ["server", "operator"].map((use) => ns.get("secrets", `gateway-${use}`)),
  );
  const trusted = `${atob(server.data["server-ca.crt"])}\n${atob(operator.data["etcd-client-ca.crt"])}`;
  await ns.patch("secrets", "gateway-server", { stringData: { "server-ca.crt": trusted } });
  const old = await cluster.pods();
  await ns.patch("etcdclusters", "gateway", { metadata: { annotations: { "etcd.database.coreos.com/restart": "1" } } });
  await cluster.settled({ each: noneOf(old) });

  expect(await askGateway(cluster)).toBe(200);
  expect(conditionOf(await cluster.object(), "GatewayUnavailable")).toBeUndefined();
});
