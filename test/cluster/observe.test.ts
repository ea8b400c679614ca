import { expect, test } from "vitest";
import { bytesOf } from "../../src/api/units.ts";
import { queryMembers } from "../../src/controllers/cluster/observe/etcd.ts";
import { nameOfListed } from "../../src/resources/cluster/addresses.ts";
import { causeInOutput, troubleOf } from "../../src/resources/cluster/pod-status.ts";
import { given } from "./given.ts";

test.for([
  ["1Gi", 2 ** 30],
  ["1024Mi", 2 ** 30],
  ["1.5Ki", 1536],
  ["1G", 1e9],
  ["2k", 2000],
  ["1E", 1e18],
  ["1e3", 1000],
  ["1500m", 1.5],
  [4096, 4096],
  ["1GB", NaN],
  [undefined, NaN],
])("the quantity %s is %d bytes", ([quantity, bytes]) => {
  expect(bytesOf(quantity)).toBe(bytes);
});

test.for([
  [
    "a fatal entry, not the stack after it",
    '{"level":"info","msg":"starting"}\n{"level":"fatal","msg":"cannot open","error":"no log"}\nmain.main()\n',
    "cannot open: no log",
  ],
  ["a line of 3.3", "2030-01-01 00:00:00.000000 C | etcdmain: no log\r\n", "C | etcdmain: no log"],
  ["a panic", "panic: out of range\n\ngoroutine 1 [running]:\n", "panic: out of range"],
  [
    "the variable, but not its value",
    'invalid value "hunter2" for ETCD_X: strconv.ParseUint: parsing "hunter2": invalid syntax',
    "invalid value for ETCD_X: strconv.ParseUint: parsing: invalid syntax",
  ],
  ["no part of a value with a quote in it", 'invalid value "a\\"b" for ETCD_X', "invalid value for ETCD_X"],
  ["no variable that etcd echoes", "flags: recognized and used environment variable ETCD_X=hunter2", "no output"],
  ["nothing", "", "no output"],
])("the cause taken from etcd's output is %s", ([, output, cause]) => {
  expect(causeInOutput(output)).toBe(cause);
});

test.for([
  [{ name: "db-a", peerURL: "http://other:2380" }, "db-a"],
  [{ name: "", peerURL: "https://db-a.db.ns.svc:2380" }, "db-a"],
  [{ name: "", peerURL: "http://10.0.0.1:2380" }, "http://10.0.0.1:2380"],
])("the listed member %j is called %s", ([listed, name]) => {
  expect(nameOfListed(listed)).toBe(name);
});

test.for([
  ["db-a", true],
  ["stranger-a", false],
])("the list of a member called %s, found at db-a's address, is believed: %s", async ([name, believed]) => {
  const etcd = {
    status: async () => ({ id: "a", clusterID: "c1", leaderID: "a" }),
    read: async () => "served",
    members: async () => [{ id: "a", name }],
  };
  const { list } = await queryMembers(etcd, [{ name: "db-a" }], () => ({ address: "unused" }), undefined);
  expect(list !== undefined).toBe(believed);
});

test.each([
  ["in the new version has restarted", "old 3.4.16", "3.5.30", true],
  ["in the old version has not", "old 3.4.16", "3.4.16", false],
  ["may not have, where both images have one version", "old 3.5.30", "3.5.30", false],
  ["may not have, where the old version is unknown", "old ", "3.5.30", false],
])("before its kubelet tells, a member that answers %s", (_, from, version, healthy) => {
  const annotationKeys = { restartedFrom: `first ${from}`, version: "3.5.30", image: "new" };
  const { members } = given({ members: { a: { version, annotationKeys }, b: {}, c: {} } });
  expect(members[0].healthy).toBe(healthy);
});

test("a Pod is not unschedulable because the scheduler lost a race with an update of its PVC", () => {
  const troubleWith = (message) =>
    troubleOf({ metadata: {}, status: { conditions: [{ type: "PodScheduled", status: "False", message }] } }, 0);

  expect(troubleWith('running PreBind plugin "VolumeBinding": the object has been modified')).toBeUndefined();
  expect(troubleWith("0/3 nodes are available").reason).toBe("Unschedulable");
});
