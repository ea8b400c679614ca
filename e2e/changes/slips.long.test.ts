// @module-tag long
// Edits that people make by accident, with a client writing throughout.
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { durable, memberIDs, namesOf, noneOf, uidsOf } from "../cluster/verbs.ts";
import { MiB, overfill, takesWrites } from "../maintenance/verbs.ts";
import type { Cluster } from "../support/cluster.ts";
import { claimSpec, conditionOf, eventually, sharedNamespace } from "../support/index.ts";
import { anonymousWrite, mayDo } from "../tls/verbs.ts";
import { patiently, refuses } from "./verbs.ts";

const ns = sharedNamespace("slips");

const refusingPeers = { name: "ETCD_PEER_CERT_ALLOWED_CN", value: "etcd-peer" };
const refusingClients = { name: "ETCD_CLIENT_CERT_ALLOWED_HOSTNAME", value: "app.example" };
const impatient = { recovery: { replaceAfter: "10s" } };

async function staysDegraded(cluster: Cluster, reason: string, seconds: number) {
  await cluster.condition("Degraded", "True", new RegExp(`^${reason}`), patiently);
  for (let second = 0; second < seconds; second++) {
    expect(conditionOf(await cluster.object(), "Degraded").reason).toBe(reason);
    await sleep(1000);
  }
}

test("a cluster that is applied again without its PVCs, TLS and auth keeps all three", async () => {
  await ns.applySecret("shop", { password: "secret" });
  const auth = {
    users: [{ name: "shop", passwordSecret: "shop", roles: ["shop"] }],
    roles: [{ name: "shop", permissions: [{ prefix: "/shop/", access: "readwrite" }] }],
  };
  const spec = { retainClaims: true, pod: durable, TLS: { auto: { extraSANs: ["etcd.example.com"] } }, auth };
  const cluster = await ns.createCluster("merged", spec);
  await cluster.write("kept", "yes");
  await cluster.condition("UsersNotConfined", "True", /^ConfinementBypass/);
  await cluster.condition("Progressing", "False", /^Settled/);
  const [claims, certificate] = [uidsOf(await cluster.claims()), await ns.get("secrets", "merged-server-tls")];
  await cluster.delete();
  await eventually(async () => (await cluster.pods()).length === 0);

  await ns.applyCluster("merged", { retainClaims: true });
  await cluster.condition("Available", "True", undefined, patiently);
  await staysDegraded(cluster, "ProtectionLeftOut", 10);
  expect((await cluster.status()).reason).toMatch(/pod\.emptyDir.*TLS\.enabled: false.*auth\.enabled: false/);
  expect(await ns.events("merged")).toContainEqual(
    expect.objectContaining({ type: "Warning", reason: "ProtectionLeftOut" }),
  );
  await refuses(cluster);
  await expect(anonymousWrite(cluster)).rejects.toThrow("permission denied");
  expect(uidsOf(await cluster.claims())).toEqual(claims);
  expect((await ns.get("secrets", "merged-server-tls")).data).toEqual(certificate.data);

  const pods = uidsOf(await cluster.pods());
  await cluster.patch(spec);
  await cluster.condition("Progressing", "False", /^Settled/);
  expect(uidsOf(await cluster.settled())).toEqual(pods);
  expect(await cluster.read("kept")).toBe("yes");
  await mayDo(cluster, "shop", "secret", { "/shop/a": "rw", kept: "" });
  await cluster.patch({ retainClaims: false });
});

test.for([
  ["peers", refusingPeers],
  ["clients", refusingClients],
])("a member that refuses its %s after an edit is kept, and a revert heals it", async ([name, variable]) => {
  const cluster = await ns.createCluster(name, { TLS: { auto: {} }, pod: durable, ...impatient });
  const [members, claims, writer] = [
    await memberIDs(cluster),
    uidsOf(await cluster.claims()),
    await cluster.startWriter(),
  ];

  await cluster.patch({ pod: { etcdEnv: [variable] } });
  await staysDegraded(cluster, "NeverHealthy", 30);
  await cluster.patch({ pod: { etcdEnv: null } });

  await cluster.settled();
  await cluster.condition("Degraded", "False");
  expect([await memberIDs(cluster), uidsOf(await cluster.claims())]).toEqual([members, claims]);
  await writer.verify();
});

