// @module-tag long
import { expect, test } from "vitest";
import { imageList } from "../../src/cli/operator/images.ts";
import { s3Bucket } from "../backup/buckets.ts";
import { atRest, durable, nameOf, uidsOf } from "../cluster/verbs.ts";
import { readPlan } from "../lab/layout.ts";
import { onNode } from "../lab/nodes.ts";
import { applyRestore, backUp, destroy } from "../restore/verbs.ts";
import { defer, etcdVersion, eventually, operatorImage, ownNamespace } from "../support/index.ts";
import { theLab } from "../support/target.ts";

/** Gives the nodes what `etcd-operator images` lists, under the registry's names. */
async function fillRegistry(registry) {
  const [, ...copies] = imageList([etcdVersion()], registry).map((line) => line.split(" "));
  for (const node of readPlan(theLab()).nodes) {
    const images = (...args) => onNode(theLab(), node, ["ctr", "--namespace=k8s.io", "images", ...args]);
    for (const [from, to] of copies) await images("tag", from, to);
    defer(() => images("remove", ...copies.map(([, to]) => to)));
  }
}

/** Records, by UID, every Pod that the operator has created or creates from now on. */
function recordPods(ns) {
  const seen = new Map();
  async function look() {
    const pods = await ns.list("pods", "!app.kubernetes.io/name").catch(() => []);
    for (const pod of pods) seen.set(pod.metadata.uid, pod);
  }
  const timer = setInterval(() => void look(), 200);
  defer(() => clearInterval(timer));
  return seen;
}

test(
  "image defaults fix a Pod that cannot pull, restart no other, and reach every new one",
  { tags: ["lab"] },
  async () => {
    const ns = await ownNamespace("air-gap");
    const registry = `registry.invalid/${ns.name}`;
    await fillRegistry(registry);
    const running = await ns.createCluster("running", { size: 1 });
    await running.write("fruit", "apple");
    const before = await running.pods();

    await ns.installOperator({ defaults: { imageRegistry: `${registry}/mistyped` } });
    const fresh = await ns.applyCluster("fresh", { size: 2, pod: durable });
    await fresh.condition("Degraded", "True", /ImagePullFailed.*mistyped/);
    const earlier = uidsOf(await ns.list("pods"));
    await ns.installOperator({ defaults: { imageRegistry: registry, imagePullSecrets: [{ name: "mirror" }] } });
    const seen = recordPods(ns);

    const [lost] = await fresh.settled();
    await atRest(running);
    const [after] = await running.pods();
    expect([after.metadata.uid, after.status.containerStatuses[0].restartCount]).toEqual([before[0].metadata.uid, 0]);

    await (
      await applyRestore(ns, "again", "running", await backUp(running, await s3Bucket(ns), "running"))
    ).succeeded();
    expect(await running.read("fruit")).toBe("apple");
    await destroy(fresh, [lost], { gracePeriodSeconds: 0 });
    const made = () => [...seen.values()].filter(({ metadata }) => !earlier.includes(metadata.uid));
    const containersOf = ({ spec }) => [...spec.containers, ...(spec.initContainers ?? [])];
    await eventually(() =>
      expect(
        made()
          .flatMap(containersOf)
          .map(({ name }) => name),
      ).toEqual(expect.arrayContaining(["etcd", "check-dns", "sentinel", "witness", "restore", "install"])),
    );
    for (const pod of made()) {
      const foreign = containersOf(pod).filter(
        ({ image }) => !image.startsWith(`${registry}/`) && image !== operatorImage,
      );
      expect(foreign, nameOf(pod)).toEqual([]);
      expect(pod.spec.imagePullSecrets, nameOf(pod)).toEqual([{ name: "mirror" }]);
    }
  },
);
