// What OpenShift, autoscalers, quotas and an installer's limits mean for a cluster.
import { describe, expect, test } from "vitest";
import { securityOf } from "../../src/controllers/cluster/manifests/security.ts";
import { isDraining, isShutDown, trimmedNode } from "../../src/controllers/cluster/observe/nodes.ts";
import { fitsAfterSwap } from "../../src/controllers/cluster/rules/common/scheduling.ts";
import { assignedIDsOf } from "../../src/resources/helper-pods/assigned-ids.ts";
import { bypassMesh } from "../../src/resources/helper-pods/build.ts";
import { forbiddenSetting } from "../../src/resources/tenant-limits.ts";
import { given, steps } from "./given.ts";

describe("assigned IDs", () => {
  const idsOf = (uids, groups?) =>
    assignedIDsOf({
      metadata: {
        annotations: { "openshift.io/sa.scc.uid-range": uids, "openshift.io/sa.scc.supplemental-groups": groups },
      },
    });

  test("are the first of each range", () => {
    expect(idsOf("1000620000/10000", "5000-5999,7000/10")).toEqual({ user: 1_000_620_000, group: 5000 });
    expect(idsOf("2000/10")).toEqual({ user: 2000, group: 2000 });
    expect([idsOf(undefined), idsOf("0/10")]).toEqual([undefined, undefined]);
  });

  const assignedIDs = { user: 2000, group: 3000 };
  const runningAs = (runAsUser) => [{ pod: { object: { spec: { securityContext: { runAsUser } } } } }];

  test.for([
    [{}, [], 2000],
    [{ securityContext: { runAsUser: 2005 } }, [], 2005],
    [{}, runningAs(1000), 1000],
  ])("with the spec %j and the members %j give the user %i", ([pod, members, user]) => {
    expect(securityOf({ spec: { pod }, record: {}, assignedIDs, members }).pod.runAsUser).toBe(user);
  });
});

test.for([
  ["karpenter.sh/disrupted", true, false],
  ["ToBeDeletedByClusterAutoscaler", true, false],
  ["DeletionCandidateOfClusterAutoscaler", false, false],
  ["node.kubernetes.io/unreachable", false, false],
  ["node.kubernetes.io/out-of-service", false, true],
])("a node tainted %s is draining: %s, and shut down: %s", ([key, draining, shutDown]) => {
  const node = trimmedNode({ metadata: { name: "n1" }, spec: { taints: [{ key }] } });
  expect([isDraining(node), isShutDown(node)]).toEqual([draining, shutDown]);
});

test.for([
  [["node-b", "node-c"], ["Recovering: record rebuild Requested"]],
  [["node-b"], []],
])("with the nodes %j shut down, two silent members lead to %j", ([shutDownNodes, expected]) => {
  const members = { a: { is: "lagging" }, b: { is: "silent" }, c: { is: "silent" } };
  expect(steps({ members, readings: { shutDownNodes } })).toEqual(expected);
});

test.for([
  ["requested: pods=1, used: pods=3, limited: pods=3", false, true],
  ["requested: pods=1, used: pods=3, limited: pods=2", true, false],
  [
    "requested: limits.memory=2Gi,pods=1, used: limits.memory=3Gi,pods=3, limited: limits.memory=3Gi,pods=3",
    false,
    false,
  ],
  ["requested: limits.memory=1Gi, used: limits.memory=3Gi, limited: limits.memory=3500Mi", true, true],
])("after %s, with the same resources: %s, removing a member makes room: %s", ([amounts, sameResources, fits]) => {
  expect(fitsAfterSwap(`pods "db" is forbidden: exceeded quota: tight, ${amounts}`, sameResources)).toBe(fits);
});

test("a quota that demands limits is not met by removing a member", () => {
  expect(fitsAfterSwap("failed quota: tight: must specify limits.cpu", { sameResources: true })).toBe(false);
});

test("a mesh's excluded ports are added to the user's", () => {
  expect(bypassMesh(2382, { "config.linkerd.io/skip-inbound-ports": "2380" })).toEqual({
    "config.linkerd.io/skip-inbound-ports": "2380,2382",
    "traffic.sidecar.istio.io/excludeInboundPorts": "2382",
  });
});

describe("an installer's limits", () => {
  const operatorAccount = { namespace: "ns", name: "operator" };
  const strict = { operatorAccount, images: ["example.com/etcd"], serviceAccounts: ["etcd"], privileged: false };

  test.for([
    [{}, true],
    [{ repository: "example.com/etcd" }, true],
    [{ image: "example.com/etcd:v3.5.33" }, true],
    [{ image: "example.com/etcd-evil:v3.5.33" }, false],
    [{ pod: { busyboxImage: "evil/busybox" } }, false],
    [{ pod: { serviceAccountName: "etcd" } }, true],
    [{ pod: { serviceAccountName: "admin" } }, false],
    [{ pod: { securityContext: { runAsUser: 2000 } } }, true],
    [{ pod: { securityContext: { runAsUser: 0 } } }, false],
    [{ pod: { containerSecurityContext: { privileged: true } } }, false],
    [{ pod: { containerSecurityContext: { capabilities: { drop: [] } } } }, false],
  ])("allow %j: %s, and by default allow it", ([spec, allowed]) => {
    expect(forbiddenSetting(strict, "ns", spec)?.reason).toBe(allowed ? undefined : "NotAllowed");
    expect(forbiddenSetting({ operatorAccount }, "ns", spec)).toBeUndefined();
  });

  test("on a host do not allow another port of it", () => {
    expect(forbiddenSetting({ images: ["example.com"] }, "ns", { image: "example.com:5000/etcd" })).toBeDefined();
  });

  test("always refuse the operator's own service account, and start no Pod", () => {
    const scene = {
      spec: { pod: { serviceAccountName: "operator" } },
      readings: { tenantLimits: { operatorAccount } },
    };
    expect(given(scene).forbidden.reason).toBe("NotAllowed");
    expect(steps(scene)).toEqual([]);
    expect(forbiddenSetting({ operatorAccount }, "other", scene.spec)).toBeUndefined();
  });
});
