import { expect, test } from "vitest";
import {
  addFinalizer,
  configMaps,
  createClient,
  isAlreadyExists,
  isConflict,
  loadKubeConfig,
  missingPermissions,
  pods,
  removeFinalizer,
} from "../../src/framework/index.ts";
import { loginWith } from "../../src/runtime/kube/config.ts";
import { copies } from "./copies.ts";
import { playground, soon } from "./verbs.ts";

test("writes compare and swap, and a delete spares a successor of the same name", async () => {
  const { namespace } = await playground();
  const client = createClient(await loadKubeConfig());
  const metadata = { namespace: namespace.name, name: "a" };
  await client.create(configMaps, { metadata }, { dryRun: true });
  expect(await client.get(configMaps, metadata)).toBeUndefined();

  const first = await client.create(configMaps, { metadata });
  await expect(client.create(configMaps, { metadata })).rejects.toSatisfy(isAlreadyExists);
  const held = await addFinalizer(client, configMaps, first, "example.com/ours");
  await expect(client.replace(configMaps, first)).rejects.toSatisfy(isConflict);
  await client.patch(
    configMaps,
    metadata,
    [{ op: "add", path: "/metadata/finalizers/-", value: "example.com/theirs" }],
    { type: "json" },
  );
  const freed = await removeFinalizer(client, configMaps, held, "example.com/ours");
  expect(freed.metadata.finalizers).toEqual(["example.com/theirs"]);
  await removeFinalizer(client, configMaps, freed, "example.com/theirs");

  await client.delete(configMaps, first);
  await client.delete(configMaps, first);
  const second = await client.create(configMaps, { metadata });
  await client.delete(configMaps, first);
  expect((await client.get(configMaps, metadata)).metadata.uid).toBe(second.metadata.uid);
});

test("a repeated Event becomes a count", async () => {
  const { namespace, start } = await playground();
  const object = await namespace.apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" } });
  const { operator } = await start(() => undefined);
  const occurrence = { type: "Warning", reason: "New Member Added", message: "again" };
  for (const count of [3, 6]) {
    for (let i = 0; i < 3; i++) operator.record(object, occurrence);
    await soon(async () => expect(await namespace.events("a")).toMatchObject([{ ...occurrence, count }]));
  }
});

test(
  "a login hook is asked again when its token is rejected, and missing RBAC is named",
  { tags: ["lab"] },
  async () => {
    const { namespace, start } = await playground();
    const { server, ca, rejectUnauthorized } = await loginWith(await loadKubeConfig());
    const tokens = ["rejected", (await namespace.kubectl(["create", "token", "default"])).trim()];
    const { operator } = await start((operator) =>
      operator.onLogin(() => ({ server, ca, rejectUnauthorized, token: tokens.shift() })),
    );
    const needed = [{ resource: pods, subresource: "status", verbs: ["get", "patch"], namespace: namespace.name }];
    expect(await missingPermissions(operator.client, needed)).toEqual([
      `get, patch pods/status in namespace "${namespace.name}"`,
    ]);
    expect(tokens).toEqual([]);
    expect(await missingPermissions(createClient(await loadKubeConfig()), needed)).toEqual([]);
  },
);

test("a holder whose Lease is taken stops, and works again when it is free", async () => {
  const { copy, atWork, namespace } = await copies();
  const holder = await copy("holder", { lease: "work" });
  await atWork("holder");
  await namespace.patch("leases", "work", { spec: { holderIdentity: "other", leaseDurationSeconds: 3600 } });
  await atWork();
  expect(await holder.metric("leader")).toBe(0);
  await namespace.patch("leases", "work", { spec: { holderIdentity: "" } });
  await atWork("holder");
});
