import { expect, test } from "vitest";
import { claimSpec, etcdVersion, eventually, ownNamespace, sharedNamespace } from "../support/index.ts";
import { atRest, durable } from "./verbs.ts";

const ns = sharedNamespace("reasons");

test("each fault that keeps a cluster from forming is named, and a corrected spec takes effect", async () => {
  const cluster = await ns.applyCluster("faulty", { size: 2, pod: { nodeSelector: { disk: "none" } } });
  await cluster.condition("Available", "False", /Unschedulable: .*didn't match Pod's node affinity\/selector/);
  await cluster.patch({ size: 1 });
  await eventually(async () => expect(await cluster.pods()).toHaveLength(1));

  await cluster.patch({ pod: { nodeSelector: null, ClusterDomain: ".nowhere.invalid", DNSTimeoutInSecond: 1 } });
  await cluster.condition("Available", "False", /DNSTimeout: .*nowhere.invalid did not resolve within 1 s/);

  await cluster.patch({ pod: { securityContext: { sysctls: [{ name: "net.core.somaxconn", value: "1024" }] } } });
  await cluster.condition("Available", "False", /PodRejected: .*forbidden sysctl/);

  await cluster.patch({ repository: "registry.invalid/etcd", pod: null });
  await cluster.condition("Available", "False", /ImagePullFailed: .*cannot pull registry.invalid\/etcd:v3/);
  expect(await cluster.status()).toMatchObject({ phase: "Creating", reason: expect.stringContaining("cannot pull") });

  await cluster.patch({ repository: null, image: `quay.io/coreos/etcd:v${etcdVersion("3.4")}`, version: null });
  await cluster.settled();
  expect(await atRest(cluster)).toMatchObject({ currentVersion: etcdVersion("3.4") });
});

test(
  "a PVC that cannot be bound, and a volume that etcd cannot write, are named",
  { tags: ["lab", "long"] },
  async () => {
    const claim = (storageClass) => ({ persistentVolumeClaimSpec: claimSpec("1Gi", storageClass) });
    const cluster = await ns.applyCluster("volume", { size: 1, pod: claim("misspelt") });
    await cluster.condition("Degraded", "True", /Unschedulable: .*PersistentVolumeClaim/);

    await cluster.patch({ pod: claim("root-only") });
    await cluster.condition("Degraded", "True", /VolumeNotWritable: .*volume-\w+; set spec.pod.securityContext/);

    await cluster.patch({ pod: { securityContext: { runAsUser: 0 } } });
    const [first] = await cluster.settled();
    await atRest(cluster);

    await cluster.patch({ pod: { persistentVolumeClaimSpec: claimSpec("2Gi", "root-only") } });
    // This StorageClass cannot expand a volume, so the member moves to a larger one.
    await cluster.settled({ each: ({ metadata }) => metadata.name !== first.metadata.name });
  },
);

test(
  "a PVC or a Pod that a quota refuses is named, and work resumes once the quota is raised",
  { tags: ["long"] },
  async () => {
    const limited = await ownNamespace("quota");
    async function allow(hard) {
      await limited.apply({ apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "limit" }, spec: { hard } });
      await eventually(async () => expect((await limited.get("resourcequotas", "limit")).status.hard).toEqual(hard));
    }
    await allow({ persistentvolumeclaims: "0" });
    const cluster = await limited.applyCluster("limited", { pod: durable });
    await cluster.condition("Available", "False", /QuotaExceeded: .*PersistentVolumeClaim limited-\w+/);

    await allow({ persistentvolumeclaims: "2" });
    await cluster.condition("Available", "True");
    await cluster.condition("Degraded", "True", /QuotaExceeded: .*PersistentVolumeClaim/);

    // The operator's own Pod is the third.
    await allow({ pods: "3" });
    await cluster.condition("Degraded", "True", /QuotaExceeded: .*refused Pod limited-\w+/);

    await limited.delete("resourcequotas", "limit");
    await cluster.settled();
    await atRest(cluster);
  },
);
