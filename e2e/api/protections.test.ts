import { expect, test } from "vitest";
import { api, apiVersion, claimSpec, sharedNamespace } from "../support/index.ts";

const ns = sharedNamespace("protections", { operator: false });

let count = 0;

/** Stores the first spec, and then replaces it with the second. */
async function edit(before: object, after: object) {
  const name = `edit-${count++}`;
  const path = await ns.path("etcdclusters");
  const object = { apiVersion, kind: "EtcdCluster", metadata: { name }, spec: { size: 3, ...before } };
  const stored = await api.request("POST", path, object);
  try {
    await api.request("PUT", `${path}/${name}?dryRun=All`, { ...stored, spec: { size: 3, ...after } });
  } finally {
    if (before.deletionProtection) await ns.patch("etcdclusters", name, { spec: { deletionProtection: false } });
  }
}

const claims = { persistentVolumeClaimSpec: claimSpec() };
const auto = { TLS: { auto: {} } };
const peers = { member: { peerSecret: "peer" } };
const both = { member: { peerSecret: "peer", serverSecret: "server" }, operatorSecret: "operator" };
const service = { type: "LoadBalancer" };

test.for([
  ["the PVCs", { pod: claims }, { pod: {} }, "pod.emptyDir", { pod: { emptyDir: {} } }],
  ["the whole pod", { pod: claims }, {}, "pod.emptyDir", { pod: { emptyDir: {} } }],
  ["TLS", auto, {}, "TLS.enabled: false", { TLS: { enabled: false } }],
  ["the mode of TLS", auto, { TLS: { overlap: "1h" } }, "TLS.enabled: false", { TLS: { static: both } }],
  ["peer TLS", { TLS: { static: peers } }, {}, "TLS.enabled: false", { TLS: { enabled: false } }],
  [
    "client TLS",
    { TLS: { static: both } },
    { TLS: { static: peers } },
    "TLS.enabled",
    { TLS: { static: peers, enabled: false } },
  ],
  ["auth", { auth: {} }, {}, "auth.enabled: false", { auth: { enabled: false } }],
  ["the policy", { networkPolicy: { enabled: true } }, {}, "enabled: false", { networkPolicy: { enabled: false } }],
  ["retainClaims", { retainClaims: true }, {}, "set it to false", { retainClaims: false }],
  ["deletionProtection", { deletionProtection: true }, {}, "set it to false", { deletionProtection: false }],
])("leaving out %s is refused, and asking for it in words is not", async ([, before, slip, advice, deliberate]) => {
  await expect(edit(before, slip)).rejects.toThrow(advice);
  await edit(before, deliberate);
  await edit(before, { ...before, size: 5 });
});

test("a field that is off already may be left out", async () => {
  const off = { enabled: false };
  await edit({ TLS: off, auth: off, networkPolicy: off, retainClaims: false, pod: { emptyDir: {} } }, {});
});

test("an emptyDir that was there all along does not give up the PVCs", async () => {
  await expect(edit({ pod: { ...claims, emptyDir: {} } }, { pod: { emptyDir: {} } })).rejects.toThrow("is not new");
});

test("TLS.enabled must agree with the certificates", async () => {
  await expect(edit({}, { TLS: { enabled: true } })).rejects.toThrow("needs TLS.auto");
  await expect(edit({}, { TLS: { enabled: false, auto: {} } })).rejects.toThrow("allows only");
});

test("a load balancer needs a login, a client certificate or source ranges", async () => {
  const refusal = "would let anyone read";
  await expect(edit({ service }, {})).rejects.toThrow(refusal);
  await expect(edit({}, { service })).rejects.toThrow(refusal);
  await expect(edit({}, { service, TLS: { auto: {}, clientCertAuth: false } })).rejects.toThrow(refusal);
  await expect(edit({ service, auth: {} }, { service, auth: { enabled: false } })).rejects.toThrow(refusal);
  await edit({}, { service, ...auto });
  await edit({}, { service: { ...service, loadBalancerSourceRanges: ["0.0.0.0/0"] } });
  const annotations = { "service.beta.kubernetes.io/load-balancer-source-ranges": "10.0.0.0/8" };
  await edit({}, { service: { ...service, annotations } });
});
