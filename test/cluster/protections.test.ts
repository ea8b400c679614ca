// The simulated API server has no CEL rules, so every edit here is one that the operator must notice by itself.
import { expect, onTestFinished, test, vi } from "vitest";
import { reconcileNetworkPolicy } from "../../src/controllers/cluster/rules/objects/network-policy.ts";
import { reconcileServices } from "../../src/controllers/cluster/rules/objects/services.ts";
import { statusOf } from "../../src/controllers/cluster/status/status.ts";
import { clusterEndpoints } from "../../src/resources/cluster/endpoints.ts";
import { onClaims, run } from "../simulation/directed.ts";
import { edit } from "../simulation/faults.ts";
import { randomFrom } from "../simulation/random.ts";
import { Simulation } from "../simulation/simulation.ts";
import { provideCertificates, tlsPolicies } from "../simulation/tls.ts";
import { given } from "./given.ts";

async function settle(simulation) {
  for (let taken = -1; taken < simulation.steps.length; await run(simulation)) taken = simulation.steps.length;
}

async function running(spec) {
  const simulation = new Simulation(randomFrom(1), {
    ...onClaims,
    ...JSON.parse(JSON.stringify(spec), (_, v) => v ?? undefined),
  });
  await provideCertificates(simulation);
  await run(simulation);
  return simulation;
}

const degradedOf = (status) => status.conditions.find(({ type }) => type === "Degraded").reason;
const uidsOf = ({ api }, plural) => api.list(plural).map(({ metadata }) => metadata.uid);
const peerSchemes = ({ live }) => live.members.map(({ peerURL }) => peerURL.split(":")[0]);
const flagsOf = ({ api }) => api.list("pods").map(({ spec }) => spec.containers[0].command.join(" "));

test("without its PVC spec, a cluster keeps its PVCs and heals on them, until emptyDir is asked for", async () => {
  const simulation = await running({});
  const claims = uidsOf(simulation, "persistentvolumeclaims");

  edit(simulation, { pod: { persistentVolumeClaimSpec: null } });
  simulation.api.delete("pods", simulation.api.list("pods")[0].metadata.name);
  await settle(simulation);
  expect(degradedOf(simulation.cluster.status)).toBe("ProtectionLeftOut");
  expect(uidsOf(simulation, "persistentvolumeclaims")).toEqual(claims);
  expect(simulation.cluster.status.readyMembers).toBe(3);

  edit(simulation, { pod: { emptyDir: {} } });
  await settle(simulation);
  expect(uidsOf(simulation, "persistentvolumeclaims")).toEqual([]);
  expect(simulation.cluster.status.state).toBe("Settled");
});

test.each(["auto", "static", "clients only", "peers only"])(
  "TLS (%s) that is left out stays, also in a repair",
  async (kind) => {
    const simulation = await running({ TLS: tlsPolicies[kind] });
    const [lost, ...others] = simulation.api.list("pods");

    edit(simulation, { TLS: null });
    simulation.api.delete("pods", lost.metadata.name);
    await settle(simulation);
    expect(degradedOf(simulation.cluster.status)).toBe("ProtectionLeftOut");
    expect(simulation.cluster.status.readyMembers).toBe(3);
    expect(uidsOf(simulation, "pods")).toEqual(expect.arrayContaining(others.map(({ metadata }) => metadata.uid)));
    for (const flags of flagsOf(simulation)) expect(flags).toContain("--listen-peer-urls=https:");

    edit(simulation, { TLS: { enabled: false } });
    await settle(simulation);
    expect(flagsOf(simulation).join()).not.toContain("https:");
  },
);

test.each([
  ["client TLS", { TLS: tlsPolicies["clients only"] }],
  ["auth", { auth: {} }],
])("a cluster with %s has peer TLS from the start, and one that gains it is closed", async (_, spec) => {
  expect(peerSchemes(await running(spec))).toEqual(["https", "https", "https"]);

  const simulation = await running({});
  const { live } = simulation;
  expect(peerSchemes(simulation)).toEqual(["http", "http", "http"]);
  edit(simulation, spec);
  await settle(simulation);
  expect(simulation.cluster.status.state).toBe("Settled");
  expect(simulation.live).toBe(live);
  expect(peerSchemes(simulation)).toEqual(["https", "https", "https"]);
});

test("retainClaims that is left out leaves the PVCs without an owner, until it is set to false", async () => {
  const simulation = await running({ retainClaims: true });
  const owned = () =>
    simulation.api.list("persistentvolumeclaims").filter(({ metadata }) => metadata.ownerReferences?.length);

  edit(simulation, { retainClaims: null });
  await run(simulation);
  expect([owned(), simulation.cluster.status.leftOut]).toEqual([[], ["retainClaims"]]);

  for (const retainClaims of [false, null]) {
    edit(simulation, { retainClaims });
    await run(simulation);
    expect([owned().length, simulation.cluster.status.state]).toEqual([3, "Settled"]);
  }
});

