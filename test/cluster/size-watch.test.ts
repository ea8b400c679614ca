import { afterEach, expect, test, vi } from "vitest";
import { sizeWatch } from "../../src/controllers/cluster/size-watch.ts";
import { compacting, MiB, observation } from "../maintenance/given.ts";

afterEach(() => vi.useRealTimers());

/** Each cluster uses 10 MiB. `answer` gets its place in `quotas`, which are in MiB. */
async function watch(quotas: number[], { answer = () => ({}), lost = [], env = compacting, seconds = 8 } = {}) {
  vi.useFakeTimers();
  const [asked, woken] = [[], []];
  const sizes = sizeWatch(
    ({ name }) => woken.push(name),
    async ({ address }) => (asked.push(Number(address)), { dbSizeInUse: 10 * MiB, ...answer(Number(address)) }),
  );
  for (const [index, quota] of quotas.entries()) {
    const state = observation({ all: { env: { ...env, ETCD_QUOTA_BACKEND_BYTES: String(quota * MiB) } } });
    state.voters[0].answer.endpoint = { address: String(index) };
    sizes.update(
      { ...state, name: `db-${index}` },
      lost.includes(index) ? AbortSignal.abort() : new AbortController().signal,
    );
  }
  await vi.advanceTimersByTimeAsync(seconds * 1000);
  return { asked, woken, timers: vi.getTimerCount() };
}

test("a large fleet costs one request a second, and the fullest cluster is asked most often", async () => {
  const answer = (index) => ({ alarms: index === 99 ? [{ type: "Nospace" }] : [] });
  const { asked, woken } = await watch([...Array(99).fill(1000), 16], { answer, seconds: 200 });

  expect([asked.length, new Set(asked).size]).toEqual([200, 100]);
  expect(new Set(woken)).toEqual(new Set(["db-99"]));
  expect(woken.length).toBeGreaterThan(20);
});

test("a burst of writes causes a pass, if the operator could do anything about it", async () => {
  const answer = (index) => ({ dbSizeInUse: (index === 0 ? 40 : 12) * MiB });
  expect((await watch([213, 213], { answer, seconds: 5 })).woken).toEqual(["db-0"]);
  expect(await watch([213], { answer, seconds: 5, env: {} })).toMatchObject({ asked: [0], woken: [] });
});

test("clusters with room cost nothing, and neither does a lost Lease", async () => {
  expect(await watch([2048, 8192])).toEqual({ asked: [], woken: [], timers: 0 });
  expect(await watch([1], { lost: [0] })).toEqual({ asked: [], woken: [], timers: 0 });
});

test("a replica that loses one cluster goes on watching the others", async () => {
  expect(new Set((await watch([16, 16], { lost: [0] })).asked)).toEqual(new Set([1]));
});
