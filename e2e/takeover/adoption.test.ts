import { expect, test } from "vitest";
import { claimSpec, conditionOf, etcdVersion, eventually, ownNamespace, staticTls } from "../support/index.ts";
import { createOldCluster, containerIdentities } from "./coreos.ts";

const hasNewShape = (pod) => pod.spec.restartPolicy === "Always";
const namesOf = (objects) => objects.map(({ metadata }) => metadata.name).sort();

test("a TLS cluster whose data is owned by root is adopted as it runs, and gets new Pods on request", async () => {
  const namespace = await ownNamespace("adopt", { operator: false });
  const spec = {
    size: 3,
    version: etcdVersion("3.4"),
    TLS: await staticTls(namespace, "old"),
    pod: { persistentVolumeClaimSpec: claimSpec("1Gi", "root-only") },
  };
  const cluster = await createOldCluster(namespace, "old", spec, {
    phase: "Failed",
    reason: "cluster failed to be created",
  });
  const writer = await cluster.startWriter();
  const identity = async () => ({
    members: (await cluster.members()).map(({ ID, name }) => `${name} ${ID}`).sort(),
    claims: (await cluster.claims()).map(({ metadata }) => metadata.uid),
  });
  const [before, pods] = [await identity(), await cluster.pods()];

  await namespace.installOperator();
  await cluster.condition("LegacyPods", "True", /old-0000, old-0001, old-0002 were created by the CoreOS operator/);
  await cluster.condition("Progressing", "False", /Settled/);
  const status = await cluster.status();
  expect(status).toMatchObject({ phase: "Running", size: 3, members: { ready: namesOf(pods) } });
  expect(status.reason).toBeUndefined();
  expect((await namespace.get("services", "old")).spec.publishNotReadyAddresses).toBe(true);
  expect((await namespace.get("poddisruptionbudgets", "old")).spec.minAvailable).toBe(2);
  expect(containerIdentities(await cluster.pods())).toEqual(containerIdentities(pods));

  await cluster.annotate({ "etcd.database.coreos.com/restart": "now" });
  const renewed = await cluster.settled({ each: hasNewShape, timeout: 360_000 });
  await eventually(async () => expect(conditionOf(await cluster.object(), "LegacyPods")).toBeUndefined());
  expect(await identity()).toEqual(before);
  await writer.verify();

  // Rolling back stays possible: the CoreOS operator counts a Pod by its first owner, and reads its version from an annotation.
  const { metadata } = await cluster.object();
  for (const pod of renewed) {
    expect(pod.metadata.ownerReferences[0].uid).toBe(metadata.uid);
    expect(pod.metadata.annotations["etcd.version"]).toBe(spec.version);
  }
});

test("a lone member with no PVC hands its data to a new Pod at the next change", { tags: ["long"] }, async () => {
  const namespace = await ownNamespace("adopt", { operator: false });
  const cluster = await createOldCluster(namespace, "lone", { size: 1, version: etcdVersion("3.2") });
  const writer = await cluster.startWriter();
  await namespace.installOperator();
  await cluster.condition("LegacyPods", "True");

  await cluster.patch({ version: etcdVersion("3.3") });
  const [pod] = await cluster.settled({ each: hasNewShape });
  // From here on a new release needs only a restart.
  await cluster.patch({ version: etcdVersion("3.4") });
  await cluster.settled({ each: ({ metadata }) => metadata.uid === pod.metadata.uid });
  await writer.verify();

  await eventually(async () => {
    const told = (await namespace.events("lone")).map(({ type, reason, message }) => `${type} ${reason}: ${message}`);
    expect(told).toContainEqual(expect.stringMatching(`^Normal New Member Added: .*${pod.metadata.name}`));
    expect(told).toContainEqual(expect.stringMatching(/^Normal Member Removed: .*lone-0000/));
    expect(told).toContainEqual(expect.stringMatching(`^Normal Member Upgraded: .*${pod.metadata.name}`));
  });
});
