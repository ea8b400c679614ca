// @module-tag long
// @module-tag lab
import assert from "node:assert/strict";
import fs from "node:fs";
import { expect, test } from "vitest";
import { inProject } from "../../scripts/project.ts";
import { durable, followers, nameOf, namesOf } from "../cluster/verbs.ts";
import { families } from "../lab/layout.ts";
import { scratch } from "../restore/loopback.ts";
import {
  api,
  defer,
  etcdVersion,
  etcdVersions,
  eventually,
  isReady,
  kubectl,
  operatorImage,
  ownNamespace,
} from "../support/index.ts";
import { injectSidecars } from "../support/sidecars.ts";
import { liveThroughEverything } from "./life-cycle.ts";

// `npm run test:platforms` runs this on IPv6, on both address families, and on the oldest Kubernetes and Helm.
test("in this lab, the chart installs and a cluster is backed up, restored and recovered", async () => {
  const ns = await ownNamespace("lab", { operator: { crds: { install: true } } });

  await liveThroughEverything(ns);

  expect((await ns.get("services", "db-client")).spec.clusterIPs).toHaveLength(families.length);
});

test("in this lab, the manifests install through kustomize with only the image and the namespace changed", async () => {
  const ns = await ownNamespace("kustomize", { operator: false });
  using folder = scratch();
  const [newName, newTag] = operatorImage.split(/:(?=[^:]*$)/);
  fs.copyFileSync(inProject("deploy/manifests/namespaced.yaml"), `${folder.path}/namespaced.yaml`);
  const kustomization = {
    namespace: ns.name,
    resources: ["namespaced.yaml"],
    images: [{ name: "etcd-operator", newName, newTag }],
  };
  fs.writeFileSync(`${folder.path}/kustomization.yaml`, JSON.stringify(kustomization));

  await kubectl(["apply", `--kustomize=${folder.path}`]);

  await liveThroughEverything(ns);
});

/** Refuses Pods as OpenShift's restricted-v2 constraint does. */
async function enforceIDs(ns, first) {
  const metadata = { name: ns.name };
  const inRange = (id) => `${id}.orValue(${first}) >= ${first} && ${id}.orValue(${first}) < ${first + 10_000}`;
  const checks = [
    inRange("object.spec.?securityContext.?runAsUser"),
    `object.spec.?securityContext.?fsGroup.orValue(${first}) == ${first}`,
    `(object.spec.containers + object.spec.?initContainers.orValue([])).all(c, ${inRange("c.?securityContext.?runAsUser")})`,
  ];
  const resourceRules = [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }];
  const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": ns.name } };
  const apiVersion = "admissionregistration.k8s.io/v1";
  const policy = {
    matchConstraints: { resourceRules, namespaceSelector },
    validations: checks.map((expression) => ({ expression })),
  };
  await ns.apply({ apiVersion, kind: "ValidatingAdmissionPolicy", metadata, spec: policy });
  await ns.apply({
    apiVersion,
    kind: "ValidatingAdmissionPolicyBinding",
    metadata,
    spec: { policyName: ns.name, validationActions: ["Deny"] },
  });
  defer(() => kubectl(["delete", "validatingadmissionpolicy,validatingadmissionpolicybinding", ns.name]));

  const range = `${first}/10000`;
  const annotations = { "openshift.io/sa.scc.uid-range": range, "openshift.io/sa.scc.supplemental-groups": range };
  await api.request("PATCH", `/api/v1/namespaces/${ns.name}`, { metadata: { annotations } });
  const overrides = JSON.stringify({ spec: { securityContext: { runAsUser: 1000 } } });
  const probe = ["run", "probe", "--image=busybox", "--dry-run=server", `--overrides=${overrides}`];
  await eventually(() => assert.rejects(ns.kubectl(probe), /denied/));
}

async function awaitSentinel(ns) {
  await ns.createCluster("lone", { size: 1 });
  await eventually(async () => (await ns.list("pods", "etcd.database.coreos.com/sentinel-of=lone")).some(isReady));
}

test("where the namespace assigns user IDs, every Pod runs under them", async () => {
  const first = 1_000_620_000;
  const ns = await ownNamespace("openshift", { operator: false });
  await enforceIDs(ns, first);
  // OpenShift fills this in for a Pod that names no user, as the chart's Pods do.
  await ns.installOperator({ crds: { install: true }, podSecurityContext: { runAsUser: first } });

  const [stored] = await Promise.all([
    ns.createCluster("stored", { size: 1, pod: durable }),
    liveThroughEverything(ns),
    awaitSentinel(ns),
  ]);

  expect((await stored.pods())[0].spec.securityContext).toMatchObject({ runAsUser: first, fsGroup: first });
});

test("with a sidecar in every Pod, the chart's hook completes and everything works", async () => {
  const ns = await ownNamespace("mesh", { operator: false });
  await injectSidecars(ns);

  await ns.installOperator({ crds: { install: true } });

  await Promise.all([liveThroughEverything(ns), awaitSentinel(ns)]);
});

test.for([
  ["with a PVC", durable, { pods: "4", persistentvolumeclaims: "3" }],
  ["without a PVC", {}, { pods: "4" }],
])("under a quota with no spare Pod, a member %s is replaced and upgraded", async ([, pod, hard]) => {
  const ns = await ownNamespace("quota");
  // The operator's own Pod is the fourth.
  await ns.apply({ apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "tight" }, spec: { hard } });
  const cluster = await ns.createCluster("db", { version: etcdVersions("3.5")[0], pod });
  const writer = await cluster.startWriter();
  const [old] = await followers(cluster);

  await ns.patch("pods", nameOf(old), { metadata: { annotations: { "etcd.database.coreos.com/replace": "now" } } });
  await cluster.settled({ each: (member) => nameOf(member) !== nameOf(old) });
  await cluster.patch({ version: etcdVersion() });
  await cluster.settled();

  await writer.verify();
});

test("a member whose Pod its kubelet has ended, as in a graceful shutdown, is replaced if it has no PVC", async () => {
  const ns = await ownNamespace("shutdown");
  const [kept, lost] = await Promise.all([ns.createCluster("kept", { pod: durable }), ns.createCluster("lost")]);
  const before = [await kept.pods(), await lost.pods()];

  for (const [pod] of before) await ns.patch("pods", nameOf(pod), { spec: { activeDeadlineSeconds: 1 } });

  const each = ({ spec }) => !spec.activeDeadlineSeconds;
  expect(namesOf(await kept.settled({ each }))).toEqual(namesOf(before[0]));
  expect(namesOf(await lost.settled({ each }))).not.toContain(nameOf(before[1][0]));
});
