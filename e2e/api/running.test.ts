import { expect, test } from "vitest";
import { claimSpec, etcdVersion, eventually, sharedNamespace } from "../support/index.ts";

const namespace = sharedNamespace("oddities");

const imageOf = (pod) => pod.spec.containers[0].image;

test("a cluster with no version gets the default, and its spec stays as it was written", async () => {
  // Each of these unusual values appears in real users' manifests.
  const term = {
    labelSelector: { matchLabels: { a: "b" } },
    topologyKey: "kubernetes.io/hostname",
  };
  const pod = {
    affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } },
    resources: { requests: { cpu: 0.01 }, limits: { cpu: 1 } },
    securityContext: { runAsNonRoot: true, runAsUser: 4242, fsGroup: 4242 },
    tolerations: [{ operator: "Exists" }],
    etcdEnv: [
      { name: "ETCD_AUTO_COMPACTION_MODE", value: "revision" },
      { name: "ETCD_AUTO_COMPACTION_RETENTION", value: "500" },
    ],
  };
  const cluster = await namespace.createCluster("bare", { size: 1, version: undefined, pod });
  await eventually(async () => expect((await cluster.status()).currentVersion).toBe(etcdVersion()));
  expect((await cluster.pods()).map(imageOf)).toEqual([`quay.io/coreos/etcd:v${etcdVersion()}`]);
  expect((await cluster.object()).spec).toEqual({ size: 1, pod });
});

test("a cluster with no version keeps its release although the default is another", async () => {
  const version = etcdVersion("3.4");
  const pod = { persistentVolumeClaimSpec: claimSpec() };
  const cluster = await namespace.createCluster("kept", { size: 1, version: `v${version}`, pod });
  await cluster.write("key", "value");
  await eventually(async () => expect((await cluster.status()).currentVersion).toBe(version));

  await cluster.patch({ version: null });
  const [before] = await cluster.pods();
  await namespace.delete("pods", before.metadata.name);
  const after = await cluster.settled({ each: ({ metadata }) => metadata.uid !== before.metadata.uid });
  expect(after.map(imageOf)).toEqual([`quay.io/coreos/etcd:v${version}`]);
  expect(await cluster.read("key")).toBe("value");
});
