import { afterEach, expect, test, vi } from "vitest";

const cluster = "../../src/controllers/cluster";

/** One harm can show in several ways, so with `check` the histories go on until that check fails. */
async function play(count, check = /^/) {
  const { history } = await import("./history.ts");
  for (let seed = 1; seed <= count; seed++)
    await history(seed).catch((error) => (check.test(error.message) ? Promise.reject(error) : undefined));
}

let sabotaged;
afterEach(() => {
  if (sabotaged) vi.doUnmock(sabotaged);
  vi.resetModules();
});

test("500 random histories break no safety rule, lose no write and converge", { timeout: 900_000 }, async () => {
  await expect(play(500)).resolves.toBeUndefined();
});

const ableToRejoinEmpty = ({ voters, name }) => ({
  "etcd.database.coreos.com/initial-cluster-state": "existing",
  "etcd.database.coreos.com/initial-cluster": voters
    .map((voter) => `${voter.name}=http://${voter.name}.${name}.ns.svc:2380`)
    .join(),
});

const deleteAnyClaim = ({ members }) => {
  const object = members.find(({ claim, pod }) => claim && pod?.ready)?.claim;
  return object && { kind: "delete", subjects: [{ resource: { plural: "persistentvolumeclaims" }, object }] };
};

const removeTheLeader = ({ quorum: via, voters }) =>
  via?.pod.ready && voters.some(({ healthy }) => !healthy) ? { kind: "removeMember", via, id: via.id } : undefined;

const alwaysAvailable = () => [{ type: "Available", status: "True" }];

const leavingOldMembers = ({ stop }) => ({
  stop: (state, ...rest) => stop({ ...state, members: [], unlisted: { pods: [], claims: [] } }, ...rest),
});

/** Opens the initial members' gates without storing that it did. */
function keptInMemory({ founding }) {
  const [correct, advise, start] = founding.steps().startMembers;
  const hasty = ({ record, ...rest }) =>
    start({ ...rest, record: { ...record, founding: record.founding && { ...record.founding, started: true } } });
  return { founding: { ...founding, steps: () => ({ startMembers: [correct, advise, hasty] }) } };
}

function trustingStatusAlone({ founding }) {
  const [startEmpty] = founding.rules.addMembers;
  const blind = { record: {}, members: [], unlisted: { pods: [], claims: [] }, identity: {} };
  const trusting = (state) => startEmpty(state.stored.observedGeneration ? state : { ...state, ...blind });
  return { founding: { ...founding, rules: { keepRecords: [trusting] } } };
}

const quotingEtcd = ({ troubleOf }) => ({
  troubleOf: (pod, now) => {
    const message = pod.status?.containerStatuses?.[0].lastState?.terminated?.message;
    return message ? { reason: "EtcdCrashed", message } : troubleOf(pod, now);
  },
});

const pastingTheName = ({ checkDns }) => ({
  checkDns: (seen, member) => ({ ...checkDns(seen, member), command: ["/bin/sh", "-c", `nslookup ${member}`] }),
});

test.each([
  [
    1,
    "quorum",
    "rules/members/remove-lost.ts",
    ({ removeLost }) => ({ removeLost: (seen) => removeTheLeader(seen) ?? removeLost(seen) }),
  ],
  [2, "last copy", "rules/objects/claims.ts", () => ({ resizeClaims: deleteAnyClaim })],
  [3, "bootstrap once", "manifests/metadata.ts", () => ({ resumeOnlyAnnotations: ableToRejoinEmpty })],
  [4, "(bootstrap once|last copy)", "procedures/founding/procedure.ts", keptInMemory],
  [
    5,
    "(unreachable is not dead|two histories)",
    "procedures/rebuild/stop-proof.ts",
    () => ({ isProvenStopped: () => true }),
  ],
  [6, "two histories", "procedures/rebuild/stopping.ts", leavingOldMembers],
  [7, "(bootstrap once|last copy|two histories)", "procedures/founding/procedure.ts", trustingStatusAlone],
  [8, "truth", "status/conditions.ts", () => ({ conditionsOf: alwaysAvailable })],
  [9, "one bad object", "../../api/kind.ts", () => ({ parseSpec: (_, value) => ({ ok: true, value }) })],
  [10, "no secret", "../../resources/cluster/pod-status.ts", quotingEtcd],
  [11, "tenant", "manifests/check-dns.ts", pastingTheName],
])(
  "the simulation notices when safety rule %i is broken on purpose",
  { timeout: 300_000 },
  async (_, check, file, harm) => {
    sabotaged = `${cluster}/${file}`;
    vi.doMock(sabotaged, async (load) => {
      const original = await load();
      return { ...original, ...harm(original) };
    });
    const failure = new RegExp(`^seed \\d+: ${check}:`);
    await expect(play(1000, failure)).rejects.toThrow(failure);
  },
);
