// What a follower reports when its sessions fail. Sessions are mocked, as real ones take minutes to fail like this.
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { maxChainChanges } from "../../src/controllers/backup/continuous/follower.ts";
import { Followers } from "../../src/controllers/backup/continuous/followers.ts";
import { SnapshotNeeded, runSession } from "../../src/controllers/backup/continuous/session.ts";
import { streamNewWindow } from "../../src/controllers/backup/continuous/stream.ts";
import { sleep } from "../../src/runtime/time.ts";

vi.mock("../../src/controllers/backup/continuous/session.ts", () => ({
  runSession: vi.fn(),
  SnapshotNeeded: class extends Error {
    window = "w";
  },
}));
beforeEach(() => void vi.useFakeTimers());

function following(session) {
  vi.mocked(runSession).mockImplementation(session);
  const [followers, ref, lease] = [new Followers(() => {}), { name: "b" }, new AbortController()];
  onTestFinished(() => lease.abort());
  const snapshotTaken = (key, opened?) =>
    followers.ensureRunning(
      ref,
      { identity: "1", context: { config: {} }, lastSnapshot: { key }, lagSeconds: 0, opened },
      lease.signal,
    );
  snapshotTaken("first");
  const after = (time) => vi.advanceTimersByTimeAsync(time).then(() => followers.report(ref, "1"));
  return { after, snapshotTaken, lease, stop: () => followers.stop(ref) };
}
const resumePoint = { window: "w", end: { revision: 5, time: 0 }, snapshotRevision: 5 };

test("a store that hangs from the start is reported as Lagging, and then by its error", async () => {
  const { after } = following(() => sleep(60_000).then(() => Promise.reject(new Error("hung"))));
  expect((await after(45_000)).fault.reason).toBe("Lagging");
  expect((await after(80_000)).fault.message).toBe("hung");
});

test("a write during a restart does not make a quiet backup lag", async () => {
  const { after } = following(async (session, signal) => {
    session.lag.resume(resumePoint.end);
    session.resumed(resumePoint);
    session.following();
    for (await sleep(2000); !signal.aborted; await sleep(1000)) session.lag.observed({ revision: 5, time: Date.now() });
  });
  for (let seconds = 0; seconds < 20; seconds++) expect((await after(1000)).phase).toBe("streaming");
});

test("a backup says that it streams only once its watch has caught up", async () => {
  const { after } = following(async (session, signal) => {
    session.resumed(resumePoint);
    session.stored({ window: "w", revision: 6, time: 0 }, 1);
    await sleep(5000);
    session.following();
    await sleep(Infinity, signal);
  });
  expect((await after(4000)).phase).toBe("starting");
  expect((await after(2000)).phase).toBe("streaming");
});

test("the stream that ran during the first upload is taken over, and stops with the follower", async () => {
  const signals = [];
  const { after, snapshotTaken, lease } = following(async (session, signal) => {
    signals.push(signal);
    if (!session.start) throw new SnapshotNeeded();
    session.resumed(session.start);
    session.following();
    await sleep(Infinity, signal);
  });
  const opened = streamNewWindow({}, resumePoint, new AbortController().signal);
  expect((await after(1000)).fault.reason).toBe("AwaitingSnapshot");

  snapshotTaken("second", opened);
  expect(await after(1000)).toMatchObject({ phase: "streaming", head: { window: "w" } });
  lease.abort();
  await after(10_000);
  expect(signals.map(({ aborted }) => aborted)).toEqual([true, true]);
});

test("a follower that is stopped may store what it holds, but not for ever", async () => {
  let aborted;
  const { after, stop } = following(({ finish }, signal) => {
    aborted = () => [finish.aborted, signal.aborted];
    return sleep(Infinity, signal);
  });
  stop();
  await after(1000);
  expect(aborted()).toEqual([true, false]);
  await after(10_000);
  expect(aborted()).toEqual([true, true]);
});

test("a watch that stays stuck gets more time at each try", async () => {
  const given = [];
  const { after } = following(async ({ watchTimeout, resumed }) => {
    given.push(watchTimeout / 1000);
    resumed(resumePoint);
    await sleep(watchTimeout + 1000);
    throw new Error("stuck");
  });
  await after(220_000);
  expect(given).toEqual([30, 60, 120, 240]);
});

test("a chain that grows too long asks for one snapshot, and streams on", async () => {
  let store;
  const { after, snapshotTaken } = following(({ stored, following }, signal) => {
    following();
    store = (changes) => stored({ window: "w", ...resumePoint.end }, changes);
    return sleep(Infinity, signal);
  });
  store(maxChainChanges - 1);
  expect((await after(1000)).snapshotRequest).toBeUndefined();
  store(1);
  expect(await after(1000)).toMatchObject({ phase: "streaming", snapshotRequest: { after: "first" } });
  snapshotTaken("second");
  store(1);
  expect((await after(1000)).snapshotRequest).toBeUndefined();
});

test("a history that keeps breaking waits ever longer for its snapshots", async () => {
  const { after, snapshotTaken } = following(() => Promise.reject(new SnapshotNeeded()));
  const pauses = [];
  for (let snapshots = 0; snapshots < 12; snapshots++) {
    pauses.push((await after(1000)).snapshotRequest.notBefore - Date.now());
    snapshotTaken(snapshots);
  }
  expect(pauses[0]).toBeLessThanOrEqual(0);
  expect(pauses.at(-1)).toBeGreaterThanOrEqual(899_000);
});
