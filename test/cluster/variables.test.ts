// What happens to spec.pod.etcdEnv on its way to a member.
import { expect, test } from "vitest";
import { environmentOf } from "../../src/controllers/cluster/manifests/environment.ts";
import { notices } from "../../src/controllers/cluster/status/notices.ts";
import { invalidVariables } from "../../src/etcd/variables.ts";
import { given, steps } from "./given.ts";

const env = (values) => Object.entries(values).map(([name, value]) => ({ name, value }));
const stateWith = (values, version = "3.5.33") => given({ spec: { version, pod: { etcdEnv: env(values) } } });
const namesFor = (state) => environmentOf(state).map(({ name }) => name);
const noticeOf = (state) => notices(state).find(({ type }) => type === "EnvironmentIgnored");

test.for([
  [{ ETCD_QUOTA_BACKEND_BYTES: "8Gi" }, false],
  [{ ETCD_QUOTA_BACKEND_BYTES: "8589934592" }, true],
  [{ ETCD_QUOTA_BACKEND_BYTES: "8.589934592e+09" }, false],
  [{ ETCD_QUOTA_BACKEND_BYTES: "8589934592\n" }, false],
  [{ ETCD_QUOTA_BACKEND_BYTES: "$(OTHER)" }, true],
  [{ ETCD_QUOTA_BACKEND_BYTES: "" }, true],
  [{ ETCD_SNAPSHOT_COUNT: "-1" }, false],
  [{ ETCD_PRE_VOTE: "yes" }, false],
  [{ ETCD_PRE_VOTE: "True" }, true],
  [{ ETCD_GRPC_KEEPALIVE_INTERVAL: "30" }, false],
  [{ ETCD_GRPC_KEEPALIVE_INTERVAL: "1m30s" }, true],
  [{ ETCD_AUTO_COMPACTION_RETENTION: "1d" }, false],
  [{ ETCD_AUTO_COMPACTION_RETENTION: "1000" }, true],
  [{ ETCD_LOG_LEVEL: "verbose" }, false],
  [{ ETCD_HEARTBEAT_INTERVAL: "500" }, false],
  [{ ETCD_HEARTBEAT_INTERVAL: "500", ETCD_ELECTION_TIMEOUT: "2500" }, true],
  [{ ETCD_HEARTBEAT_INTERVAL: "500", ETCD_ELECTION_TIMEOUT: undefined }, true],
  [{ ETCD_CORRUPT_CHECK_TIME: "soon" }, false],
  [{ ETCD_DEBUG: "not read by this release" }, true],
  [{ constructor: "x" }, true],
])("%j is valid for etcd 3.5: %s", ([values, valid]) => {
  expect(invalidVariables(5, env(values)).size === 0).toBe(valid);
});

const invalid = { size: 1, pod: { etcdEnv: env({ ETCD_QUOTA_BACKEND_BYTES: "8Gi" }) } };

test("an invalid value neither starts a cluster nor restarts a member, and is not quoted", () => {
  expect(steps({ spec: invalid })).toEqual([]);
  expect(steps({ spec: invalid, members: { a: { outdated: true } } })).toEqual([]);
  const { reason, message } = given({ spec: invalid }).refusals[0];
  expect([reason, message]).toEqual(["InvalidVariable", expect.stringContaining("ETCD_QUOTA_BACKEND_BYTES must be")]);
});

test("a member that is repaired meanwhile gets the value that the others have", () => {
  const working = env({ ETCD_QUOTA_BACKEND_BYTES: "8589934592" });
  const variables = environmentOf(given({ spec: invalid, members: { a: { env: working } } }));
  expect(variables.filter(({ name }) => name === working[0].name)).toEqual(working);
});

test.for([
  ["ETCD_ROOT_PASSWORD", false],
  ["ETCD_ROOT_PASSWORD_FILE", false],
  ["ETCD_JWT_PRIVATE_KEY", false],
  ["ETCD_AUTH_TOKEN", true],
  ["ETCD_CLIENT_KEY_FILE", true],
  ["MY_PASSWORD", true],
])("%s reaches etcd: %s", ([name, reaches]) => {
  const state = stateWith({ [name]: "hunter2" });
  expect(namesFor(state).includes(name)).toBe(reaches);
  expect(noticeOf(state)?.reason).toBe(reaches ? undefined : "SecretVariables");
});

test.for([
  ["3.7.1", "ETCD_EXPERIMENTAL_CORRUPT_CHECK_TIME", "ETCD_CORRUPT_CHECK_TIME"],
  ["3.6.14", "ETCD_EXPERIMENTAL_CORRUPT_CHECK_TIME", "ETCD_EXPERIMENTAL_CORRUPT_CHECK_TIME"],
  ["3.5.33", "ETCD_CORRUPT_CHECK_TIME", "ETCD_EXPERIMENTAL_CORRUPT_CHECK_TIME"],
])("etcd %s gets %s as %s", ([version, given, read]) => {
  const state = stateWith({ [given]: "1h" }, version);
  expect(namesFor(state).filter((name) => name.includes("CORRUPT"))).toEqual([read]);
  expect(noticeOf(state)).toBeUndefined();
});

test.for([
  ["3.7.1", "ETCD_EXPERIMENTAL_INITIAL_CORRUPT_CHECK"],
  ["3.6.14", "ETCD_ENABLE_V2"],
  ["3.5.33", "ETCD_QOUTA_BACKEND_BYTES"],
])("that etcd %s ignores %s is reported", ([version, name]) => {
  expect(noticeOf(stateWith({ [name]: "1" }, version))).toMatchObject({
    reason: "UnknownVariables",
    message: expect.stringContaining(name),
  });
});

test("only the releases that need ETCDCTL_API get it", () => {
  const versions = ["3.3.15", "3.4.16", "3.6.14"];
  expect(versions.map((version) => namesFor(stateWith({}, version)).includes("ETCDCTL_API"))).toEqual([
    true,
    false,
    false,
  ]);
});
