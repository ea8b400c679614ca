import { expect, test } from "vitest";
import { atRest, durable, noneOf } from "../cluster/verbs.ts";
import { pluginIn } from "../plugin/verbs.ts";
import { apiVersion, etcdVersion, sharedNamespace } from "../support/index.ts";
import { changeTls, refuses } from "./verbs.ts";

const ns = sharedNamespace("changes");
const plugin = pluginIn(ns);

test("TLS is turned on while clients write, and both ways work for a while", async () => {
  const cluster = await ns.createCluster("secured", { size: 1, pod: durable });
  await changeTls(cluster, { auto: {} }, { after: "secured-client-tls" });
  await refuses(cluster);
  expect((await cluster.members()).flatMap(({ peerURLs }) => peerURLs)).toEqual([expect.stringMatching(/^https:/)]);
});

test("plan foretells an edit of the tuning, the Pod and the Service, and the edit then does that", async () => {
  const manifest = (spec: object) =>
    JSON.stringify({
      apiVersion,
      kind: "EtcdCluster",
      metadata: { name: "tuned" },
      spec: { size: 1, version: etcdVersion(), ...spec },
    });
  await ns.kubectl(["apply", "--filename=-"], { input: manifest({ pod: durable }) });
  const cluster = ns.cluster("tuned");
  const before = await cluster.settled();
  await atRest(cluster);
  const sidecars = [
    { name: "idle", image: "busybox:1.35", command: ["sh", "-c", "trap exit TERM; sleep 9999 & wait"] },
  ];
  const input = manifest({
    tuning: { maxRequestSize: "3Mi" },
    service: { labels: { tier: "data" } },
    pod: { ...durable, sidecars },
  });

  expect((await plugin.attempt("plan -f -", manifest({}))).stderr).toContain("persistentVolumeClaimSpec was left out");
  const moved = await plugin.succeeds("plan -f -", manifest({ pod: { emptyDir: {} } }));
  expect(moved.stdout).toContain("their PVCs are deleted");
  const [planned] = JSON.parse((await plugin.succeeds("plan -f - -o json", input)).stdout);
  expect(planned).toMatchObject({
    inPlace: ["update Service tuned-client"],
    restarts: [expect.stringContaining(before[0].metadata.name)],
    replacements: [],
  });

  await ns.kubectl(["apply", "--filename=-"], { input });
  const [after] = await cluster.settled({ each: noneOf(before) });
  expect([after.metadata.name, after.status.containerStatuses.length]).toEqual([before[0].metadata.name, 2]);
  expect((await ns.get("services", "tuned-client")).metadata.labels.tier).toBe("data");
  await cluster.write("large", "x".repeat(2_500_000));
  await cluster.delete();
});

test.for([
  [{ tuning: { heartbeatInterval: "300ms" } }, "at least five times"],
  [{ tuning: { maxRequestSize: "1Gi" } }, "from 1Ki to 32Mi"],
  [{ maintenance: { compaction: { retention: "1h", revisions: 10 } } }, "not both"],
  [{ pod: { sidecars: [{ name: "etcd", image: "busybox" }] } }, "other than etcd"],
  [{ pod: { walPersistentVolumeClaimSpec: {} } }, "needs persistentVolumeClaimSpec"],
] as const)("the API server refuses %j", async ([spec, message]) => {
  await expect(ns.applyCluster("refused", spec)).rejects.toThrow(message);
});
