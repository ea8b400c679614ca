import { afterEach, expect, test, vi } from "vitest";

vi.mock("../../src/controllers/backup/access/etcd-members.ts");
vi.mock("../../src/resources/storage/access.ts");
vi.mock("../../src/snapshots/transfer/save-snapshot.ts");

const ownership = "../../src/snapshots/catalog/ownership.ts";

async function play(count) {
  const { backupHistory } = await import("./backups.ts");
  let restores = 0;
  for (let seed = 1; seed <= count; seed++) {
    restores += await backupHistory(seed).catch((error) =>
      Promise.reject(Object.assign(error, { message: `seed ${seed}: ${error.message}` })),
    );
  }
  return restores;
}

afterEach(() => {
  vi.useRealTimers();
  vi.doUnmock(ownership);
  vi.resetModules();
});

test("backups that share a path delete and restore only their own snapshots, whatever the clock says", async () => {
  expect(await play(300)).toBeGreaterThan(600);
});

test("the simulation notices when safety rule 13 is broken on purpose", async () => {
  vi.doMock(ownership, async (load) => ({ ...(await load()), ownershipOf: () => () => true }));

  await expect(play(300)).rejects.toThrow(/^seed \d+: deletes only its own:/);
});
