// Backup scenarios that depend on the operator's own process: killing it, and the settings it was installed with.
import { hash } from "node:crypto";
import { expect, test } from "vitest";
import { controlAddress } from "../lab/layout.ts";
import { eventually, killProcess, minio, newCA, ownNamespace } from "../support/index.ts";
import { azureBucket, s3Bucket } from "./buckets.ts";
import { isCommit, isPart, proxy, storeRelay } from "./relays.ts";
import { applyBackup, endpointsOf, unmanagedEtcd, keyOf } from "./verbs.ts";

const lab = { tags: ["lab"] };

test("a killed operator leaves no partial object, and neither loses nor doubles a backup", lab, async () => {
  const namespace = await ownNamespace("backup-killed", { operator: { controllers: ["backup"] } });
  const source = endpointsOf(await unmanagedEtcd(namespace, "source", { megabytes: 17 }));
  const bucket = await s3Bucket(namespace);
  const backUp = (name, backupPolicy, { endpoint }) =>
    applyBackup(namespace, name, { ...source, ...bucket.storage(name, { endpoint }), backupPolicy });
  const hourly = { backupIntervalInSecond: 3600 };

  const resting = await backUp("resting", hourly, bucket);
  const before = await resting.succeeded();
  await bucket.write("midway", "good");
  const stalls = await storeRelay(bucket.endpoint, (request) =>
    isPart(request) && !request.url.includes("partNumber=1") ? "hold" : "pass",
  );
  const midway = await backUp("midway", { overwrite: true, timeoutInSecond: 600 }, stalls);
  const mutes = await storeRelay(bucket.endpoint, (request) => (isCommit(request) ? "mute" : "pass"));
  const committed = await backUp("committed", { ...hourly, timeoutInSecond: 600 }, mutes);
  await eventually(() => stalls.intercepted > 0 && mutes.intercepted > 0);
  const [unreported] = await eventually(
    async () => (await bucket.keys("committed")).length > 0 && bucket.keys("committed"),
  );

  await killProcess((await namespace.operatorPods())[0]);
  const adopted = await committed.succeeded();
  expect(adopted.lastBackup.sha256).toBe(hash("sha256", await bucket.read(unreported)));
  expect(String(await bucket.read("midway"))).toBe("good");

  stalls.handling = () => "pass";
  await midway.patch({ backupPolicy: { timeoutInSecond: 601 } });
  expect((await midway.succeeded()).lastBackup.sha256).toBe(hash("sha256", await bucket.read("midway")));
  expect(await bucket.unfinished("midway")).toBe(0);
  expect(await resting.succeeded()).toEqual(before);
  expect(await bucket.keys()).toEqual([unreported, "midway", keyOf(before)]);
});

test(
  "stores are reached through the configured proxy, and the operator's identity is used only where allowed",
  lab,
  async () => {
    const namespace = await ownNamespace("backup-installed", { operator: false });
    const [s3, azure, gateway, store] = await Promise.all([
      s3Bucket(namespace),
      azureBucket(namespace),
      proxy(),
      minio(),
    ]);
    const issuer = await newCA();
    const certificate = await issuer.issue("store", [controlAddress]);
    const [secureS3, secureAzure, direct, installed] = await Promise.all([
      storeRelay(s3.endpoint, undefined, certificate),
      storeRelay(azure.endpoint, undefined, certificate),
      storeRelay(s3.endpoint),
      storeRelay(s3.endpoint),
    ]);
    const hostOf = ({ endpoint }) => new URL(endpoint).host;
    const environment = {
      HTTP_PROXY: gateway.address,
      https_proxy: `http://${gateway.address}`,
      NO_PROXY: hostOf(direct),
      AWS_ACCESS_KEY_ID: store.accessKeyId,
      AWS_SECRET_ACCESS_KEY: store.secretAccessKey,
      AWS_ENDPOINT_URL_S3: installed.endpoint,
      AWS_EC2_METADATA_DISABLED: "true",
    };
    await namespace.installOperator({
      controllers: ["backup"],
      allowIdentity: [{ namespace: namespace.name, pathPrefix: `${s3.name}/ours/` }],
      extraEnv: Object.entries(environment).map(([name, value]) => ({ name, value })),
    });
    await namespace.applySecret("ca", { "ca.crt": issuer.cert });
    const source = endpointsOf(await unmanagedEtcd(namespace, "source"));
    const backUp = (name, storage) => applyBackup(namespace, name, { ...source, ...storage });
    const own = { awsSecret: undefined, endpoint: undefined };

    const allowed = await Promise.all([
      backUp("s3", s3.storage("s3", { endpoint: secureS3.endpoint, caSecret: "ca" })),
      backUp("azure", azure.storage("plain")),
      backUp("azure-tls", azure.storage("tls", { endpoint: secureAzure.endpoint, caSecret: "ca" })),
      backUp("direct", s3.storage("direct", { endpoint: direct.endpoint })),
      backUp("identity", s3.storage("ours/etcd", own)),
    ]);
    for (const backup of allowed) await backup.succeeded();
    expect(gateway.carried).toEqual(new Set([secureS3, azure, secureAzure, installed].map(hostOf)));

    const named = await storeRelay(s3.endpoint, () => "refuse");
    await (await backUp("elsewhere", s3.storage("ours-too/etcd", own))).failed("IdentityNotAllowed");
    await (
      await backUp("named", s3.storage("ours/named", { ...own, endpoint: named.endpoint }))
    ).failed("IdentityNotAllowed");
    expect(named.intercepted).toBe(0);
    expect(await s3.keys()).toEqual(["direct", "ours/etcd", "s3"]);
  },
);
