// Members that are slow or cut off, and not dead.
import { once } from "node:events";
import { expect, test } from "vitest";
import { atRest, durable, followers, nameOf, noneOf, stepsTaken } from "../cluster/verbs.ts";
import { pluginIn } from "../plugin/verbs.ts";
import {
  eventually,
  isolatePod,
  isReady,
  killProcess,
  sharedNamespace,
  slowDownDisk,
  slowDownNetwork,
  starveProcess,
} from "../support/index.ts";
import { containersOf, corruptValue, fragmentDatabase, stallDefragmentation } from "./verbs.ts";

const ns = sharedNamespace("sick");
const etcd = pluginIn(ns);
const long = { tags: ["lab", "long"] };

const secondsSince = (began: number) => Math.round((Date.now() - began) / 1000);
const restartOf = (name: string) =>
  eventually(async () => (await ns.get("pods", name)).status.containerStatuses[0].restartCount === 1);

test(
  "the watchers of a follower that is cut off from its peers are disconnected",
  { tags: ["lab"] },
  async ({ annotate }) => {
    const cluster = await ns.createCluster("cut");
    const [[victim], writer] = [await followers(cluster), await cluster.startWriter()];
    using connection = await cluster.connect(victim);
    const watcher = await connection.client.watch().prefix(writer.prefix).create();
    const disconnected = once(watcher, "disconnected");

    const [began, rejoin] = [Date.now(), await isolatePod(victim, { ports: [2380] })];

    await disconnected;
    await annotate(`disconnected after ${secondsSince(began)} s`);
    watcher.on("error", () => undefined);
    await rejoin();
    await cluster.settled();
    await atRest(cluster);
    await writer.verify();
    expect((await stepsTaken(ns, cluster)).filter((step) => step.startsWith("restart"))).toEqual([
      `restart ${nameOf(victim)}, which is cut off from its peers, to close its clients' connections`,
    ]);
  },
);

test.for([
  { name: "cpu", reason: "SlowCPU", slowDown: starveProcess, spec: { TLS: { auto: {} }, auth: {} } },
  { name: "disk", reason: "SlowDisk", slowDown: slowDownDisk, spec: {} },
])("a leader with $reason is named, and loses leadership and clients", long, async (fault, { annotate }) => {
  const cluster = await ns.createCluster(fault.name, { pod: durable, ...fault.spec });
  const [victim, writer] = [await cluster.leader(), await cluster.startWriter()];
  const name = nameOf(victim);

  const began = Date.now();
  await fault.slowDown(victim);

  await cluster.condition("SlowMember", "True", new RegExp(`^${fault.reason}: ${name} waits`));
  await annotate(`named after ${secondsSince(began)} s`);
  await restartOf(name);
  await annotate(`its clients were gone after ${secondsSince(began)} s`);
  await cluster.condition("Degraded", "True", /kept from leading and from clients/);
  expect(isReady(await ns.get("pods", name))).toBe(false);
  expect(await etcd.fails(`move-leader ${fault.name} --to ${name}`)).toContain("not a ready member");
  expect(nameOf(await cluster.leader())).not.toBe(name);

  // The fault ended with the process.
  await cluster.settled({ timeout: 240_000 });
  await atRest(cluster);
  await writer.verify();
});

test.for(["leader", "follower"])(
  "a %s with SlowNetwork is named, and avoided until it is well",
  long,
  async (role, { annotate }) => {
    const cluster = await ns.createCluster(role, { pod: durable });
    const victim = role === "leader" ? await cluster.leader() : (await followers(cluster))[0];
    const name = nameOf(victim);

    const [began, end] = [Date.now(), await slowDownNetwork(victim)];

    await cluster.condition("SlowMember", "True", new RegExp(`^SlowNetwork: ${name} waits`));
    await annotate(`named after ${secondsSince(began)} s`);
    await restartOf(name);
    await annotate(`its clients were gone after ${secondsSince(began)} s`);
    expect(nameOf(await cluster.leader())).not.toBe(name);
    expect(isReady(await ns.get("pods", name))).toBe(false);

    await end();
    await cluster.settled({ timeout: 240_000 });
    await atRest(cluster);
    const avoided = (await stepsTaken(ns, cluster)).filter((step) => step.startsWith("keep leadership"));
    expect(avoided).toEqual([`keep leadership and clients from ${name}, which waits for the network`]);
  },
);

