// Runs the plugin's commands against a fake API client.
import { afterEach, expect, test, vi } from "vitest";
import { confirm } from "../../src/cli/output.ts";
import { programOf } from "../../src/cli/plugin/main.ts";
import { wholeAnswer } from "../../src/cli/plugin/shared/read-backup.ts";
import { openSession } from "../../src/cli/plugin/shared/session.ts";
import { statusOf } from "../../src/controllers/cluster/status/status.ts";
import { ago, decisions, durable, given } from "../cluster/given.ts";
import { aBackup, aCluster } from "./given.ts";

vi.mock("../../src/cli/output.ts", async (original) => ({ ...(await original()), confirm: vi.fn() }));
vi.mock("../../src/cli/plugin/shared/session.ts", async (original) => ({
  ...(await original()),
  openSession: vi.fn(),
}));
vi.mock("../../src/cli/plugin/shared/read-backup.ts");
afterEach(() => void vi.restoreAllMocks());

/** Resolves to the lines that the command printed. */
async function run(command, client) {
  const lines = [];
  vi.spyOn(process, "once").mockReturnThis();
  vi.spyOn(console, "error").mockImplementation((line) => lines.push(line));
  vi.spyOn(process.stdout, "write").mockImplementation((text, written) => {
    lines.push(text.trim());
    written?.();
    return true;
  });
  vi.mocked(openSession).mockResolvedValue({ client, namespace: "ns", kubeConfig: { getCurrentContext: () => "lab" } });
  await programOf().parseAsync(command.split(" "), { from: "user" });
  return lines;
}

const restore = "restore db --s3 bucket/key --secret aws";

/** The restore goes through `phases`, one at each read. v2 keys are there from the start, or appear once it exists. */
function restoreClient(v2Keys: "always" | "later" | "never", ...phases) {
  const client = {
    stored: undefined,
    async get({ kind }) {
      if (kind === "EtcdCluster") {
        return aCluster({}, { v2Keys: v2Keys === "always" || (v2Keys === "later" && Boolean(client.stored)) }).object;
      }
      const phase = phases.length > 1 ? phases.shift() : phases[0];
      const conditions = [{ type: "Succeeded", message: "restored" }];
      return { ...client.stored, status: { phase, succeeded: phase === "Succeeded", conditions } };
    },
    async create(_, { metadata }, { dryRun } = {}) {
      if (!dryRun) client.stored = { metadata: { ...metadata, uid: "uid" } };
      return client.stored;
    },
    patch: vi.fn().mockResolvedValue({}),
    delete: vi.fn(),
  };
  return client;
}

const lastPrompt = () => vi.mocked(confirm).mock.lastCall[1].join("\n");

test("restore warns of v2 keys in its prompt, and passes the user's confirmation on to the operator", async () => {
  const client = restoreClient("always", "Refused", "Succeeded");

  expect(await run(restore, client)).toContain("db: restored.");
  expect(lastPrompt()).toContain("v2 store");
  expect(client.patch.mock.lastCall[2].metadata.annotations).toEqual({ "etcd.database.coreos.com/confirm": "uid" });
});

test("restore confirms nothing to the operator if there are no v2 keys", async () => {
  const client = restoreClient("never", "Succeeded");

  await run(restore, client);
  expect(lastPrompt()).not.toContain("v2 store");
  expect(client.patch).not.toHaveBeenCalled();
});

test("restore --yes does not accept the loss of v2 keys, and creates nothing", async () => {
  const client = restoreClient("always");

  await expect(run(`${restore} --yes`, client)).rejects.toThrow(/v2 store.*without --yes/);
  expect(client.stored).toBeUndefined();
});

test("a restore that the operator refuses is deleted, and the user is told how to go ahead", async () => {
  const client = restoreClient("later", "Refused");

  await expect(run(restore, client)).rejects.toThrow(/v2 store.*withdrawn.*run this command again/);
  expect(client.delete).toHaveBeenCalledOnce();
});

test("a restore whose confirmation cannot be written is deleted", async () => {
  const client = restoreClient("always", "Refused");
  client.patch.mockRejectedValue(new Error("forbidden"));

  await expect(run(restore, client)).rejects.toThrow(/forbidden.*withdrawn/);
  expect(client.delete).toHaveBeenCalledOnce();
});

test("replace names the member once in each line, including the operator's progress", async () => {
  const annotated = { annotationKeys: { replace: "true" } };
  const members = { a: { leader: true }, b: {}, c: { ...annotated, withdrawn: true }, d: {} };
  const { reason, message } = decisions({ members }).find(({ kind }) => kind === "removeMember");
  const member = /\S*\bc\b/.exec(message)[0];
  const clusterWith = (name, conditions) => {
    const roster = ["db-0", "db-1", name].map((each) => ({ name: each, role: "voter" }));
    return aCluster({}, { clusterID: "c1", readyMembers: 3, roster, conditions }).object;
  };
  const states = [clusterWith(member, [{ type: "Progressing", status: "True", reason, message }]), clusterWith("db-3")];
  const client = {
    list: async () => [states[0]],
    get: async ({ kind }) => (kind === "Pod" ? { metadata: { name: member } } : states.shift()),
    patch: async () => ({}),
  };

  const lines = await run(`replace ${member}`, client);
  expect(lines.map((line) => line.match(/\bc\b/g).length)).toEqual([1, 1]);
});

