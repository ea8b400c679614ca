// The operations that give members new Pods, or new PVCs. Their peers' DNS caches hold the old addresses meanwhile.
import { setTimeout as sleep } from "node:timers/promises";
import { durable } from "../../cluster/verbs.ts";
import type { Json } from "../../lab/api.ts";
import type { Cluster } from "../../support/cluster.ts";
import { claimSpec, eventually } from "../../support/index.ts";
import { fastPolling, type Operation, type Round } from "../operation.ts";

const patiently = { ...fastPolling, timeout: 600_000 };

/** Times `make`, until none of the Pods that there were is left, and the operator has nothing more to do. */
async function renewal(
  { ns, time }: Round,
  spec: object,
  make: (cluster: Cluster, pods: Json[]) => Promise<unknown>,
  prepare?: (cluster: Cluster) => Promise<unknown>,
) {
  const cluster = await ns.createCluster("bench", { pod: durable, ...spec });
  await sleep(6000);
  const pods = await cluster.pods();
  await prepare?.(cluster);
  await time(async () => {
    await make(cluster, pods);
    await cluster.settled({ ...patiently, each: (pod) => !pods.some((old) => old.metadata.uid === pod.metadata.uid) });
    await cluster.condition("Progressing", "False", /^Settled/, patiently);
  });
}

async function hibernate(cluster: Cluster) {
  await cluster.patch({ hibernated: true });
  await eventually(async () => (await cluster.pods()).length === 0);
}

async function rotateCa(cluster: Cluster) {
  await cluster.annotate({ "etcd.database.coreos.com/rotate-ca": "now" });
  await cluster.condition("RotatingCA", "True", undefined, patiently);
  await eventually(async () => !(await cluster.status()).procedures, patiently);
}

export const operations: Operation[] = [
  { name: "roll", run: (round) => renewal(round, {}, (cluster) => cluster.patch({ tuning: { logLevel: "warn" } })) },
  {
    name: "all-pods-deleted",
    run: (round) =>
      renewal(round, {}, (_, pods) => Promise.all(pods.map(({ metadata }) => round.ns.delete("pods", metadata.name)))),
  },
  { name: "wake", run: (round) => renewal(round, {}, (cluster) => cluster.patch({ hibernated: false }), hibernate) },
  { name: "tls-on", run: (round) => renewal(round, {}, (cluster) => cluster.patch({ TLS: { auto: {} } })) },
  {
    name: "storage-move",
    run: (round) =>
      renewal(round, {}, (cluster) =>
        cluster.patch({ pod: { persistentVolumeClaimSpec: claimSpec("1Gi", "fixed-size") } }),
      ),
  },
  { name: "ca-rotation", run: (round) => renewal(round, { TLS: { auto: { caOverlap: "1s" } } }, rotateCa) },
];
