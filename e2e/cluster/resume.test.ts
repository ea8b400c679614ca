import { expect, test } from "vitest";
import { eventually, ownNamespace, sharedNamespace } from "../support/index.ts";
import { atRest, durable, memberIDs, nameOf, namesOf, stepsTaken, uidsOf } from "./verbs.ts";

const ns = sharedNamespace("resume");

test("a cluster resumes from hibernation, and from retained PVCs after it was deleted", async () => {
  const refused = ns.applyCluster("sleepless", { hibernated: true });
  await expect(refused).rejects.toThrow(/hibernated needs pod.persistentVolumeClaimSpec/);

  const cluster = await ns.createCluster("kept", { pod: durable });
  const writer = await cluster.startWriter();
  const [ids, claims] = [await memberIDs(cluster), uidsOf(await cluster.claims())];
  const owners = async () => (await cluster.claims()).flatMap(({ metadata }) => metadata.ownerReferences ?? []);
  expect(await owners()).toHaveLength(3);

  await cluster.patch({ hibernated: true, retainClaims: true });
  await cluster.condition("Progressing", "False", /Hibernated/);
  await cluster.condition("Available", "False", /Hibernated/);
  expect(await cluster.pods()).toEqual([]);
  expect(await owners()).toEqual([]);
  await cluster.patch({ hibernated: false });
  await cluster.settled();
  await writer.progress();

  await cluster.delete();
  await ns.applyCluster("kept", { pod: durable, retainClaims: false });
  const { uid } = (await cluster.object()).metadata;
  await cluster.settled({ each: ({ metadata }) => metadata.ownerReferences[0].uid === uid });
  expect(await memberIDs(cluster)).toEqual(ids);
  expect(uidsOf(await cluster.claims())).toEqual(claims);
  await writer.verify();

  await cluster.delete();
  await eventually(async () => expect([...(await cluster.pods()), ...(await cluster.claims())]).toEqual([]));
});

/** What Velero keeps of an object: no UID, no owner, no status, and nothing that ties it to a node or a binding. */
function asBackedUp(kind, { apiVersion = "v1", metadata: { name, labels, annotations = {} }, spec }) {
  const kept = Object.entries(annotations).filter(([key]) => !/^(pv|volume)\.(beta\.)?kubernetes\.io/.test(key));
  const { nodeName: _node, ...rest } = spec;
  return { apiVersion, kind, metadata: { name, labels, annotations: Object.fromEntries(kept) }, spec: rest };
}

test(
  "a namespace that is brought back with new UIDs, no status and PVCs that arrive late resumes",
  { tags: ["long"] },
  async () => {
    const home = await ownNamespace("velero");
    const cluster = await home.createCluster("restored", { pod: durable });
    const writer = await cluster.startWriter();
    const { clusterID } = await atRest(cluster);
    const ids = await memberIDs(cluster);
    const [object, pods, claims] = [await cluster.object(), await cluster.pods(), await cluster.claims()];
    const setVolumes = (spec) =>
      Promise.all(claims.map((claim) => home.patch("persistentvolumes", claim.spec.volumeName, { spec })));

    await setVolumes({ persistentVolumeReclaimPolicy: "Retain" });
    await home.remove();
    await eventually(async () => !(await home.get("namespaces", home.name)));
    await setVolumes({ claimRef: { uid: null, resourceVersion: null } });
    await home.create();
    await home.installOperator();

    await home.apply(asBackedUp("EtcdCluster", object));
    await cluster.condition("Available", "False", /WaitingForClaims/);
    expect([...(await cluster.pods()), ...(await cluster.claims())]).toEqual([]);

    // One Pod is restored before its PVC. The operator has to create the other two.
    await home.apply(asBackedUp("Pod", pods[1]));
    await home.apply(asBackedUp("PersistentVolumeClaim", claims[0]));
    await cluster.condition("Degraded", "True", new RegExp(`WaitingForClaims: .*${nameOf(claims[1])}`));
    await home.apply(asBackedUp("PersistentVolumeClaim", claims[1]));
    await cluster.condition("Available", "True");
    await cluster.condition("Degraded", "True", new RegExp(`WaitingForClaims: .*${nameOf(claims[2])}`));
    await home.apply(asBackedUp("PersistentVolumeClaim", claims[2]));

    await cluster.settled();
    expect(await atRest(cluster)).toMatchObject({ clusterID, members: { ready: namesOf(pods) } });
    expect(await memberIDs(cluster)).toEqual(ids);
    expect((await stepsTaken(home, cluster)).filter((step) => /^(delete|remove|discard|name) /.test(step))).toEqual([]);
    await writer.verify();
    await setVolumes({ persistentVolumeReclaimPolicy: "Delete" });
  },
);

test(
  "a copy in another namespace does not start, and so cannot pose as the original's member",
  { tags: ["long"] },
  async () => {
    const original = await ns.createCluster("copied", { size: 1 });
    await atRest(original);
    const [pod] = await original.pods();
    const elsewhere = await ownNamespace("copy");
    await elsewhere.apply(asBackedUp("Pod", pod));
    await elsewhere.apply(asBackedUp("EtcdCluster", await original.object()));

    const copy = elsewhere.cluster("copied");
    await copy.condition("Available", "False", new RegExp(`CopiedFromElsewhere: .*from namespace ${ns.name}`));
    await eventually(async () => {
      const [{ status }, ...others] = await copy.pods();
      expect(status.initContainerStatuses[0].lastState.terminated.exitCode).toBe(2);
      expect(others).toEqual([]);
    });
  },
);
