// @module-tag long
// An EtcdUser's Secret keeps working through whatever happens to its cluster.
import assert from "node:assert/strict";
import fs from "node:fs";
import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { durable } from "../cluster/verbs.ts";
import { comeBack, loseEverything, prepare } from "../disaster/page.ts";
import { scratch } from "../restore/loopback.ts";
import { defer, eventually, ownNamespace, run } from "../support/index.ts";
import { qualified, rotatedFrom } from "../tls/verbs.ts";
import { Client } from "./client.ts";
import { gateway, grpc } from "./transports.ts";
import { createUser, type Files, filesOf, readwrite } from "./verbs.ts";

async function writes(over: typeof grpc, files: Files) {
  using client = await Client.open(over, files, 3000);
  await client.put("/orders/new");
}

async function twoUsers(ns, cluster: string) {
  const spec = { etcdCluster: { name: cluster }, permissions: readwrite("/orders/") };
  const before = [await createUser(ns, "grpc", spec), await createUser(ns, "gateway", { ...spec, login: "Password" })];
  const bothWrite = () =>
    eventually(async () => {
      await writes(grpc, await filesOf(ns, "grpc"));
      await writes(gateway, await filesOf(ns, "gateway"));
    });
  return { before, bothWrite };
}

/** Issues a certificate from the signer's Secret, as Kamaji does for a tenant. */
async function signedFor(name: string, signer: Files) {
  const folder = scratch();
  defer(() => folder.remove());
  for (const file of ["ca.crt", "ca.key"]) fs.writeFileSync(`${folder.path}/${file}`, signer[file]!);
  const options = `-CA ca.crt -CAkey ca.key -newkey rsa:2048 -nodes -keyout tls.key -out tls.crt -subj /CN=${name}`;
  await run(["openssl", "req", "-x509", ...options.split(" ")], { cwd: folder.path });
  const [cert, key] = ["tls.crt", "tls.key"].map((file) => fs.readFileSync(`${folder.path}/${file}`, "utf8"));
  return { "tls.crt": cert!, "tls.key": key! };
}

test("users and the signer follow a CA rotation, and a password can be changed", async () => {
  const ns = await ownNamespace("rotated");
  const cluster = await ns.createCluster("main", {
    size: 1,
    TLS: { auto: { signer: true, caOverlap: "5s" } },
    auth: {},
    pod: durable,
  });
  const { before, bothWrite } = await twoUsers(ns, "main");

  await cluster.annotate({ [qualified("rotate-ca")]: "now" });
  await rotatedFrom(cluster, before[0]!["ca.crt"]!, 360_000);

  await bothWrite();
  const [files, signer] = [await filesOf(ns, "grpc"), await filesOf(ns, "main-signer")];
  await assert.rejects(writes(grpc, { ...before[0], "ca.crt": files["ca.crt"]! }));
  await writes(grpc, { ...files, ...signer });
  await writes(grpc, { ...files, ...(await signedFor("root", signer)) });

  const old = await filesOf(ns, "gateway");
  expect(old.password).toBe(before[1]!.password);
  await ns.patch("secrets", "gateway", { stringData: { password: "chosen\r\n" } });
  await eventually(() => writes(gateway, { ...old, password: "chosen" }));
  await assert.rejects(writes(gateway, old), /authentication failed/);
});

test("users get their logins back when the cluster is recreated from a backup", async () => {
  const ns = await ownNamespace("recreated");
  const bucket = await s3Bucket(ns);
  const kept = await prepare(ns, bucket);
  const { before, bothWrite } = await twoUsers(ns, "shop");

  await loseEverything(ns);
  await comeBack(ns, bucket, kept);

  await bothWrite();
  await writes(grpc, before[0]!);
});
