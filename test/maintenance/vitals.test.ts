import { once } from "node:events";
import http from "node:http";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { vitalsWatch } from "../../src/controllers/cluster/vitals/watch.ts";
import { answersHttp } from "../../src/etcd/metrics.ts";
import { probe, vitalsIn } from "../../src/etcd/vitals.ts";
import { observation } from "./given.ts";

const metricsWith = ({ syncs = 0, syncTime = 0, trips = {} }) =>
  [
    `etcd_disk_wal_fsync_duration_seconds_sum ${syncs * syncTime}`,
    `etcd_disk_wal_fsync_duration_seconds_count ${syncs}`,
    ...Object.entries<number[]>(trips).flatMap(([id, times]) => [
      `etcd_network_peer_round_trip_time_seconds_sum{To="${id}"} ${times.reduce((sum, time) => sum + time / 1000, 0)}`,
      `etcd_network_peer_round_trip_time_seconds_count{To="${id}"} ${times.length}`,
    ]),
  ].join("\n");

/** `answer` gets the member's ID and how often it has been asked. */
function watching(answer) {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const state = observation({ all: { probe: { httpGet: { port: 2379 } } } });
  for (const { id, pod } of state.members) pod.object.status.podIP = id;
  const [asked, wake, term] = [[], vi.fn(), new AbortController()];
  const watch = vitalsWatch(wake, async (address, withMetrics) => {
    const [id] = address.split(":");
    const {
      stall = 0,
      read = 1,
      sendsMetrics = true,
      takes = 0,
      ...figures
    } = answer(id, asked.push({ id, withMetrics }));
    if (takes) await new Promise((resolve) => setTimeout(resolve, takes));
    return { stall, read, metrics: withMetrics && sendsMetrics ? vitalsIn(metricsWith(figures)) : undefined };
  });
  watch.update(state, term.signal);
  return { asked, wake, term, delaysOf: (id) => watch.of(state)?.members.get(`db-${id}`).delays };
}

test("an idle cluster's metrics are soon left alone, and nothing is asked after the Lease is lost", async () => {
  const { asked, wake, term } = watching(() => ({}));
  await vi.advanceTimersByTimeAsync(600_000);
  term.abort();
  const { length } = asked;
  await vi.advanceTimersByTimeAsync(600_000);

  expect(asked.filter(({ withMetrics }) => withMetrics)).toHaveLength(6);
  expect([asked.length, wake.mock.calls.length]).toEqual([length, 0]);
  expect(length).toBeLessThanOrEqual(3 * 80);
});

test.each([
  ["SlowCPU", (id) => ({ stall: id === "a" ? 200 : 0 })],
  ["SlowDisk", (id, count) => ({ syncs: count, syncTime: id === "a" ? 0.2 : 0.002 })],
])("%s is pinned on one member within a minute", async (cause, answer) => {
  const { wake, delaysOf } = watching(answer);
  await vi.advanceTimersByTimeAsync(60_000);

  expect(wake).toHaveBeenCalledTimes(1);
  expect(["a", "b", "c"].map((id) => delaysOf(id)[cause] > 100)).toEqual([true, false, false]);
});

