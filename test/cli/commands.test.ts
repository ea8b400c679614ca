// Runs the plugin's commands against a fake API client.
import { afterEach, expect, test, vi } from "vitest";
import { confirm } from "../../src/cli/output.ts";
import { programOf } from "../../src/cli/plugin/main.ts";
import { openSession } from "../../src/cli/plugin/shared/session.ts";
import { decisions } from "../cluster/given.ts";
import { aCluster } from "./given.ts";

vi.mock("../../src/cli/output.ts", async (original) => ({ ...(await original()), confirm: vi.fn() }));
vi.mock("../../src/cli/plugin/shared/session.ts", async (original) => ({
  ...(await original()),
  openSession: vi.fn(),
}));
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
