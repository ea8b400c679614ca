import { afterEach, expect, test, vi } from "vitest";
import { alarmWatch } from "../../src/controllers/cluster/alarm-watch.ts";
import { given } from "./given.ts";

afterEach(() => vi.useRealTimers());

function clusterWithQuota(mebibytes: number) {
  const state = given({
    members: { a: { env: [{ name: "ETCD_QUOTA_BACKEND_BYTES", value: String(mebibytes * 2 ** 20) }] } },
  });
  const { spec, status } = state.voters[0].pod.object;
  spec.containers[0].readinessProbe = { httpGet: { port: 2381 } };
  status.podIP = `10.0.0.${mebibytes}`;
  return { ...state, name: `db-${mebibytes}` };
}

async function watch(quotas: number[], term = new AbortController().signal) {
  vi.useFakeTimers();
  const [asked, woken] = [[], []];
  const alarms = alarmWatch(
    ({ name }) => woken.push(name),
    async (address) => (asked.push(address), address === "10.0.0.2:2381"),
  );
  for (const quota of quotas) alarms.update(clusterWithQuota(quota), term);
  await vi.advanceTimersByTimeAsync(8000);
  return { asked, woken, timers: vi.getTimerCount() };
}

test("a large fleet costs one request a second, which goes to the fullest clusters", async () => {
  const { asked, woken } = await watch(Array.from({ length: 100 }, (_, index) => 100 - index));
  expect([asked.length, new Set(asked).size, woken]).toEqual([8, 4, ["db-2", "db-2"]]);
});

test("clusters with room cost nothing, and neither does a lost Lease", async () => {
  expect(await watch([2048, 8192])).toEqual({ asked: [], woken: [], timers: 0 });
  expect(await watch([1], AbortSignal.abort())).toEqual({ asked: [], woken: [], timers: 0 });
});
