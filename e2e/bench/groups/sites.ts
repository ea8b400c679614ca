// How long writes pause in a switchover between two namespaces, each with its own operator.
import assert from "node:assert/strict";
import { durable } from "../../cluster/verbs.ts";
import { isStandby, missingAt, type Site, startSites, turnsOf, twoSites, writerAt } from "../../sites/verbs.ts";
import { claimSpec, eventually } from "../../support/index.ts";
import { fill, patiently, saveAndRestoreByHand, timer } from "../large-data.ts";
import { fastPolling, type Operation } from "../operation.ts";

async function pauseOfSwitchover(old: Site, next: Site): Promise<number> {
  const [before, after] = [writerAt(old), writerAt(next)];
  await before.progress();
  await Promise.all([next.apply(next.name), old.apply(next.name)]);
  await eventually(() => after.acknowledged.length > 0, patiently);
  await Promise.all([before.stop(), after.stop(), next.cluster.settled(patiently), isStandby(old)]);
  assert.deepEqual(await missingAt(next.cluster, [before]), []);
  const [, turn, ...more] = turnsOf({ old: [before], next: [after] });
  assert.ok(turn?.site === "next" && more.length === 0, "both sites took writes at once");
  return turn.pause / 1000;
}

const isRehearsed = ({ ns }: Site) =>
  eventually(async () => (await ns.get("etcdbackups", "stream")).status.verification?.last !== undefined, patiently);

export const operations: Operation[] = [
  {
    name: "switchover",
    needsLab: true,
    async run(round) {
      const { ns, record } = round;
      const creation = await timer(round)("create 3 members", async () => {
        await (await ns.applyCluster("new", { pod: durable })).settled(fastPolling);
      });
      await ns.cluster("new").delete();
      const { paris, lyon } = await twoSites(ns, { direct: true });
      await startSites(paris, lyon);
      for (const [figure, old, next] of [
        ["there", paris, lyon],
        ["back", lyon, paris],
      ] as const) {
        await isRehearsed(next);
        const pause = await pauseOfSwitchover(old, next);
        record(`pause on the way ${figure}`, pause, "s");
        record(`that against creating (${figure}; goal: 2 or less)`, pause / creation, "x");
      }
    },
  },
  {
    name: "switchover-2gb",
    needsLab: true,
    onRequest: true,
    async run(round) {
      const spec = { size: 1, quota: "4Gi", pod: { persistentVolumeClaimSpec: claimSpec("16Gi") } };
      const { paris, lyon } = await twoSites(round.ns, { direct: true, spec });
      await (await paris.apply()).settled();
      await fill(paris.cluster, 2e9);
      const byHand = await saveAndRestoreByHand(paris.cluster, timer(round));
      await startSites(paris, lyon);
      await isRehearsed(lyon);
      const pause = await pauseOfSwitchover(paris, lyon);
      round.record("pause", pause, "s");
      round.record("that against save and restore (goal: 1 or less)", pause / byHand, "x");
    },
  },
];
