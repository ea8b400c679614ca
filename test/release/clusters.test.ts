// Clusters as release 1.1.0 left them, each with the answers that its members gave at that moment.
import { isDeepStrictEqual } from "node:util";
import { describe, expect, test, vi } from "vitest";
import { readClusterStatus } from "../../src/api/cluster-status.ts";
import { conditionOf } from "../../src/api/kind.ts";
import { changeAuth, readAuth } from "../../src/etcd/auth.ts";
import { specOf } from "../../src/resources/kinds.ts";
import { storedBy } from "./stored.ts";
import { takeOver } from "./take-over.ts";

vi.mock("../../src/etcd/auth.ts");

async function takenOver(name, edit?) {
  const stored = storedBy("1.1.0", name);
  const { enabled, users, roles } = stored.auth;
  const permission = ({ key, end, access }) => ({ key: Buffer.from(key), end: Buffer.from(end), access });
  vi.mocked(changeAuth).mockClear();
  vi.mocked(readAuth).mockImplementation(async (_, { passwords = [] }) => ({
    enabled,
    listed: { users: new Set(Object.keys(users)), roles: new Set(Object.keys(roles)) },
    // The ledger must spare the operator from asking, so any password that it doubts would be set again.
    hasPassword: new Map(passwords.map(([user]) => [user, false])),
    users: new Map(Object.entries(users)),
    roles: new Map(Object.entries(roles).map(([role, permissions]) => [role, permissions.map(permission)])),
  }));
  return { stored, before: stored.objects.etcdclusters[0].status, ...(await takeOver(stored, edit)) };
}

const withoutStatus = (cluster) => ({ ...cluster, status: undefined });
const reasonOf = (status, type) => conditionOf(status, type)?.reason;
const lasting = ({ metadata: { uid, deletionTimestamp }, spec, data }) => ({ uid, deletionTimestamp, spec, data });

/** Annotations may be added. Members, volumes, Services, keys and passwords must stay as they are. */
function expectNothingLost({ stored: { objects }, api }) {
  for (const plural of ["pods", "persistentvolumeclaims", "services", "secrets"]) {
    for (const object of objects[plural] ?? []) {
      expect(lasting(api.get(plural, object.metadata.name))).toMatchObject(lasting(object));
    }
  }
  expect(vi.mocked(changeAuth).mock.calls).toEqual([]);
}

function expectUndisturbed(result) {
  expectNothingLost(result);
  expect(result.etcdChanges).toEqual([]);
  expect(result.api.list("pods")).toHaveLength(result.stored.objects.pods.length);
  // A member is taken out of the client Service through its Pod's status.
  for (const { metadata, status } of result.stored.objects.pods) {
    expect(result.api.get("pods", metadata.name).status).toEqual(status);
  }
  expect(reasonOf(result.status, "Degraded")).toBe("Healthy");
}

const waiting = {
  plain: "Settled",
  jwt: "Settled",
  "tls-overlap": "ClientOverlap",
  "import-awaiting-cutover": "AwaitingCutover",
};
const underWay = { "tls-switching": "Updating", "import-cutting-over": "CuttingOver" };
/** Their peer ports let anyone past client TLS or authentication, so these are the only clusters that an upgrade restarts. */
const withOpenPeerPort = {
  "password-without-peer-tls": "issued/off",
  "client-tls-without-peer-tls": "issued/static",
  imported: "issued/off",
};

test.each(Object.keys({ ...waiting, ...underWay, ...withOpenPeerPort }))("%s is read whole", (name) => {
  const [cluster] = storedBy("1.1.0", name).objects.etcdclusters;

  expect(specOf(cluster)).toMatchObject({ ok: true, value: cluster.spec });
  expect(readClusterStatus(cluster.status)).toEqual(cluster.status);
});

describe.each(Object.entries(waiting))("%s", (name, reason) => {
  test("is taken over where it stands, and no member restarts", async () => {
    const result = await takenOver(name);
    const { clusterID, lineage, roster, tlsChange } = result.before;

    expectUndisturbed(result);
    expect(reasonOf(result.status, "Progressing")).toBe(reason);
    expect(result.status).toMatchObject({ clusterID, lineage, roster });
    expect(result.status.tlsChange).toEqual(tlsChange);
  });

  test("is recognised without its status, and no member restarts", async () => {
    const result = await takenOver(name, withoutStatus);

    expectUndisturbed(result);
    expect(result.status).toMatchObject({ clusterID: result.before.clusterID, lineage: result.before.lineage });
  });
});

test.each(Object.entries(underWay))("%s goes on with the member that was about to join", async (name, reason) => {
  const result = await takenOver(name);
  const joiner = result.before.roster.find(({ role }) => role === "joiner");

  expectNothingLost(result);
  expect(result.etcdChanges).toEqual(["add"]);
  expect(result.steps.at(-1)).toMatchObject({
    kind: "addMember",
    reason,
    peerURL: expect.stringContaining(joiner.name),
  });
  expect(result.status.tlsChange).toEqual(result.before.tlsChange);
});

describe.each(Object.entries(withOpenPeerPort))("%s", (name, to) => {
  test.each([
    ["with", undefined],
    ["without", withoutStatus],
  ])("gets peer TLS from the operator, starting with one member, %s its status", async (_, edit) => {
    const { stored, before, api, status, etcdChanges } = await takenOver(name, edit);
    const { pods, persistentvolumeclaims, secrets, etcdclusters } = stored.objects;
    const touched = pods.filter((pod) => {
      const now = api.get("pods", pod.metadata.name);
      return now.metadata.deletionTimestamp || !isDeepStrictEqual(now.status, pod.status);
    });

    expect(status).toMatchObject({ clusterID: before.clusterID, tlsChange: { to, stage: "AcceptingBoth" } });
    expect(api.get("secrets", `${etcdclusters[0].metadata.name}-peers-tls`).data).toHaveProperty(["tls.key"]);
    expect([touched.length, etcdChanges]).toEqual([1, []]);
    expectNothingLost({ stored: { objects: { persistentvolumeclaims, secrets } }, api });
  });

  test.each([
    ["it is paused", { paused: true }],
    ["its rollout window is closed", { maintenance: { rollout: { window: { start: "02:00", end: "03:00" } } } }],
  ])("is left as it is while %s", async (_, more) => {
    expectUndisturbed(await takenOver(name, (cluster) => ({ ...cluster, spec: { ...cluster.spec, ...more } })));
  });
});
