// Copies of an operator that share a Lease, beside others that do not.
import fs from "node:fs";
import os from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { pino } from "pino";
import { expect, test } from "vitest";
import { inProject } from "../../scripts/project.ts";
import * as current from "../../src/framework/index.ts";
import { aborted } from "../../src/runtime/time.ts";
import { releasedCommits } from "../deploy/releases.ts";
import { defer, run } from "../support/index.ts";
import { playground, soon } from "./verbs.ts";

const size = 24;

async function fleet() {
  const { namespace } = await playground();
  for (let index = 0; index < size; index++)
    await namespace.apply({
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: `w${index}`, labels: { work: "" } },
    });
  const [workers, overlaps] = [new Map(), []];

  /** A copy whose reconciles last for as long as it may act, and take a moment to stop. */
  async function copy(identity, { framework = current, ...options } = {}) {
    const settings = { name: "tester", identity, namespace: namespace.name, log: pino({ enabled: false }), ...options };
    const operator = new framework.Operator(settings);
    defer(() => operator.stop());
    const cache = operator.cache(current.configMaps, { namespace: namespace.name, labelSelector: "work" });
    async function work(name, signal) {
      if (workers.has(name)) overlaps.push(`${identity} and ${workers.get(name)} on ${name}`);
      workers.set(name, identity);
      await aborted(signal).then(() => sleep(100));
      workers.delete(name);
    }
    const shares = operator.shares?.("work");
    const reconcile = ({ name }, signal) =>
      shares ? shares.run(name, name, (term) => work(name, term)) : work(name, signal);
    operator.controller({ name: "work", lease: shares ?? "work", cache, workers: 2 * size, reconcile });
    await operator.start();
    return operator;
  }
  const atWork = (...identities) =>
    soon(() => expect([workers.size, new Set(workers.values())]).toEqual([size, new Set(identities)]));
  return { namespace, copy, atWork, overlaps };
}

async function frameworkOf(release) {
  const folder = fs.mkdtempDisposableSync(`${os.tmpdir()}/release-`);
  defer(() => folder.remove());
  const archive = [
    "git",
    "archive",
    `--output=${folder.path}/source.tar`,
    releasedCommits[release],
    "src",
    "package.json",
  ];
  await run(archive, { cwd: inProject() });
  await run(["tar", "--extract", "--file=source.tar"], { cwd: folder.path });
  fs.symlinkSync(inProject("node_modules"), `${folder.path}/node_modules`);
  return import(`${folder.path}/src/framework/index.ts`);
}

test(
  "replicas of 1.1.0 and of this release never work at once, in an upgrade or a rollback",
  { tags: ["long"] },
  async () => {
    const [{ copy, atWork, overlaps }, framework] = await Promise.all([fleet(), frameworkOf("1.1.0")]);
    const leaseDuration = 6000;
    const old = await copy("old", { framework, leaseDuration });
    await atWork("old");
    const [a, b] = await Promise.all(["a", "b"].map((identity) => copy(identity, { leaseDuration })));
    await sleep(leaseDuration * 1.5);
    await atWork("old");
    await old.stop();
    await atWork("a", "b");

    await copy("rolled-back", { framework, leaseDuration });
    for (const [replica, left] of [
      [a, "b"],
      [b, "rolled-back"],
    ]) {
      await sleep(leaseDuration * 1.5);
      await replica.stop();
      await atWork(left);
    }
    await copy("again", { leaseDuration });
    await sleep(leaseDuration * 1.5);
    await atWork("rolled-back");
    expect(overlaps).toEqual([]);
  },
);

test("a developer's copy pauses every replica, and has all their shares until it stops", async () => {
  const { namespace, copy, atWork, overlaps } = await fleet();
  await soon(() => namespace.apply({ apiVersion: "kopf.dev/v1", kind: "KopfPeering", metadata: { name: "default" } }));
  await Promise.all(["a", "b"].map((identity) => copy(identity, { peering: {} })));
  await atWork("a", "b");
  const laptop = await copy("laptop", { peering: { dev: true } });
  await atWork("laptop");
  await laptop.stop();
  await atWork("a", "b");
  expect(overlaps).toEqual([]);
});
