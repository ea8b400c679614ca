import { expect, test } from "vitest";
import { etcdVersion, etcdVersions, eventually, isReady, staticTls } from "../support/index.ts";
import { ownNamespace, sharedNamespace } from "../support/index.ts";
import { atRest, durable, memberIDs, nameOf, namesOf, noneOf, stepsTaken, uidsOf } from "./verbs.ts";

const ns = sharedNamespace("rolling");

// The operator would refuse an invalid value that it can see.
const fatal = [{ name: "ETCD_HEARTBEAT_INTERVAL", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }];
const harmless = [{ name: "ETCD_MAX_TXN_OPS", value: "256" }];
const hasVariable = ({ spec }) => spec.containers[0].env.some(({ name }) => name === harmless[0].name);

/** Makes a change, and checks that each member stopped only once the one before served again, the leader last. */
async function rollOut(cluster, change, each) {
  await atRest(cluster);
  const [leader, earlier] = [nameOf(await cluster.leader()), (await stepsTaken(ns, cluster)).length];
  await cluster.patch(change);
  await cluster.settled({ each, timeout: 300_000 });
  // A step is logged after it is taken, and before the status that follows it.
  await atRest(cluster);
  const steps = (await stepsTaken(ns, cluster)).slice(earlier);
  const transitions = steps.flatMap((step) => {
    const [, verb, member] = /^(restart member|give member|send clients to) (\S+)/.exec(step) ?? [];
    return member ? `${verb.endsWith("member") ? "stop" : "serve"} ${member}` : [];
  });
  const order = transitions.flatMap((transition) => /^stop (.*)/.exec(transition)?.[1] ?? []);
  expect(order.toSorted()).toEqual(namesOf(await cluster.pods()));
  for (const [index, member] of order.entries()) {
    const next = index + 1 < order.length ? transitions.indexOf(`stop ${order[index + 1]}`) : undefined;
    expect(transitions.slice(transitions.indexOf(`stop ${member}`), next)).toContain(`serve ${member}`);
  }
  expect(order.at(-1)).toBe(leader);
  return steps;
}

test("3.2 goes to 3.5 with its data, one minor version at a time and in place", async () => {
  const cluster = await ns.createCluster("upgraded", { version: etcdVersion("3.2") });
  const writer = await cluster.startWriter();
  const [pods, ids] = [await cluster.pods(), await memberIDs(cluster)];

  await cluster.patch({ version: etcdVersion("3.5") });
  await cluster.condition("Degraded", "True", /VersionRefused: .*upgrade to 3.3, then 3.4, then 3.5/);
  for (const minor of ["3.3", "3.4"]) {
    await cluster.patch({ version: etcdVersion(minor) });
    await cluster.settled();
  }
  await cluster.patch({ version: etcdVersion("3.3") });
  await cluster.condition("Degraded", "True", /VersionRefused: .*set spec.version back to a 3.4 release/);

  await cluster.patch({ version: "3.5.999", repository: "registry.invalid/etcd" });
  await cluster.condition("Degraded", "True", /ImagePullFailed: .*v3.5.999.*keeps running/);
  await cluster.condition("Upgrading", "True", /upgrading to 3.5.999/);
  expect((await cluster.pods()).filter(({ spec }) => spec.containers[0].image.endsWith("999"))).toEqual([]);
  await writer.progress();
  await cluster.patch({ version: etcdVersion("3.4"), repository: null });
  await cluster.settled();

  const steps = await rollOut(cluster, { version: etcdVersion("3.5") });
  expect(steps).toContainEqual(expect.stringMatching(/^move leadership/));
  expect(await atRest(cluster)).toMatchObject({ currentVersion: etcdVersion("3.5") });
  expect(uidsOf(await cluster.pods())).toEqual(uidsOf(pods));
  expect(await memberIDs(cluster)).toEqual(ids);
  await ns.event("upgraded", "Member Upgraded");
  await writer.verify();
});

