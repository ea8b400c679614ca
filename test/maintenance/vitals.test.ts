import { once } from "node:events";
import http from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { Series } from "../../src/controllers/cluster/vitals/series.ts";
import { vitalsWatch } from "../../src/controllers/cluster/vitals/watch.ts";
import { probe, vitalsIn } from "../../src/etcd/vitals.ts";
import { observation } from "./given.ts";

const metricsWith = ({ syncs = 0, syncTime = 0, trips = 0, tripTime = {} }) =>
  [
    `etcd_disk_wal_fsync_duration_seconds_sum ${syncs * syncTime}`,
    `etcd_disk_wal_fsync_duration_seconds_count ${syncs}`,
    ...Object.entries<number>(tripTime).flatMap(([id, seconds]) => [
      `etcd_network_peer_round_trip_time_seconds_sum{To="${id}"} ${trips * seconds}`,
      `etcd_network_peer_round_trip_time_seconds_count{To="${id}"} ${trips}`,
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
    const { stall = 0, ...figures } = answer(id, asked.push({ id, withMetrics }));
    return { connect: 0, stall, metrics: withMetrics ? vitalsIn(metricsWith(figures)) : undefined };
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
  [
    "SlowNetwork",
    (id, trips) => ({
      trips,
      syncs: trips,
      tripTime: id === "a" ? { b: 0.2, c: 0.2 } : { a: 0.2, b: 0.001, c: 0.001 },
    }),
  ],
])("%s is pinned on one member within a minute", async (cause, answer) => {
  const { wake, delaysOf } = watching(answer);
  await vi.advanceTimersByTimeAsync(60_000);

  expect(wake).toHaveBeenCalledTimes(1);
  expect(["a", "b", "c"].map((id) => delaysOf(id)[cause] > 100)).toEqual([true, false, false]);
});

test("a slow network is found although etcd times each peer only every 30 s, and not at the same moment", () => {
  const series = new Series();
  for (let second = 0; second < 150; second += 2) {
    const tripsTo = (id, offset) => metricsWith({ trips: Math.floor((second + offset) / 30), tripTime: { [id]: 0.2 } });
    const metrics = vitalsIn(`${tripsTo("b", 0)}\n${tripsTo("c", 15)}`);
    series.add({ connect: 200, stall: 0, metrics }, ["b", "c"], second * 1000);
  }
  expect(series.vitals.delays.SlowNetwork).toBeCloseTo(200);
});

test("one long pause makes no member slow", async () => {
  const { wake } = watching((_, count) => ({ stall: count === 10 ? 2500 : 0 }));
  await vi.advanceTimersByTimeAsync(120_000);
  expect(wake).not.toHaveBeenCalled();
});

test("a member is not blamed for the time in which the operator itself is stalled", async () => {
  const block = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1500);
  const server = http.createServer((_, response) => (response.end(), response.socket?.uncork(), block()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());

  expect((await probe(`127.0.0.1:${server.address().port}`, false)).stall).toBeLessThan(1500);
});
