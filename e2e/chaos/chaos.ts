// Changes two clusters, one with PVCs and one without, while clients write, backups run and faults are injected.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { s3Bucket } from "../backup/buckets.ts";
import { applyBackup } from "../backup/verbs.ts";
import { replicaOf } from "../operator/command.ts";
import type { Cluster } from "../support/cluster.ts";
import { claimSpec, etcdVersion, eventually, isReady, nodeNames } from "../support/index.ts";
import type { Namespace } from "../support/namespace.ts";
import { withScope } from "../support/scope.ts";
import { backupsRestore, converged, hashesAgree, nothingLeftOver } from "./checks.ts";
import { edit } from "./edits.ts";
import { importUnderFaults } from "./import.ts";
import { faults, unfinishedUploads } from "./faults.ts";
import { watchRevisions } from "./revisions.ts";
import { type Round, schedule } from "./schedule.ts";

type Clusters = Record<"stored" | "bare", Cluster>;

const resources = { requests: { memory: "64Mi" }, limits: { memory: "512Mi" } };

async function chooseTargets({ stored, bare }: Clusters, { random }: Round) {
  const { namespace } = stored;
  const operator = await eventually(async () => {
    const holder = await replicaOf(namespace, stored.name);
    return (await namespace.operatorPods()).find((pod) => isReady(pod) && pod.metadata.name === holder) ?? false;
  });
  const [withPvcs, without] = await Promise.all([stored.pods(), bare.pods()]);
  const first = random.pick(withPvcs);
  const storedMembers = [first, ...withPvcs.filter((pod) => pod !== first)];
  const member = random.pick([...withPvcs, ...without]);
  return { stored, storedMembers, member, operator, node: random.pick(nodeNames()) };
}

/** Resolves to the faults that were injected. A fault whose target an earlier fault removed does not count. */
async function inject(clusters: Clusters, round: Round, log: (line: string) => void): Promise<string[]> {
  const targets = await chooseTargets(clusters, round);
  const injected = round.faults.map(({ fault, at, seconds }) =>
    withScope(async () => {
      await sleep(at * 1000);
      const hold = () => sleep(seconds * 1000);
      const missed = await faults[fault]!.inject({ ...targets, hold }).then(() => undefined, String);
      log(`  at ${at} s, for ${seconds} s: ${fault}${missed ? ` (missed: ${missed.slice(-80)})` : ""}`);
      return missed ? [] : [fault];
    }),
  );
  return (await Promise.all(injected)).flat();
}

interface Options {
  seed: number;
  count: number;
  /** Adds the changes that take minutes: an import, and changes of TLS. */
  thorough?: boolean;
}

/** Runs rounds until `count` faults have been injected, and resolves to a summary. */
export async function chaos(ns: Namespace, { seed, count, thorough = false }: Options, log = console.log) {
  const rounds = schedule(seed, thorough);
  const injected: string[] = [];
  const common = { version: etcdVersion("3.4"), recovery: { replaceAfter: "20s" }, pod: { resources } };
  const onClaims = { ...common, pod: { resources, persistentVolumeClaimSpec: claimSpec("1Gi", "small") } };
  const creating = ns.createCluster("bare", common);
  const imported =
    thorough &&
    (await importUnderFaults(ns, "stored", onClaims, async (stored) => {
      log("edit stored: import");
      injected.push(...(await inject({ stored, bare: await creating }, rounds.next().value, log)));
    }));
  const [stored, bare] = await Promise.all([
    imported ? imported.cluster : ns.createCluster("stored", onClaims),
    creating,
  ]);
  // Writes enough data that a backup needs a multipart upload.
  for (let i = 0; i < 20; i++) await stored.write(`bulk/${i}`, "x".repeat(1_000_000));
  const bucket = await s3Bucket(ns);
  const backup = await applyBackup(ns, "often", {
    etcdCluster: { name: "stored" },
    backupPolicy: { backupIntervalInSecond: 10, maxBackups: 5 },
    ...bucket.storage("chaos"),
  });
  await backup.succeeded();
  const clients = await Promise.all(
    [stored, bare].map(async (cluster) => {
      const clusterID: string = await eventually(async () => (await cluster.status()).clusterID ?? false);
      return { cluster, clusterID, writer: await cluster.startWriter(), revisions: watchRevisions(cluster, clusterID) };
    }),
  );

  for (const round of rounds) {
    log(`edit ${await edit({ stored, bare }[round.edit.cluster], round.edit)}`);
    await sleep(round.lead * 1000);
    injected.push(...(await inject({ stored, bare }, round, log)));
    const began = Date.now();
    await Promise.all(clients.map(({ cluster, clusterID }) => converged(cluster, clusterID)));
    log(`${injected.length} of ${count} faults; converged ${Math.round((Date.now() - began) / 1000)} s after the last`);
    for (const { revisions } of clients) assert.deepEqual(revisions.wentBack, [], "a revision went back");
    if (injected.length >= count) break;
  }

  for (const { writer } of clients) await writer.verify();
  for (const { cluster, revisions } of clients) {
    assert.ok(revisions.reads > 0, `no member of ${cluster.name} was read`);
    await hashesAgree(cluster);
  }
  await backup.succeededAfter({ lastSuccessDate: new Date().toISOString() });
  await backup.suspend();
  await nothingLeftOver(stored, bare);
  assert.deepEqual(unfinishedUploads(), [], "a multipart upload is left over");
  return {
    faults: Object.fromEntries(
      Map.groupBy(injected, String)
        .entries()
        .map(([name, all]) => [name, all.length]),
    ),
    acknowledgedWrites: clients.reduce(
      (sum, { writer }) => sum + writer.acknowledged.length,
      imported ? imported.acknowledged : 0,
    ),
    revisionsCompared: clients.reduce((sum, { revisions }) => sum + revisions.reads, 0),
    backupsRestored: await backupsRestore(bucket),
  };
}
