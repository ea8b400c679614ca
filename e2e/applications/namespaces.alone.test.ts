import assert from "node:assert/strict";
import { expect, test } from "vitest";
import { s3Bucket } from "../backup/buckets.ts";
import { applyBackup } from "../backup/verbs.ts";
import { applyRestore, objectIn } from "../restore/verbs.ts";
import { eventually, ownNamespace } from "../support/index.ts";
import { Client } from "./client.ts";
import { grpc } from "./transports.ts";
import { applyUser, createUser, readwrite, userIs } from "./verbs.ts";

const clusterWide = { annotations: { "etcd.database.coreos.com/scope": "clusterwide" } };

test("another namespace has only what the cluster allows it, after a restore too", { tags: ["long"] }, async () => {
  const [data, shop, stranger] = await Promise.all([
    ownNamespace("users-data", { operator: { clusterWide: true } }),
    ownNamespace("users-shop", { operator: false }),
    ownNamespace("users-stranger", { operator: false }),
  ]);
  const auth = { allowedNamespaces: [{ name: shop.name, prefixes: ["/orders/"] }] };
  const cluster = await data.createCluster("main", { size: 1, TLS: { auto: {} }, auth }, clusterWide);
  const userOf = (prefix: string) => ({
    etcdCluster: { name: "main", namespace: data.name },
    permissions: readwrite(prefix),
  });

  await applyUser(stranger, "orders", userOf("/orders/"));
  await applyUser(shop, "greedy", userOf("/"));
  using orders = await Client.open(grpc, await createUser(shop, "orders", userOf("/orders/")));
  using deleted = await Client.open(grpc, await createUser(shop, "deleted", userOf("/orders/")));
  await userIs(stranger, "orders", "NamespaceNotAllowed");
  await userIs(shop, "greedy", "PermissionNotAllowed");
  expect([await stranger.get("secrets", "orders"), await shop.get("secrets", "greedy")]).toEqual([
    undefined,
    undefined,
  ]);
  await deleted.put("/orders/1");
  await assert.rejects(orders.put("/other"), /permission denied/);

  const bucket = await s3Bucket(data);
  const backup = { etcdCluster: { name: "main" }, ...bucket.storage("main") };
  await (await applyBackup(data, "main", backup, clusterWide)).succeeded();
  await shop.delete("etcdusers", "deleted");
  using later = await Client.open(grpc, await createUser(shop, "later", userOf("/orders/")));
  const restore = await applyRestore(data, "back", "main", objectIn(bucket, "main"));
  await data.patch("etcdrestores", "back", { metadata: clusterWide });
  await restore.succeeded();
  for (const client of [orders, later]) expect(await eventually(() => client.has("/orders/1"))).toBe(true);
  await assert.rejects(deleted.has("/orders/1"), /permission denied/);

  await cluster.patch({ auth: { allowedNamespaces: [] } });
  await eventually(() => assert.rejects(orders.has("/orders/1"), /permission denied/));
  await userIs(shop, "orders", "NamespaceNotAllowed");
  await eventually(async () => !(await shop.get("secrets", "orders")));
});