test.for([
  ["peers", refusingPeers, "NeverHealthy"],
  ["clients", refusingClients, "Unreachable"],
] as const)(
  "a new cluster that refuses its %s says so, and a correction heals it",
  async ([name, variable, reason]) => {
    const cluster = await ns.applyCluster(`new-${name}`, { TLS: { auto: {} }, pod: { etcdEnv: [variable] } });
    await staysDegraded(cluster, reason, 5);
    await cluster.patch({ pod: { etcdEnv: null } });
    await cluster.settled();
  },
);

test.for([
  ["peers", refusingPeers],
  ["clients", refusingClients],
] as const)("a cluster that wakes refusing its %s heals after a revert", async ([name, variable]) => {
  const cluster = await ns.createCluster(`woken-${name}`, { TLS: { auto: {} }, pod: durable });
  await cluster.write("kept", "yes");
  const members = await memberIDs(cluster);
  await cluster.patch({ hibernated: true });
  await cluster.condition("Progressing", "False", /^Hibernated/);
  await cluster.patch({ hibernated: false, pod: { etcdEnv: [variable] } });
  const woken = await eventually(async () => {
    const pods = await cluster.pods();
    return pods.filter(({ status }) => status.containerStatuses?.[0].state.running).length === 3 && pods;
  });

  await cluster.patch({ pod: { etcdEnv: null } });

  await cluster.settled({ each: noneOf(woken), ...patiently });
  expect([await memberIDs(cluster), await cluster.read("kept")]).toEqual([members, "yes"]);
});

test("a quota that the data or the volumes do not fit is refused, also on waking", async () => {
  const cluster = await ns.createCluster("quota", { size: 1, pod: durable });
  await cluster.etcd(async (client) => {
    for (let i = 0; i < 56; i++) await client.put(`live/${i}`).value(randomBytes(MiB));
  });
  const quotaInUse = async () =>
    (await cluster.pods())[0].spec.containers[0].env.find(({ name }) => name === "ETCD_QUOTA_BACKEND_BYTES").value /
    MiB;
  const pods = await cluster.pods();

  await cluster.patch({ quota: "1Gi" });
  await cluster.condition("Degraded", "True", /^QuotaRefused.*storage request to 3456Mi/);
  await cluster.patch({ quota: "32Mi" });
  await cluster.condition("Degraded", "True", /^QuotaRefused.*ask for (64|128)Mi/);
  expect(uidsOf(await cluster.pods())).toEqual(uidsOf(pods));
  await cluster.patch({ hibernated: true });
  await eventually(async () => (await cluster.pods()).length === 0);
  await cluster.patch({ hibernated: false });
  await cluster.settled();
  await cluster.write("after", "waking");
  expect(await quotaInUse()).toBe(213);

  await cluster.patch({ quota: "128Mi" });
  await eventually(async () => (await quotaInUse()) === 128);
  await cluster.patch({ quota: "1Gi", pod: { persistentVolumeClaimSpec: claimSpec("4Gi") } });
  await eventually(async () => (await quotaInUse()) === 1024);
  expect((await cluster.claims())[0].status.capacity.storage).toBe("4Gi");
  await cluster.settled();
  expect(namesOf(await cluster.pods())).toEqual(namesOf(pods));
});

test("the cure for a full database does not wait for the rollout window", async () => {
  const hour = (offset: number) => new Date(Date.now() + offset * 3_600_000).toISOString().slice(11, 16);
  const maintenance = { rollout: { window: { start: hour(2), end: hour(3) } } };
  const cluster = await ns.createCluster("full", { quota: "8Mi", pod: durable, maintenance });
  await overfill(cluster, "live");

  await cluster.patch({ quota: "64Mi" });

  await cluster.condition("NoSpace", "True", /^Reclaiming/);
  await takesWrites(cluster);
});

test("a sidecar that runs for a while between its crashes stays a fault, and no other member stops", async () => {
  const cluster = await ns.createCluster("looping", { pod: durable });
  const [before, writer] = [uidsOf(await cluster.pods()), await cluster.startWriter()];

  await cluster.patch({
    pod: { sidecars: [{ name: "agent", image: "busybox:1.35", command: ["sh", "-c", "sleep 3; exit 1"] }] },
  });
  await staysDegraded(cluster, "ContainerFailing", 45);
  expect(uidsOf(await cluster.pods()).filter((uid) => before.includes(uid))).toHaveLength(2);

  await cluster.patch({ pod: { sidecars: null } });
  await cluster.settled({ each: ({ spec }) => spec.containers.length === 1 });
  await writer.verify();
});