test("new settings reach members with PVCs, and a fatal one stops at the first", async () => {
  const TLS = await staticTls(ns, "changed");
  const cluster = await ns.createCluster("changed", { TLS, pod: durable });
  const writer = await cluster.startWriter();
  const [pods, ids] = [await cluster.pods(), await memberIDs(cluster)];

  await cluster.patch({ pod: { etcdEnv: fatal } });
  await cluster.condition("Degraded", "True", /EtcdCrashed: .*ETCD_HEARTBEAT_INTERVAL.*reverting the spec heals it/);
  // The crashing member is kept although it has exceeded both limits for replacement: `replaceAfter` and its restarts.
  await cluster.patch({ recovery: { replaceAfter: "1s" } });
  const crashing = nameOf((await cluster.pods()).find(noneOf(pods)));
  await eventually(async () => (await ns.get("pods", crashing)).status.containerStatuses[0].restartCount > 2);
  expect((await cluster.pods()).filter(noneOf(pods))).toHaveLength(1);
  await writer.progress();
  await cluster.patch({ pod: { etcdEnv: null }, recovery: null });
  expect((await cluster.settled()).filter(noneOf(pods))).toHaveLength(1);

  const { data, type } = await ns.get("secrets", TLS.static.member.serverSecret);
  await ns.apply({ apiVersion: "v1", kind: "Secret", metadata: { name: "renamed" }, type, data });
  const change = {
    TLS: { static: { member: { serverSecret: "renamed" } } },
    pod: { etcdEnv: harmless, resources: { requests: { cpu: "5m" } }, nodeSelector: { "kubernetes.io/os": "linux" } },
  };
  await rollOut(cluster, change, hasVariable);
  for (const { spec } of await cluster.pods()) {
    expect(spec).toMatchObject({
      nodeSelector: change.pod.nodeSelector,
      containers: [{ resources: change.pod.resources }],
    });
    expect(spec.volumes.map(({ secret }) => secret?.secretName)).toContain("renamed");
  }
  expect(await memberIDs(cluster)).toEqual(ids);
  await writer.verify();
});

test.for(["3.3", "3.5"])(
  "a lone member of %s without a PVC keeps its data through changes",
  { tags: ["long"] },
  async (minor) => {
    const cluster = await ns.createCluster(`lone-${minor.at(-1)}`, { size: 1, version: etcdVersion(minor) });
    const writer = await cluster.startWriter();
    const [first] = await cluster.pods();

    await cluster.patch({ pod: { etcdEnv: fatal } });
    await cluster.condition("Degraded", "True", /EtcdCrashed: .*ETCD_HEARTBEAT_INTERVAL/);
    expect(uidsOf(await cluster.pods())).toContain(first.metadata.uid);

    await cluster.patch({ pod: { etcdEnv: harmless, ...durable } });
    const [successor] = await cluster.settled({ each: hasVariable });
    await eventually(async () => expect(namesOf(await cluster.claims())).toEqual([nameOf(successor)]));
    await writer.verify();
  },
);

test(
  "three members without PVCs or a spare node keep their data through a change",
  { tags: ["lab", "long"] },
  async () => {
    const cluster = await ns.createCluster("crowded", { pod: { antiAffinity: true } });
    const writer = await cluster.startWriter();
    const old = await cluster.pods();

    await cluster.patch({ pod: { etcdEnv: fatal } });
    await cluster.condition("Degraded", "True", /EtcdCrashed: .*reverting the spec heals it/);
    expect((await cluster.pods()).filter((pod) => isReady(pod) && !noneOf(old)(pod))).toHaveLength(2);

    await cluster.patch({ pod: { etcdEnv: harmless } });
    await cluster.settled({ each: hasVariable, timeout: 300_000 });
    await writer.verify();
  },
);

test("at size 2, a fatal change stops at the first member too", { tags: ["long"] }, async () => {
  const cluster = await ns.createCluster("pair", { size: 2, pod: durable });
  const writer = await cluster.startWriter();
  const pods = await cluster.pods();

  await cluster.patch({ pod: { etcdEnv: fatal } });
  await cluster.condition("Degraded", "True", /EtcdCrashed/);
  await cluster.condition("Available", "False", /NoQuorum/);
  await cluster.patch({ pod: { etcdEnv: null } });
  expect((await cluster.settled()).filter(noneOf(pods))).toHaveLength(1);
  await writer.verify();
});

test(
  "a member keeps running, on a version that is not the default, when the operator is replaced",
  { tags: ["long"] },
  async () => {
    const own = await ownNamespace("release");
    const [version] = etcdVersions("3.5");
    const cluster = await own.createCluster("steady", { size: 1, version });
    const [pod] = await cluster.pods();

    await own.installOperator({ podAnnotations: { release: "next" } });
    await cluster.patch({ version: null });
    expect(await atRest(cluster)).toMatchObject({ currentVersion: version });
    expect(await stepsTaken(own, cluster)).toEqual([]);
    const [same] = await cluster.pods();
    expect(same.status.containerStatuses).toMatchObject([{ containerID: pod.status.containerStatuses[0].containerID }]);
  },
);
