// @module-tag long
import fs from "node:fs";
import os from "node:os";
import { expect, test } from "vitest";
import { atRest, durable, memberIDs, nameOf, namesOf, uidsOf } from "../cluster/verbs.ts";
import { healthOf } from "../deploy/argo.ts";
import { destroy } from "../restore/verbs.ts";
import { eventually, kubectl, ownNamespace, sharedNamespace } from "../support/index.ts";
import { pluginIn } from "./verbs.ts";

const ns = sharedNamespace("on-call");
const etcd = pluginIn(ns);

/** Argo CD's verdicts on the cluster for as long as `work` takes. */
async function healthDuring(cluster, work) {
  const seen = new Map();
  let ended = false;
  const sampling = eventually(
    async () => {
      const object = await cluster.object();
      seen.set(object.metadata.resourceVersion, object);
      return ended;
    },
    { timeout: 480_000, interval: 100 },
  );
  await work.finally(() => (ended = true));
  await sampling;
  return healthOf(...seen.values());
}

test("restart and replace lose no write, and Argo CD never calls a restart degraded", async () => {
  const cluster = await ns.createCluster("three", { pod: durable });
  const writer = await cluster.startWriter();
  const [pods, ids] = [await cluster.pods(), await memberIDs(cluster)];
  await atRest(cluster);
  expect(await etcd.fails("recover three --yes")).toContain("has quorum, so there is nothing to recover");

  const health = await healthDuring(cluster, etcd.succeeds("restart three"));
  expect(uidsOf(await cluster.pods()).filter((uid) => uidsOf(pods).includes(uid))).toEqual([]);
  expect(await memberIDs(cluster)).toEqual(ids);
  // An election may suspend quorum at any time.
  expect(health.filter((verdict) => !/^(Healthy|Progressing|Degraded: quorum takes)/.test(verdict))).toEqual([]);
  expect(health).toContainEqual(expect.stringMatching(/^Progressing/));

  const leader = nameOf(await cluster.leader());
  const { stdout } = await etcd.succeeds(`replace ${leader}`);
  const successor = namesOf(await cluster.settled()).find((name) => !namesOf(pods).includes(name));
  expect(stdout).toBe(`${leader} was replaced by ${successor}.\n`);
  await writer.verify();
  expect(await etcd.fails(`replace ${leader}`)).toContain("is not a member");

  await eventually(async () => {
    const { members } = await etcd.json("status three");
    expect(members.map(({ role }) => role).sort()).toEqual(["follower", "follower", "leader"]);
    expect(members.find(({ role }) => role === "leader").name).toBe(nameOf(await cluster.leader()));
    expect(members.map(({ lag }) => lag)).toEqual([0, 0, 0]);
  });
  const asked = await etcd.succeeds(`ctl three --member ${successor} -o json -- endpoint status`);
  const { id } = (await cluster.status()).roster.find(({ name }) => name === successor);
  expect(asked.stdout).toContain(`"member_id":${BigInt(`0x${id}`)}`);
});

test("recover asks, and then rebuilds a cluster with the manual policy", async () => {
  const cluster = await ns.createCluster("manual", { size: 2, recovery: { policy: "Manual" }, pod: durable });
  await cluster.write("fruit", "apple");
  const [lost, survivor] = await cluster.pods();
  await destroy(cluster, [lost]);
  await cluster.condition("Degraded", "True", /QuorumLost/);

  expect((await etcd.succeeds("status manual")).stdout).toMatch(/Waiting for: .*quorum cannot return/);
  expect(await healthOf(await cluster.object())).toEqual([expect.stringMatching(/^Degraded: .*quorum cannot/)]);
  expect(await etcd.fails(`replace ${nameOf(survivor)}`)).toContain("takes quorum");
  expect(await etcd.fails("recover manual")).toContain("pass --yes");
  expect(await etcd.onTerminal("recover manual", async () => "y\r")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("not confirmed"),
  });
  expect((await cluster.status()).rebuild).toBeUndefined();

  const { code, stdout } = await etcd.onTerminal("recover manual", async () => "manual\r");
  expect(stdout).toContain(`recovered from the survivor ${nameOf(survivor)}`);
  expect(code).toBe(0);
  expect(await cluster.read("fruit")).toBe("apple");
});

test("the plugin takes kubectl's flags, and finds a cluster that no operator manages", async () => {
  const other = await ownNamespace("unmanaged", { operator: false });
  await other.applyCluster("stray", { size: 2, deletionProtection: true });
  using folder = fs.mkdtempDisposableSync(`${os.tmpdir()}/kubeconfig-`);
  const config = JSON.parse(await kubectl(["config", "view", "--minify", "--flatten", "--output=json"]));
  config.contexts.push({ name: "other", context: { ...config.contexts[0].context, namespace: other.name } });
  fs.writeFileSync(`${folder.path}/config`, JSON.stringify(config));

  const doctor = await etcd.byKubectl("doctor", `--kubeconfig=${folder.path}/config`, "--context", "other");
  expect(doctor.code).toBe(1);
  for (const words of ["install the operator in namespace", "no PVCs", "--replicas=3", "no admission policy"])
    expect(doctor.stdout).toContain(words);

  const KUBECONFIG = `${folder.path}/missing:${process.env.KUBECONFIG}:${folder.path}/config`;
  const everywhere = await etcd.attempt("status stray -A -ojson --context=other", "", { KUBECONFIG });
  expect(JSON.parse(everywhere.stdout).items).toMatchObject([{ namespace: other.name, name: "stray" }]);
  expect(await etcd.fails("-A restart stray")).toContain("works in one namespace");
  expect(await etcd.fails("status stray")).toContain(`does not exist in namespace ${ns.name}`);
  expect(await etcd.fails("status --context nowhere")).toContain("pass --context with one of");
  expect(await etcd.fails("status --as stranger")).toMatch(/cannot list resource "etcdclusters".*role view/);

  const elsewhere = `-n ${other.name} --s3 bucket/key --secret aws --timeout 2s`;
  expect(await etcd.fails(`restore stray --yes ${elsewhere}`)).toContain("had not begun, and was withdrawn");
  expect(await other.list("etcdrestores")).toEqual([]);
});
