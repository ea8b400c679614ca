import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { helperPodSpec } from "../../src/resources/helper-pods/build.ts";
import { runningHelper } from "../../src/resources/helper-pods/operator-command.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const helper = {
  role: "volume-server",
  owner: { metadata: { name: "backups", namespace: "ns", uid: "0123456789" } },
  image: "operator",
  args: [],
  volumes: {},
};
const name = "backups-volume-server-01234567-0";

const statusIn = (state) => ({ podIP: "10.0.0.1", containerStatuses: [{ name: "helper", state }] });
const running = statusIn({ running: {} });
const exited = statusIn({ terminated: { reason: "Error", message: "no such folder" } });
const pulling = statusIn({ waiting: { reason: "ImagePullBackOff", message: "no such image" } });

/** A Pod that is created gets `statusOfNew`, or is deleted at once if there is none. */
function namespaceWith(earlier, statusOfNew?) {
  let all = earlier ? [{ metadata: { name, creationTimestamp: earlier.created }, status: earlier.status }] : [];
  const client = {
    list: async () => all,
    create: vi.fn(async (_, pod) => statusOfNew && all.push({ ...pod, status: statusOfNew })),
    delete: async (_, pod) => (all = all.filter((other) => other !== pod)),
  };
  async function start(signal = new AbortController().signal) {
    const outcome = runningHelper(client, helper, signal).catch((error) => error.message);
    await vi.runAllTimersAsync();
    return outcome;
  }
  return { client, start };
}

const ago = (minutes) => new Date(Date.now() - minutes * 60_000).toISOString();

test.each([
  ["that runs is used, however old", running, 60, 0],
  ["that has exited is replaced", exited, 1, 1],
  ["that has waited for long is replaced", pulling, 6, 1],
])("a helper Pod %s", async (_, status, age, created) => {
  const { client, start } = namespaceWith({ status, created: ago(age) }, running);

  expect(await start()).toEqual({ name, host: "10.0.0.1" });
  expect(client.create).toHaveBeenCalledTimes(created);
});

test.each([
  ["exits", exited, "no such folder"],
  ["never starts", pulling, "no such image"],
  ["is deleted", undefined, "was deleted"],
])("the wait for a new helper Pod that %s ends with the cause", async (_, status, cause) => {
  const { client, start } = namespaceWith(undefined, status);

  expect(await start()).toContain(cause);
  expect(client.create).toHaveBeenCalledOnce();
});

test("the wait for a helper Pod ends when it is aborted", async () => {
  const abort = new AbortController();
  setTimeout(() => abort.abort(new Error("lost the Lease")), 1000);

  expect(await namespaceWith(undefined, pulling).start(abort.signal)).toBe("lost the Lease");
});

test("a helper Pod is placed as the members are, unless it names its node", () => {
  const [nodeSelector, nodeAffinity] = [{ pool: "etcd" }, { requiredDuringSchedulingIgnoredDuringExecution: {} }];
  const cluster = { spec: { pod: { nodeSelector, affinity: { nodeAffinity, podAntiAffinity: {} } } } };
  const placementOf = (own) => {
    const spec = helperPodSpec(cluster, own);
    return [spec.nodeSelector, spec.affinity];
  };

  expect(placementOf({})).toEqual([nodeSelector, { nodeAffinity }]);
  expect(placementOf({ nodeName: "node" })).toEqual([undefined, undefined]);
});
