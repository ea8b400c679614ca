// @module-tag long
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { eventually, ownNamespace, startApiServer, stopApiServer } from "../support/index.ts";
import { containerIdentities } from "../takeover/coreos.ts";

test("a minute without the API server changes nothing", async () => {
  const namespace = await ownNamespace("outage");
  // If the operator mistook the outage for members being down, this short limit would make it replace them.
  const cluster = await namespace.createCluster("calm", { recovery: { replaceAfter: "20s" } });
  await cluster.condition("Progressing", "False", /Settled/);
  const writer = await cluster.startWriter();
  const state = async () => ({
    pods: containerIdentities(await cluster.pods()),
    operator: containerIdentities(await namespace.operatorPods()),
    members: (await cluster.members()).map(({ ID }) => ID).sort(),
    steps: (await namespace.operatorLog()).match(/"step":.*/g),
  });
  const before = await state();

  await stopApiServer();
  await sleep(60_000);
  await writer.progress();
  await startApiServer();

  // A harmless change to the spec shows when the operator is reconciling again.
  const { metadata } = await eventually(() => cluster.patch({ recovery: { replaceAfter: "21s" } }));
  await eventually(async () => (await cluster.status()).observedGeneration === metadata.generation);
  await cluster.condition("Progressing", "False", /Settled/);
  await cluster.settled();
  expect(await eventually(state)).toEqual(before);
  await writer.verify();
});
