// @module-tag long
// These run on the releases in LAB_ETCD_RELEASES, and are skipped without etcd 3.6 and 3.7.
import { describe, expect, test } from "vitest";
import { etcdVersion, etcdVersions, eventually, sharedNamespace } from "../support/index.ts";
import { atRest, durable, followers, memberIDs, nameOf, stepsTaken } from "./verbs.ts";

describe.skipIf(["3.6", "3.7"].some((minor) => etcdVersions(minor).length === 0))("on etcd 3.6 and 3.7", () => {
  const ns = sharedNamespace("versions");

  async function moveTo(cluster, minor) {
    await cluster.patch({ version: etcdVersion(minor) });
    await cluster.settled({ timeout: 300_000 });
    await atRest(cluster);
  }

  const crashesOf = async (cluster) =>
    (await ns.events(cluster.name)).filter(({ type }) => type === "Warning").map(({ reason }) => reason);

  test.for([
    ["pvcs", { pod: durable }],
    ["lone", { size: 1 }],
  ])("the cluster %s goes from 3.5 to 3.7 and back under writes, with the same members", async ([name, spec]) => {
    const cluster = await ns.createCluster(name, spec);
    const [writer, ids] = [await cluster.startWriter(), await memberIDs(cluster)];

    await cluster.patch({ version: etcdVersion("3.7") });
    await cluster.condition("Degraded", "True", /VersionRefused: .*3.6.11 or a later patch, then 3.7/);
    for (const minor of ["3.6", "3.7", "3.6", "3.5"]) await moveTo(cluster, minor);

    expect(await memberIDs(cluster)).toEqual(ids);
    expect(await crashesOf(cluster)).toEqual(["VersionRefused"]);
    await cluster.patch({ size: (spec.size ?? 3) + 1 });
    await cluster.settled();
    await writer.verify();
  });

  test("a cluster with TLS, logins and renamed variables, and without PVCs, goes up and down", async () => {
    const etcdEnv = [{ name: "ETCD_EXPERIMENTAL_WARNING_APPLY_DURATION", value: "1s" }];
    const cluster = await ns.createCluster("tls", {
      version: etcdVersion("3.6"),
      TLS: { auto: {} },
      auth: { enabled: true },
      pod: { etcdEnv },
    });
    const writer = await cluster.startWriter();

    for (const minor of ["3.5", "3.6", "3.7"]) await moveTo(cluster, minor);

    const [{ spec }] = await cluster.pods();
    expect(spec.containers[0].env).toContainEqual({ name: "ETCD_WARNING_APPLY_DURATION", value: "1s" });
    expect(spec.containers[0].env.map(({ name }) => name)).not.toContain("ETCDCTL_API");
    await writer.verify();
  });

  test("a downgrade outlasts a lost member and a change of mind", async () => {
    const cluster = await ns.createCluster("shaky", { version: etcdVersion("3.6") });
    const writer = await cluster.startWriter();
    const preparations = async () =>
      (await stepsTaken(ns, cluster)).filter((step) => step.startsWith("prepare")).length;
    const downgraded = async () => (await cluster.status()).roster.find(({ version }) => version?.startsWith("3.5"));

    const [victim] = await followers(cluster);
    await cluster.patch({ version: etcdVersion("3.5") });
    await eventually(async () => (await preparations()) > 0, { interval: 100 });
    await ns.delete("pods", nameOf(victim));
    await eventually(async () => (await downgraded()) ?? false, { interval: 100, timeout: 180_000 });
    await moveTo(cluster, "3.6");

    await cluster.patch({ version: etcdVersion("3.5") });
    const first = await eventually(async () => (await downgraded()) ?? false, { interval: 100 });
    await ns.delete("pods", first.name);
    await moveTo(cluster, "3.5");
    await writer.verify();
  });
});
