import { expect, test } from "vitest";
import { pluginIn } from "../plugin/verbs.ts";
import { eventually, sharedNamespace } from "../support/index.ts";
import { statefulSet, use } from "./sources.ts";
import { awaitingCutover, finishImport, membersOf } from "./verbs.ts";

const ns = sharedNamespace("import");
const plugin = pluginIn(ns);

test("a StatefulSet with a root password is imported with its history, leases and open watches", async () => {
  const source = await statefulSet(ns, "old", { size: 2, password: "s3cret", env: { ETCD_MAX_TXN_OPS: "512" } });
  const { header } = await use(source, (client) => client.put("changed").value("before").exec());
  const { ID: lease } = await use(source, (client) => client.leaseClient.leaseGrant({ TTL: 3600 }));
  await use(source, (client) => client.put("changed").value("after").lease(lease).exec());
  const before = await ns.get("statefulsets", "old");

  const manifest = await plugin.json("import statefulset/old --name shop");
  await ns.apply(manifest);
  const cluster = Object.assign(ns.cluster("shop"), { rootPassword: "s3cret" });
  await awaitingCutover(cluster);
  const voters = (await membersOf(source)).filter(({ isLearner }) => !isLearner).map(({ name }) => name);
  expect(voters.sort()).toEqual(["old-0", "old-1", expect.stringMatching(/^shop-/)]);
  using watching = await eventually(() => cluster.connect());
  const seen: string[] = [];
  const watcher = await watching.client.watch().key("watched").create();
  watcher.on("put", ({ value }) => seen.push(String(value))).on("disconnected", () => seen.push("disconnected"));

  await finishImport(source, cluster);

  await cluster.write("watched", "still open");
  await eventually(() => expect(seen).toEqual(["still open"]));
  await cluster.etcd(async (client) => {
    expect(await client.get("changed").revision(header.revision).string()).toBe("before");
    expect((await client.leaseClient.leaseTimeToLive({ ID: lease, keys: true })).keys.map(String)).toEqual(["changed"]);
  });
  expect(manifest.spec.pod.etcdEnv).toEqual([{ name: "ETCD_MAX_TXN_OPS", value: "512" }]);
  expect((await ns.get("statefulsets", "old")).metadata.generation).toBe(before.metadata.generation);
});