describe("in an idle cluster that `a` leads", () => {
  const ids = ["a", "b", "c"];
  const onset = 200;

  /**
   * From `onset`, the links of the `slow` members take 200 ms and reads wait for `backlog`. As in etcd, each member
   * pings its peers every 4 s, smooths the results, and reports them every 30 s at a moment of its own. A single slow member
   * no longer gets its metrics through.
   */
  async function history({ slow = [], backlog = 0, phase = 0 }) {
    let began = Infinity;
    const link = (from, to, second) => (second >= onset && (slow.includes(from) || slow.includes(to)) ? 200 : 1);
    const smoothed = (from, to, second) =>
      1 + (link(from, to, second) - 1) * (1 - 0.875 ** Math.floor((second - onset) / 4));
    const { delaysOf, wake, asked } = watching((id) => {
      const now = (Date.now() - began) / 1000;
      const offset = (phase + 10 * ids.indexOf(id)) % 30;
      const reports = Array.from({ length: Math.floor((now - offset) / 30) }, (_, index) => 30 * (index + 1) + offset);
      const trips = Object.fromEntries(ids.map((to) => [to, reports.map((second) => smoothed(id, to, second))]));
      const toMajority = Math.min(link("a", "b", now), link("a", "c", now));
      const sendsMetrics = now < onset || slow.join() !== id;
      return {
        trips,
        sendsMetrics,
        read: toMajority + (id === "a" ? 0 : link(id, "a", now)) + (now >= onset ? backlog : 0),
      };
    });
    began = Date.now();
    await vi.advanceTimersByTimeAsync(onset * 1000);
    const seconds = [];
    while (seconds.length < 180) {
      await vi.advanceTimersByTimeAsync(1000);
      const delays = ids.map((id) => delaysOf(id).SlowNetwork);
      const isOutlier = (own) => own > 100 && delays.filter((other) => other * 4 <= own).length === 2;
      const named = ids.filter((_, index) => delays[index] > 100).join();
      seconds.push({ named, outlier: ids[delays.findIndex(isOutlier)], asked: asked.length });
    }
    return { seconds, wake };
  }
  const phases = [0, 5, 10, 15, 20, 25];

  test.each(phases.flatMap((phase) => ["a", "b"].map((id) => [id, phase])))(
    "a slow network is pinned on %s within a minute, at phase %i of etcd's timings",
    async (id, phase) => {
      const { seconds, wake } = await history({ slow: [id], phase });
      expect(new Set(seconds.map(({ named }) => named))).toEqual(new Set(["", id]));
      expect(new Set(seconds.slice(59).map(({ named }) => named))).toEqual(new Set([id]));
      expect(seconds[75].outlier).toBe(id);
      expect(wake).toHaveBeenCalled();
    },
  );

  test.each(Array.from({ length: 30 }, (_, phase) => phase))(
    "no member is ever an outlier if all are slow, at phase %i",
    async (phase) => {
      const { seconds } = await history({ slow: ids, phase });
      expect(seconds.filter(({ outlier }) => outlier)).toEqual([]);
      expect(seconds.at(-1).named).toBe("a,b,c");
    },
  );

  test("reads that wait for a backlog are not blamed on the network, and are soon probed at the usual pace", async () => {
    const { seconds } = await history({ backlog: 300 });
    expect(seconds.filter(({ named }) => named)).toEqual([]);
    expect(seconds[179].asked - seconds[119].asked).toBeLessThanOrEqual(3 * 9);
  });
});

test("the time that a slow member takes to answer does not add to the pause between probes", async () => {
  const { asked } = watching(() => ({ read: 300, takes: 3000 }));
  await vi.advanceTimersByTimeAsync(20_000);
  const { length } = asked;
  await vi.advanceTimersByTimeAsync(80_000);
  expect((asked.length - length) / 3).toBeGreaterThan(20);
});

test("one long pause makes no member slow", async () => {
  const { wake } = watching((_, count) => ({ stall: count === 10 ? 2500 : 0 }));
  await vi.advanceTimersByTimeAsync(120_000);
  expect(wake).not.toHaveBeenCalled();
});

async function serving(handle) {
  const server = http.createServer(handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

test("a member is not blamed for the time in which the operator itself is stalled", async () => {
  const block = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500);
  const address = await serving((_, response) => (response.end(), response.socket?.uncork(), block()));

  expect((await probe(address, false)).stall).toBeLessThan(1500);
});

test("a member of etcd 3.6 whose database is locked is still there, and does not wait for CPU", async () => {
  const address = await serving(
    ({ url }, response) => /^\/(version|health)/.test(url) || response.writeHead(404).end(),
  );

  const [isThere, { stall, read }] = await Promise.all([answersHttp({ address }), probe(address, true)]);

  expect([isThere, stall < 1500, read]).toEqual([true, true, undefined]);
});

test("a read that fails has no time, and a member that is gone has no answer", async () => {
  const address = await serving((_, response) => response.writeHead(503).end());
  expect((await probe(address, false)).read).toBeUndefined();
  await expect(probe(await serving(({ socket }) => socket.end()), false)).rejects.toThrow("does not answer");
});
