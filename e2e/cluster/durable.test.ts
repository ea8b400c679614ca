import fs from "node:fs";
import { expect, test } from "vitest";
import { claimFolder, claimSpec, eventually, killProcess, sharedNamespace } from "../support/index.ts";
import { atRest, budgetKeeps, durable, followers, mayEvict, memberIDs } from "./verbs.ts";
import { nameOf, namesOf, noneOf, stepsTaken, uidsOf } from "./verbs.ts";

const ns = sharedNamespace("durable");

const claimsMatchPods = (cluster) =>
  eventually(async () => expect(namesOf(await cluster.claims())).toEqual(namesOf(await cluster.pods())));

test("one Pod, a majority and all of them return with their names, PVCs and member IDs", async () => {
  const cluster = await ns.createCluster("returning", { pod: durable });
  const writer = await cluster.startWriter();
  const [ids, claims] = [await memberIDs(cluster), uidsOf(await cluster.claims())];

  for (const count of [1, 2, 3]) {
    const doomed = (await cluster.pods()).slice(-count);
    const deleteThem = () => Promise.all(doomed.map((pod) => ns.delete("pods", nameOf(pod))));
    await (count > 1 ? cluster.passesThrough("Available", "False", /NoQuorum/, deleteThem) : deleteThem());
    await cluster.settled({ each: noneOf(doomed) });
    await writer.progress();
  }
  expect(await memberIDs(cluster)).toEqual(ids);
  expect(uidsOf(await cluster.claims())).toEqual(claims);
  await writer.verify();
});

test(
  "a member is replaced if its data is corrupt, its PVC is deleted or it stays down",
  { tags: ["long", "lab"] },
  async () => {
    const cluster = await ns.createCluster("replaced", { pod: durable });
    const writer = await cluster.startWriter();
    async function replacedAfter(harm) {
      const [pod] = await followers(cluster);
      await harm(pod, await ns.get("persistentvolumeclaims", nameOf(pod)));
      await cluster.settled({ each: (now) => nameOf(now) !== nameOf(pod) });
      await claimsMatchPods(cluster);
      return (await stepsTaken(ns, cluster)).find((step) => step.startsWith(`remove member ${nameOf(pod)}`));
    }

    const corrupt = async (pod, claim) => {
      await killProcess(pod, "SIGSTOP");
      const folder = `${claimFolder(claim)}/data/member/wal`;
      for (const file of fs.readdirSync(folder)) fs.writeFileSync(`${folder}/${file}`, "no log".repeat(1000));
      await killProcess(pod);
    };
    expect(await replacedAfter(corrupt)).toMatch(/exited with code/);

    const deletePvc = async (pod, claim) => {
      await ns.delete("persistentvolumeclaims", nameOf(claim));
      await ns.delete("pods", nameOf(pod));
    };
    // The member may still be running when the operator notices that its PVC is gone.
    expect(await replacedAfter(deletePvc)).toMatch(/its PVC is (gone|being deleted)/);

    const freeze = async (pod) => {
      await killProcess(pod, "SIGSTOP");
      await cluster.condition("Progressing", "True", /it is replaced after 5m/);
      await cluster.patch({ recovery: { replaceAfter: "20s" } });
    };
    expect(await replacedAfter(freeze)).toMatch(/down for 20s/);
    await writer.verify();
  },
);

test("3 to 1 to 3 leaves three PVCs, which can grow and cannot shrink", { tags: ["lab", "long"] }, async () => {
  const cluster = await ns.createCluster("resized", { quota: "200Mi", pod: durable });
  const writer = await cluster.startWriter();
  await cluster.patch({ size: 1 });
  const [lone] = await cluster.settled();
  await claimsMatchPods(cluster);
  await budgetKeeps(cluster, 0);
  await eventually(() => mayEvict(lone));

  await cluster.patch({ size: 3 });
  const pods = await cluster.settled();
  await claimsMatchPods(cluster);
  await budgetKeeps(cluster, 2);

  const capacities = async () => (await cluster.claims()).map(({ status }) => status.capacity.storage);
  await cluster.patch({ pod: { persistentVolumeClaimSpec: claimSpec("2Gi") } });
  await eventually(async () => expect(await capacities()).toEqual(["2Gi", "2Gi", "2Gi"]));
  await cluster.patch({ pod: { persistentVolumeClaimSpec: claimSpec("100Mi") } });
  await cluster.condition("Degraded", "True", /StorageShrinkRefused: .*256Mi or more/);
  await cluster.patch({ pod: { persistentVolumeClaimSpec: claimSpec("2048Mi") } });
  await atRest(cluster);
  expect(uidsOf(await cluster.pods())).toEqual(uidsOf(pods));
  await writer.verify();
});

test(
  "members that never started and the cluster's stray objects are removed, but another cluster's PVC is kept",
  { tags: ["long"] },
  async () => {
    const cluster = await ns.createCluster("tidy", { pod: durable });
    const writer = await cluster.startWriter();
    const [ids, [pod], [claim]] = [await memberIDs(cluster), await cluster.pods(), await cluster.claims()];

    for (const isLearner of [true, false]) {
      const peerURLs = [`http://tidy-absent.tidy.${ns.name}.svc:2380`];
      await eventually(() => cluster.etcd((etcd) => etcd.cluster.memberAdd({ peerURLs, isLearner })));
      await eventually(async () => expect(await memberIDs(cluster)).toEqual(ids));
    }

    const clusterIDKey = "etcd.database.coreos.com/cluster-id";
    const like = ({ metadata }, name, clusterID = metadata.annotations[clusterIDKey]) => ({
      name,
      labels: { ...metadata.labels, etcd_node: name },
      annotations: { [clusterIDKey]: clusterID },
    });
    const applyClaim = (metadata) =>
      ns.apply({ apiVersion: "v1", kind: "PersistentVolumeClaim", metadata, spec: claimSpec() });
    await applyClaim(like(claim, "tidy-stranger", "abc123"));
    await applyClaim(like(claim, "tidy-stray"));
    const spec = {
      nodeSelector: { disk: "none" },
      containers: [{ name: "etcd", image: pod.spec.containers[0].image }],
    };
    await ns.apply({ apiVersion: "v1", kind: "Pod", metadata: like(pod, "tidy-stray"), spec });

    await cluster.settled();
    const kept = [...Object.keys(ids), "tidy-stranger"].sort();
    await eventually(async () => expect(namesOf(await cluster.claims())).toEqual(kept));
    await writer.verify();
  },
);
