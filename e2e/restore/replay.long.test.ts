// @module-tag long
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { contentsAt } from "../../src/etcd/restored-contents.ts";
import { applySegments } from "../../src/snapshots/replay/replay.ts";
import { installedEtcdVersions } from "../lab/etcd-releases.ts";
import { eventually } from "../lab/eventually.ts";

import { record, replayMatchesEtcd } from "./histories.ts";
import { everyKey, scratch, startEtcd } from "./loopback.ts";

const versions = installedEtcdVersions();
const newest = versions.at(-1);

/** Takes a snapshot now. `restoreAt` then replays what has been written since, and starts etcd on it. */
async function follow(source, version = newest) {
  const folder = scratch();
  const [base, snapshot] = [`${folder.path}/base`, `${folder.path}/replayed`];
  await source.save(base);
  const saved = await source.revision();
  let segments;
  async function restoreAt(revision, more = {}) {
    segments ??= await record(source, saved);
    await applySegments(base, segments(), revision, snapshot);
    return startEtcd(version, { snapshot, more });
  }
  return { restoreAt, size: () => fs.statSync(snapshot).size, [Symbol.dispose]: () => folder.remove() };
}

describe("replay", { tags: ["lab"] }, () => {
  test.for(versions)("to a random revision holds what etcd %s held then", (version) => replayMatchesEtcd(version, 15));

  test("carries transactions past etcd's default limits, and a range delete of 100,000 keys", async () => {
    await using source = await startEtcd(newest, { more: { "max-txn-ops": 20_000, "max-request-bytes": 8_000_000 } });
    const fill = (batch) => {
      const puts = Array.from({ length: 10_000 }, (_, index) => ({
        request_put: { key: Buffer.from(`bulk/${batch}/${index}`), value: Buffer.from(String(index)) },
      }));
      return source.client.kv.txn({ success: puts });
    };
    await source.client.put("kept").value("yes");
    for (let batch = 0; batch < 5; batch++) await fill(batch);
    using backup = await follow(source);
    await source.client.put("large").value(Buffer.alloc(3_000_000, 1));
    for (let batch = 5; batch < 10; batch++) await fill(batch);
    const full = await source.revision();
    expect((await source.client.delete().prefix("bulk/")).deleted).toBe("100000");

    for (const [revision, count] of [
      [full, 100_002],
      [full + 1, 2],
    ]) {
      await using restored = await backup.restoreAt(revision);
      const [contents, wanted] = [await restored.contents(), await source.contents(revision)];
      expect(contents).toHaveLength(count);
      const text = ({ key, value, ...rest }) =>
        [key.toString("hex"), value.toString("hex"), ...Object.values(rest)].join();
      expect(contents.map(text).join("\n") === wanted.map(text).join("\n")).toBe(true);
      expect(await restored.revision()).toBe(revision);

      // bbolt must be able to go on working with the tree, down to merging all of its pages.
      const { header } = await restored.client.kv.deleteRange(everyKey);
      await restored.client.kv.compact({ revision: header.revision, physical: true });
      await restored.client.put("after").value("all");
      expect(await restored.contents()).toHaveLength(1);
    }
  });

  test("of a history larger than the quota gives a database within it", async () => {
    await using source = await startEtcd(newest);
    using backup = await follow(source);
    for (let round = 0; round < 100; round++) await source.client.put("churn").value(Buffer.alloc(200_000, round));
    await using restored = await backup.restoreAt(await source.revision(), { "quota-backend-bytes": 2_000_000 });
    expect(backup.size()).toBeLessThan(500_000);
    await restored.client.put("room").value("left");
    expect(await restored.client.get("churn").buffer()).toEqual(Buffer.alloc(200_000, 99));
  });

  test.for(versions)("on etcd %s keeps authentication on, and a rehearsal can still check it", async (version) => {
    await using source = await startEtcd(version);
    await source.client.put("before").value("snapshot");
    await source.client.role("root").create();
    await (await source.client.user("root").create("secret")).addRole("root");
    await source.client.auth.authEnable({});
    using folder = scratch();
    await source.etcdctl("--user=root:secret", "snapshot", "save", `${folder.path}/base`);
    await source.etcdctl("--user=root:secret", "put", "after", "snapshot");
    await source.etcdctl("--user=root:secret", "auth", "disable");
    await applySegments(`${folder.path}/base`, (await record(source, 2))(), 3, `${folder.path}/replayed`);

    await using restored = await startEtcd(version, { snapshot: `${folder.path}/replayed` });
    await expect(restored.contents()).rejects.toThrow(/user name/);
    expect(await restored.etcdctl("--user=root:secret", "get", "after")).toBe("after\nsnapshot\n");
    const check = (revision) => contentsAt(restored.address, revision, AbortSignal.timeout(60_000));
    expect(await eventually(async () => (await check(3)) ?? false)).toEqual({ revision: 3, keys: 2 });
    await expect(check(4)).rejects.toThrow("is at revision 3, not at 4");
  });
});