test("with the operator's peer TLS, backups use the client Secret that the spec names now", async () => {
  const simulation = await running({ TLS: tlsPolicies["clients only"] });
  const { api } = simulation;
  api.create("secrets", { metadata: { name: "renamed" }, data: api.get("secrets", "own-operator").data });
  api.delete("secrets", "own-operator");
  edit(simulation, { TLS: { static: { operatorSecret: "renamed" } } });
  vi.setSystemTime(simulation.now);
  onTestFinished(() => void vi.useRealTimers());

  const endpoints = await clusterEndpoints(
    api.client((write) => write()),
    simulation.cluster,
  );

  expect(endpoints.map(({ tls }) => Boolean(tls))).toEqual([true, true, true]);
});

test("backups pass over a slow member while another is ready", async () => {
  const simulation = await running({});
  const [slow, ...others] = simulation.api.list("pods");
  const client = simulation.api.client((write) => write());
  const hosts = async () =>
    (await clusterEndpoints(client, simulation.cluster)).map(({ address }) => address.split(":")[0]);
  slow.metadata.annotations["etcd.database.coreos.com/slow"] = "SlowDisk";
  simulation.api.put("pods", slow);
  expect(await hosts()).toEqual(others.map(({ status }) => status.podIP));

  for (const pod of others) simulation.api.put("pods", { ...pod, status: { ...pod.status, conditions: [] } });
  expect(await hosts()).toContain(slow.status.podIP);
});

test("turning auth off restarts no member to open the peer port", async () => {
  const simulation = await running({ auth: {} });
  const pods = uidsOf(simulation, "pods");
  edit(simulation, { auth: { enabled: false } });
  await settle(simulation);
  expect(uidsOf(simulation, "pods")).toEqual(pods);
});

test("an open peer port on the CoreOS operator's Pods is a fault", () => {
  const old = { annotationKeys: { start: undefined } };
  const degraded = (spec) => degradedOf(statusOf(given({ spec, members: { a: old, b: old, c: old } }), []));
  expect([{ auth: {} }, {}].map(degraded)).toEqual(["PeerPortOpen", "Healthy"]);
});

const serving = { a: {}, b: {}, c: {} };
const loadBalancer = { type: "LoadBalancer" };

function typeAskedFor(scene, access?) {
  const steps = reconcileServices({ ...given(scene), access });
  return steps.at(-1).subjects[0].object.spec.type;
}

test("a load balancer is made only once clients need credentials, or for the listed sources", () => {
  expect(typeAskedFor({ spec: { service: loadBalancer }, members: serving })).toBeUndefined();
  expect(degradedOf(statusOf(given({ spec: { service: loadBalancer }, members: serving }), []))).toBe("DataExposed");

  const withAuth = { spec: { service: loadBalancer, auth: {} }, members: serving };
  expect(typeAskedFor(withAuth, { enabled: false })).toBeUndefined();
  expect(typeAskedFor(withAuth, { enabled: true })).toBe("LoadBalancer");
  expect(typeAskedFor({ ...withAuth, members: {} })).toBe("LoadBalancer");
  const service = { ...loadBalancer, loadBalancerSourceRanges: ["10.0.0.0/8"] };
  expect(typeAskedFor({ spec: { service }, members: serving })).toBe("LoadBalancer");
});

test.each([
  [false, undefined],
  [undefined, undefined],
  [true, "LoadBalancer"],
])("an import whose source's authentication is %s gets a Service of the type %s", (authentication, type) => {
  const spec = { service: loadBalancer, auth: { enabled: true }, import: { endpoints: ["http://source:2379"] } };
  expect(typeAskedFor({ spec, readings: { source: { members: [] }, sourceSetup: { authentication } } })).toBe(type);
});

const ingress = (podSelector) => ({ podSelector, policyTypes: ["Ingress"] });
const expression = (key, operator, values?) => ingress({ matchExpressions: [{ key, operator, values }] });

test.each([
  [ingress({}), undefined, false],
  [ingress({}), true, true],
  [ingress({ matchLabels: { app: "etcd" } }), undefined, false],
  [ingress({ matchLabels: { app: "shop" } }), undefined, true],
  [expression("etcd_cluster", "In", ["db"]), undefined, false],
  [expression("app", "NotIn", ["etcd"]), undefined, true],
  [expression("public", "DoesNotExist"), undefined, false],
  [expression("public", "Exists"), undefined, true],
  [{ podSelector: {}, policyTypes: ["Egress"] }, undefined, true],
  [{ podSelector: {}, policyTypes: ["Egress"] }, false, false],
])("beside the policy %j, with openOtherPorts %s, the client port is opened: %s", (spec, openOtherPorts, opens) => {
  const state = given({ spec: { networkPolicy: { enabled: true, openOtherPorts } }, members: serving });
  const step = reconcileNetworkPolicy({
    ...state,
    stored: { networkPolicy: "db" },
    networkPolicy: { others: [{ spec }] },
  });
  const rules = step.subjects[0].object.spec.ingress;
  expect(rules.some(({ ports }) => ports.some(({ port }) => port === 2379))).toBe(opens);
});
