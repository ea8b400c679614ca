import { afterEach, beforeEach, expect, test, vi } from "vitest";
import type { KubeClient } from "../../src/framework/index.ts";
import { oldOperatorCheck } from "../../src/resources/old-operator.ts";
import { skipReason } from "../../src/resources/scope.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function world() {
  const locks = new Map<string, string>();
  const get = async (_, { namespace, name }) => ({
    metadata: { annotations: { "control-plane.alpha.kubernetes.io/leader": locks.get(`${namespace}/${name}`) } },
  });
  const check = oldOperatorCheck({ get } as unknown as KubeClient, "own");
  function renew(key: string, skew = 0) {
    const renewTime = new Date(Date.now() + skew).toISOString();
    locks.set(key, JSON.stringify({ holderIdentity: "old-pod", leaseDurationSeconds: 15, renewTime }));
  }
  return { locks, check, renew };
}

test.for(["etcd-operator", "etcd-backup-operator", "etcd-restore-operator"])(
  "the lock %s counts until it has run out",
  async (name) => {
    const { check, renew } = world();
    renew(`tenant/${name}`);
    expect(await check("tenant")).toContain(`Pod old-pod still renews the lock tenant/${name}`);
    expect(await check("other")).toBeUndefined();
    vi.advanceTimersByTime(15_000);
    expect(await check("tenant")).toBeUndefined();
  },
);

test("a lock in the operator's own namespace holds up every namespace", async () => {
  const { check, renew } = world();
  renew("own/etcd-operator");
  expect(await check("tenant")).toContain("own/etcd-operator");
});

test("a holder whose clock is ahead is not waited for longer than its lease", async () => {
  const { check, renew } = world();
  renew("own/etcd-operator", 3_600_000);
  expect(await check("own")).toBeDefined();
  vi.advanceTimersByTime(15_000);
  expect(await check("own")).toBeUndefined();
});

test("a holder whose clock is behind is noticed once its lock is seen to move", async () => {
  const { check, renew } = world();
  renew("own/etcd-operator", -3_600_000);
  await check("own");
  vi.advanceTimersByTime(3000);
  renew("own/etcd-operator", -3_600_000);
  expect(await check("own")).toBeDefined();
});

test("a lock that is looked at again after a long time is not taken for fresh", async () => {
  const { check, renew } = world();
  renew("own/etcd-operator");
  await check("own");
  vi.advanceTimersByTime(2000);
  renew("own/etcd-operator");
  vi.advanceTimersByTime(3_600_000);
  expect(await check("own")).toBeUndefined();
});

test.for(["", "{", "null", '{"renewTime":1}'])("the annotation %j is no lock", async (text) => {
  const { check, locks } = world();
  locks.set("own/etcd-operator", text);
  expect(await check("own")).toBeUndefined();
});

test.for([
  [undefined, [true, false]],
  ["clusterwide", [false, true]],
  ["elsewhere", [false, false]],
] as const)("the scope %s is managed by a namespaced and a cluster-wide operator as before", ([value, managed]) => {
  const annotations = value && { "etcd.database.coreos.com/scope": value };
  const object = { metadata: { name: "a", annotations } };
  expect([false, true].map((clusterWide) => !skipReason({ namespace: "own", clusterWide }, object))).toEqual(managed);
});