test("a slow member is restarted only once its snapshot has been read", long, async () => {
  const cluster = await ns.createCluster("reading", { pod: durable });
  await fragmentDatabase(cluster, 32);
  const [[victim], containers] = [await followers(cluster), await containersOf(cluster)];
  const endReading = await stallDefragmentation(cluster, victim);

  await starveProcess(victim);

  await cluster.condition("Progressing", "True", /waiting for a snapshot of/);
  expect(await containersOf(cluster)).toEqual(containers);
  endReading();
  await restartOf(nameOf(victim));
});

test("a member that stalls while another is restarted raises no warning of NoQuorum", long, async () => {
  const cluster = await ns.createCluster("busy", { pod: durable });
  const [[restarted, stalled], writer] = [await followers(cluster), await cluster.startWriter()];
  // Longer than a read may take, as on a node that is overloaded.
  await killProcess(stalled, "SIGSTOP");
  await ns.delete("pods", nameOf(restarted));

  await cluster.condition("Available", "Unknown", /^Unconfirmed/);
  await killProcess(stalled, "SIGCONT");

  await cluster.settled({ each: noneOf([restarted]) });
  await writer.verify();
  const events = (await ns.list("events")).filter(({ involvedObject }) => involvedObject.name === "busy");
  expect(events.map(({ reason }) => reason)).not.toContain("NoQuorum");
});

test("if every member is slow, the cause is named and nothing is done", long, async () => {
  const cluster = await ns.createCluster("all");
  const [containers, writer] = [await containersOf(cluster), await cluster.startWriter()];

  const ends = await Promise.all((await cluster.pods()).map(slowDownDisk));

  await cluster.condition("SlowMember", "True", /^SlowDisk: all members are slow/);
  await Promise.all(ends.map((end) => end()));
  await eventually(() => atRest(cluster), { timeout: 240_000 });
  expect(await containersOf(cluster)).toEqual(containers);
  expect((await stepsTaken(ns, cluster)).filter((step) => /leadership/.test(step))).toEqual([]);
  await writer.verify();
});

test("an outvoted member is replaced under the CORRUPT alarm, which is then disarmed", long, async () => {
  const cluster = await ns.createCluster("alarmed", { pod: durable });
  await cluster.write("balance", "one thousand pounds");
  const [victim, other] = await followers(cluster);
  const memberID = (await cluster.members()).find(({ name }) => name === nameOf(victim))!.ID;
  await corruptValue(cluster, victim, "one thousand pounds", "ten thousand pounds");

  await cluster.etcd((client) => client.maintenance.alarm({ action: "Activate", memberID, alarm: "Corrupt" }), other);

  await cluster.settled({ each: (pod) => nameOf(pod) !== nameOf(victim) });
  await cluster.write("after", "the cure");
  await atRest(cluster);
  const kept = await ns.list("persistentvolumeclaims", "etcd.database.coreos.com/evidence-of=alarmed");
  expect(kept.map(nameOf)).toEqual([nameOf(victim)]);
});

test("replace succeeds under a CORRUPT alarm that only a person may disarm", long, async () => {
  const cluster = await ns.createCluster("manual");
  const [victim, other] = await followers(cluster);
  const memberID = (await cluster.members()).find(({ name }) => name === nameOf(victim))!.ID;
  await cluster.etcd((client) => client.maintenance.alarm({ action: "Activate", memberID, alarm: "Corrupt" }), other);
  await cluster.condition("Corrupt", "True", /CorruptAlarm/);

  const { stdout, stderr } = await etcd.succeeds(`replace ${nameOf(victim)}`);

  expect(stdout).toContain("was replaced by");
  expect(stderr).toMatch(/Warning: .*alarm disarm/);
});
