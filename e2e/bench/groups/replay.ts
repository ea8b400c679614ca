import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import type { Etcd3 } from "etcd3";
import { azureBucket, type Bucket, s3Bucket } from "../../backup/buckets.ts";
import { eventually } from "../../lab/eventually.ts";
import { follow, encryptedWith } from "../../restore/continuous.ts";
import { applyRestore, revisionOf } from "../../restore/verbs.ts";
import type { Namespace } from "../../support/namespace.ts";
import { fastPolling, type Operation, type Round } from "../operation.ts";
import { peakMemory } from "./backup.ts";
import { writeSteadily } from "./continuous.ts";

interface Load {
  newBucket: (ns: Namespace) => Promise<Bucket>;
  write?: (client: Etcd3) => Promise<unknown[]>;
  encrypted?: boolean;
}

async function write300Megabytes(client: Etcd3) {
  const written = [];
  for (let key = 0; key < 3000; key++) written.push(await client.put(String(key)).value(randomBytes(100_000)));
  return written;
}

/**
 * Times the whole restore. The replay runs in the seed Pod's first init container, whose times are in whole seconds.
 */
async function replay({ ns, time, record }: Round, { newBucket, write = writeSteadily, encrypted }: Load) {
  const [cluster, bucket] = await Promise.all([ns.createCluster("bench", { size: 1 }), newBucket(ns)]);
  const backup = await follow(cluster, bucket, encrypted ? await encryptedWith(ns, "key") : {});
  const began = performance.now();
  const writes = (await cluster.etcd(write)).length;
  const writing = performance.now() - began;
  const revision = await revisionOf(cluster);
  await backup.reached(revision);
  await backup.suspend();

  const { restoredTo } = await time(async () => {
    const { status } = await applyRestore(ns, "bench", "bench", backup.source);
    const ended = async () => ["Succeeded", "Failed"].includes((await status())?.phase);
    await eventually(ended, { ...fastPolling, timeout: 600_000 });
    return status();
  });
  assert.equal(restoredTo?.revision, revision);
  record("writes a second", (1000 * writes) / writing, "/s");
  const [seed] = await cluster.pods();
  const { startedAt, finishedAt } = seed.status.initContainerStatuses[0].state.terminated;
  const replaying = Date.parse(finishedAt) - Date.parse(startedAt);
  record("fetching and replaying", replaying / 1000, "s");
  record("that against the time to write (goal: 1 or less)", replaying / writing, "x");
  record("operator's peak memory (goal: under 200)", await peakMemory(ns), "MiB");
}

const loads: Record<string, Load> = {
  "replay-s3": { newBucket: s3Bucket },
  "replay-azure": { newBucket: azureBucket },
  "replay-encrypted": { newBucket: s3Bucket, encrypted: true },
  "replay-300mb": { newBucket: s3Bucket, write: write300Megabytes },
};

export const operations: Operation[] = Object.entries(loads).map(([name, load]) => ({
  name,
  needsLab: true,
  run: (round) => replay(round, load),
}));
