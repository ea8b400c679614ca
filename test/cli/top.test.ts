import { describe, expect, test } from "vitest";
import { activityOf } from "../../src/cli/plugin/top/activity.ts";
import { requestIn } from "../../src/cli/plugin/top/log-lines.ts";
import { senderAmong } from "../../src/cli/plugin/top/read-logs.ts";
import { describeKeys, isNotable, summarize, withoutRepeats } from "../../src/cli/plugin/top/slow-requests.ts";

describe("a member's activity", () => {
  const histogram = (name, labels, counts) =>
    ["0.01", "0.11", "+Inf"].map((le, index) => `${name}_bucket{${labels}le="${le}"} ${counts[index]}`);
  const started = (method, count) => `grpc_server_started_total{grpc_method="${method}",grpc_type="unary"} ${count}`;
  const reading = (time, lines) => ({ time, metrics: lines.flat().join("\n") });
  const between = (before, after, peers = []) => activityOf(reading(0, before), reading(5000, after), peers);

  test("counts only what happened between the two scrapes", () => {
    const sync = (counts) => histogram("etcd_disk_wal_fsync_duration_seconds", "", counts);
    const before = [started("Range", "1e+06"), started("Put", 7), sync([9000, 9000, 9000])];
    const after = [started("Range", "1.00005e+06"), started("Put", 7), started("Txn", 5), sync([9000, 9100, 9100])];
    const { requestsPerSecond, walSyncSeconds, commitSeconds } = between(before, after);

    expect(requestsPerSecond).toEqual({ Range: 10, Txn: 1 });
    expect([walSyncSeconds, commitSeconds]).toEqual([expect.closeTo(0.109, 5), undefined]);
  });

  test("times whole requests where etcd does, and leaves streams out", () => {
    const applies = histogram("etcd_server_apply_duration_seconds", "", [100, 100, 100]);
    const calls = (type, counts) => histogram("grpc_server_handling_seconds", `grpc_type="${type}",`, counts);
    const extensive = [applies, calls("unary", [0, 100, 100]), calls("bidi_stream", [0, 0, 100])];

    expect(between([], [applies])).toMatchObject({ latencyOf: "applies", latencySeconds: expect.closeTo(0.0099, 5) });
    expect(between([], extensive)).toMatchObject({ latencyOf: "requests", latencySeconds: expect.closeTo(0.109, 5) });
  });

  test("has a peer's time although the interval has no sample, and ignores a member that has left", () => {
    const peer = (id, counts) => histogram("etcd_network_peer_round_trip_time_seconds", `To="${id}",`, counts);
    const peers = [peer("a1", [100, 100, 100]), peer("b2", [0, 0, 100])];
    expect(between(peers, peers, ["a1"]).peerSeconds).toBeCloseTo(0.0099, 5);
  });

  test("is refused across a restart, which resets the counters", () => {
    expect(() => between(["process_start_time_seconds 1"], ["process_start_time_seconds 9"])).toThrow("restarted");
  });
});

describe("slow requests", () => {
  // These have the fields that etcd 3.5.30 writes.
  const stats = (fields = {}) =>
    JSON.stringify({
      ts: "2026-03-01T10:00:00.643669Z",
      msg: "request stats",
      "time spent": "1m2.5s",
      remote: "10.1.2.3:54984",
      "response type": "/etcdserverpb.KV/Range",
      "response count": 9,
      "response size": 5_000_060,
      "request content": 'key:"/a/" range_end:"/a0" ',
      ...fields,
    });
  const applied = (ts: string) =>
    JSON.stringify({
      ts,
      msg: "apply request took too long",
      took: "204.5ms",
      prefix: "read-only range ",
      request: 'key:"/a/" range_end:"/a0" ',
      response: "range_response_count:9 size:5000036",
    });
  const summaryOf = (...lines) => summarize(withoutRepeats(lines.map(requestIn).filter(isNotable)));

  test("a line gives the client, the keys, the time and the size", () => {
    expect(requestIn(stats({ remote: "[fd00::5]:41000" }))).toEqual({
      time: Date.parse("2026-03-01T10:00:00.643Z"),
      seconds: 62.5,
      kind: "Range",
      key: btoa("/a/"),
      isRange: true,
      responseKeys: 9,
      responseBytes: 5_000_060,
      address: "fd00::5",
    });
  });

  test.for([
    ['key:"/a/\\033[2J\\377\\"\\303\\274" value_size:7 ', '"/a/\\x1b[2J\\xff\\x22\\xc3\\xbc"'],
    ['success:<request_txn:<success:<request_put:<key:"k" value:"hunter2" > > > >', "k"],
    ['key:"\\000" range_end:"\\000" ', "*"],
    ['value:"key:\\"hunter2\\"" ', undefined],
  ])("of the request %s, only the escaped key is kept", ([content, shown]) => {
    const [entry] = summaryOf(stats({ "request content": content }));
    expect(describeKeys(entry)).toBe(shown);
  });

  test.for(["", "plain text", '{"msg":"request stats"', '{"msg":"request stats"}'])("the line %j is none", (line) => {
    expect(requestIn(line)).toBeUndefined();
  });

  test("a read that is logged twice counts once, and one that is logged without its client still counts", () => {
    const lines = [applied("2026-03-01T09:59:00Z"), applied("2026-03-01T10:00:00.6Z"), stats()];
    expect(summaryOf(...lines)).toMatchObject([
      { address: "10.1.2.3", count: 1 },
      { address: undefined, count: 1, slowestSeconds: expect.closeTo(0.2045, 5) },
    ]);
  });

  test("a large read comes before the small writes that it slows down, which make one entry", () => {
    const put = (key, spent) =>
      stats({
        "response type": "/etcdserverpb.KV/Put",
        "response size": 9,
        "request content": `key:"${key}" `,
        "time spent": spent,
      });
    const entries = summaryOf(put("/b/1", "5s"), put("/b/2", "5s"), put("/c", "300µs"), stats({ "time spent": "1s" }));
    expect(entries.map((entry) => [entry.kind, describeKeys(entry), entry.count])).toEqual([
      ["Range", "/a/*", 1],
      ["Put", "/b/*", 2],
    ]);
  });

  const pod = (name, status = {}, spec = {}) => ({
    metadata: { namespace: "shop", name },
    spec,
    status: { phase: "Running", startTime: "2026-03-01T09:00:00Z", ...status },
  });

  test.for([
    ["the Pod that has the address", [pod("old", { phase: "Succeeded" }), pod("reader")], "shop/reader"],
    ["no Pod that got it afterwards", [pod("new", { startTime: "2026-03-01T10:05:00Z" })], undefined],
    ["no Pod on its node's network", [pod("agent", {}, { hostNetwork: true })], undefined],
  ])("the sender is %s", ([, candidates, sender]) => {
    expect(senderAmong(candidates, Date.parse("2026-03-01T10:00:00Z"))).toBe(sender);
  });
});