/** A cluster that has `before` as its spec until it is patched, and then each of `statuses` in turn, one at each read. */
function patchedClient(before, ...statuses) {
  const at = (generation, status) => {
    const { object } = aCluster(before, { clusterID: "c1", ...status });
    return { ...object, metadata: { ...object.metadata, generation } };
  };
  const patch = vi.fn(async () => at(2, {}));
  const get = async () =>
    patch.mock.lastCall ? at(2, statuses.length > 1 ? statuses.shift() : statuses[0]) : at(1, {});
  return { get, patch, specsPatched: () => patch.mock.calls.map(([, , { spec }]) => spec) };
}

/** What the cluster controller reports once a cluster in this state has been asked to hibernate. */
function askedToHibernate(spec, stored) {
  const members = { a: { leader: true }, b: {}, c: {} };
  const scene = { spec: { hibernated: true, pod: durable, ...spec }, members, stored };
  const waits = decisions(scene).filter(({ kind }) => kind === "wait");
  return { ...statusOf(given(scene), waits), observedGeneration: 2 };
}

const refusedDuringImport = () =>
  askedToHibernate({ import: { endpoints: ["http://old:2379"] } }, { import: { joined: true } });

test("hibernate during an import fails at once with the operator's reason, and withdraws its request", async () => {
  const client = patchedClient({}, refusedDuringImport());

  await expect(run("hibernate db", client)).rejects.toThrow(/cannot hibernate: .*import.*withdrawn/);
  expect(client.specsPatched()).toEqual([{ hibernated: true }, { hibernated: null }]);
});

test("a refused hibernate leaves spec.hibernated as it found it", async () => {
  const client = patchedClient({ hibernated: true }, refusedDuringImport());

  await expect(run("hibernate db", client)).rejects.toThrow("cannot hibernate");
  expect(client.specsPatched()).toEqual([{ hibernated: true }]);
});

test("hibernate ignores a refusal of an earlier spec", async () => {
  const earlier = { ...refusedDuringImport(), observedGeneration: 1 };
  const client = patchedClient({}, earlier, { observedGeneration: 2, state: "Hibernated" });

  expect((await run("hibernate db", client)).at(-1)).toContain("every member has stopped");
});

test("a request that is held back says what it waits for, and goes on waiting", async () => {
  const heldBack = askedToHibernate({}, { maintenance: { defragmenting: { member: "db-b", since: ago(1) } } });
  const client = patchedClient({}, heldBack, { observedGeneration: 2, state: "Hibernated" });

  expect(await run("hibernate db", client)).toEqual([
    expect.stringMatching(/hibernation waits .*defragment/),
    expect.stringContaining("every member has stopped"),
  ]);
});

test("recreate fails as soon as the operator's rebuild has", async () => {
  const copy = { cluster: { metadata: { name: "db" }, spec: { size: 3 } }, secrets: [] };
  vi.mocked(wholeAnswer).mockResolvedValue([{ kind: "clusterCopy", copy, description: "a backup" }]);
  const failed = { id: "1", cause: "Bootstrap", source: "bucket/key", time: "", failure: "the snapshot is corrupt" };
  let created;
  const client = {
    get: async () => created,
    list: async () => [],
    create: async () => (created = aCluster({}, { rebuilds: [failed] }).object),
  };

  await expect(run("recreate db --s3 bucket/key --secret aws", client)).rejects.toThrow("the snapshot is corrupt");
});

const columnsIn = ([text]) => text.split("\n").map((line) => line.split(/ {3,}/));

test("snapshots lists what the backups' status records", async () => {
  const window = { id: "w", timeline: "t1", from: { revision: 7, date: "early" }, to: { revision: 9, date: "late" } };
  const { spec, status } = aBackup("nightly", {}, { lastSuccessDate: "early", continuous: { windows: [window] } });
  const stored = { metadata: { name: "nightly", namespace: "ns" }, spec, status };
  const client = { list: async ({ kind }) => (kind === "EtcdBackup" ? [stored] : []) };

  expect(columnsIn(await run("snapshots db", client))).toEqual([
    ["CLUSTER", "BACKUP", "TAKEN", "REVISION", "SIZE", "SNAPSHOT"],
    ["db", "nightly", "early", "7", "1 B", status.lastBackup.path],
    [""],
    ["Any moment within these, with restore --to:"],
    ["CLUSTER", "BACKUP", "FROM", "TO", "REVISIONS", "TIMELINE"],
    ["db", "nightly", "early", "late", "7-9", "t1"],
  ]);
});

test("snapshots of a store leaves out other clusters' data", async () => {
  const snapshot = { kind: "snapshot", date: "early", revision: 7, sizeBytes: 2048, includesCluster: true };
  const window = { kind: "window", timeline: "t1", from: { revision: 7, time: 0 }, to: { revision: 9, time: 1000 } };
  vi.mocked(wholeAnswer).mockResolvedValue(
    ["db", "other"].flatMap((name) => [
      { ...snapshot, path: `bucket/${name}_v7`, cluster: `ns/${name}` },
      { ...window, path: `bucket/${name}` },
    ]),
  );

  expect(columnsIn(await run("snapshots db --s3 bucket --secret aws", {}))).toEqual([
    ["CLUSTER", "LINEAGE", "TAKEN", "REVISION", "SIZE", "RECREATE", "SNAPSHOT"],
    ["ns/db", "-", "early", "7", "2 KiB", "yes", "bucket/db_v7"],
    [""],
    ["Any moment within these, with --to:"],
    ["PATH", "FROM", "TO", "REVISIONS", "TIMELINE"],
    ["bucket/db", "1970-01-01T00:00:00Z", "1970-01-01T00:00:01Z", "7-9", "t1"],
  ]);
});
