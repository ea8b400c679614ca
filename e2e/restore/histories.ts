// Random histories, written to a real etcd and recorded as a continuous backup records them.
import * as fc from "fast-check";
import { expect } from "vitest";
import { hexID } from "../../src/etcd/connection.ts";
import { listLeases } from "../../src/etcd/leases.ts";
import { supports } from "../../src/etcd/versions.ts";
import { watchChanges } from "../../src/etcd/watch.ts";
import { decodeSegment } from "../../src/snapshots/formats/segment.ts";
import { encodeSegment } from "../../test/snapshots/encode-segment.ts";
import { appendChanges } from "../../src/snapshots/replay/append.ts";
import { applySegments } from "../../src/snapshots/replay/replay.ts";
import { scratch, startEtcd } from "./loopback.ts";

const bytes = (options) => fc.uint8Array(options).map((array) => Buffer.from(array));

// There are few enough keys that they get overwritten. They include non-text bytes, and some are longer than a page.
const key = fc
  .oneof(
    { weight: 9, arbitrary: fc.array(fc.constantFrom(0, 0x61, 0x80, 0xff), { minLength: 1, maxLength: 3 }) },
    { weight: 1, arbitrary: fc.constantFrom(200, 5000).map((length) => Array(length).fill(0xc3)) },
  )
  .map((array) => Buffer.from(array));
const value = fc.oneof(
  bytes({ maxLength: 40 }),
  fc.integer({ min: 0, max: 20_000 }).map((length) => Buffer.alloc(length, length)),
);

/** Each has a TTL of its own, and none is short enough to end by itself. */
const ttls = { "1": 1000, "7587848875439163905": 2000, "9223372036854775806": 3000 };
const lease = fc.constantFrom(...Object.keys(ttls));

const put = fc.record({ key, value, lease: fc.oneof(fc.constant("0"), lease) });
const deletion = fc.record({ key, range_end: key }, { requiredKeys: ["key"] });
const request = fc.oneof(fc.record({ request_put: put }), fc.record({ request_delete_range: deletion }));
const step = fc.oneof(
  { weight: 8, arbitrary: fc.record({ put }) },
  { weight: 2, arbitrary: fc.record({ deletion }) },
  { weight: 4, arbitrary: fc.record({ transaction: fc.array(request, { minLength: 2, maxLength: 6 }) }) },
  { weight: 1, arbitrary: fc.record({ revoke: lease }) },
);

async function take({ kv, leaseClient }, { put, deletion, transaction, revoke }) {
  if (put) await kv.put(put);
  if (deletion) await kv.deleteRange(deletion);
  if (transaction) await kv.txn({ success: transaction }).catch((error) => expect(error.message).toMatch(/duplicate/));
  if (revoke) {
    await leaseClient.leaseRevoke({ ID: revoke });
    await leaseClient.leaseGrant({ ID: revoke, TTL: ttls[revoke] });
  }
}

/** Everything after revision `after`, through the operator's own watch, in segments that overlap by one revision. */
export async function record(etcd, after, revisionsEach = 7) {
  const [endpoint, { cluster_id, revision }] = [{ address: etcd.address }, await etcd.status()];
  const revisions = [];
  const watch = { endpoint, clusterID: hexID(cluster_id), after };
  for await (const { revisions: committed } of watchChanges(
    { ...watch, largestMessage: 2 ** 28 },
    AbortSignal.timeout(180_000),
  )) {
    for (const { revision, changes } of committed) {
      if (revisions.at(-1)?.revision !== revision) revisions.push({ revision, changes: [], time: Date.now() });
      for (const change of changes) revisions.at(-1).changes.push(change);
    }
    if (committed.at(-1)?.revision >= Number(revision) && !committed.at(-1).open) break;
  }
  const leases = new Map();
  for (const { lease } of revisions.flatMap(({ changes }) => changes)) {
    if (!lease || leases.has(lease)) continue;
    leases.set(lease, Number((await etcd.client.leaseClient.leaseTimeToLive({ ID: String(lease) })).grantedTTL));
  }
  return async function* () {
    for (let at = 0; at < revisions.length; at += revisionsEach) {
      const run = revisions.slice(Math.max(0, at - 1), at + revisionsEach);
      yield decodeSegment(encodeSegment({ window: "window", revisions: run, leases }), "segment");
    }
  };
}

async function checkRestored(source, restored, revision, bump) {
  const contents = await restored.contents();
  expect(contents).toEqual(await source.contents(revision));
  expect(await restored.revision()).toBe(revision + bump);
  await expect(restored.contents(revision - 1)).rejects.toThrow(/compacted/);
  // Revoking is what expiry does, so this shows that each key is tied to its lease.
  for (const ID of new Set(contents.map((kv) => kv.lease).filter((id) => id !== "0"))) {
    expect(Number((await restored.client.leaseClient.leaseTimeToLive({ ID })).grantedTTL)).toBe(ttls[ID]);
    await restored.client.leaseClient.leaseRevoke({ ID });
  }
  expect(await restored.contents()).toEqual(contents.filter((kv) => kv.lease === "0"));
}

/**
 * Checks that replaying a random history gives what etcd held at a random revision. That revision may be older than the
 * snapshot, as happens when a snapshot includes writes later than the revision in its name.
 */
export function replayMatchesEtcd(version, numRuns) {
  const steps = fc.array(step, { minLength: 5, maxLength: 60, size: "max" });
  const targets = fc.array(
    fc.nat().map((number) => number % 1000),
    { minLength: 2, maxLength: 2 },
  );
  const property = fc.asyncProperty(steps, steps, targets, async (before, after, targets) => {
    using folder = scratch();
    await using source = await startEtcd(version);
    for (const [ID, TTL] of Object.entries(ttls)) await source.client.leaseClient.leaseGrant({ ID, TTL });
    await source.client.put("first").value("");
    for (const step of before) await take(source.client, step);
    await source.save(`${folder.path}/snapshot`);
    const saved = await source.revision();
    await source.client.put("first").value("again");
    for (const step of after) await take(source.client, step);
    const [segments, last] = [await record(source, 1), await source.revision()];

    for (const [index, permille] of targets.entries()) {
      const earliest = index === 0 ? saved : 2;
      const revision = earliest + Math.round(((last - earliest) * permille) / 999);
      const snapshot = `${folder.path}/replayed`;
      await applySegments(`${folder.path}/snapshot`, segments(), revision, snapshot);
      const bump = index === 0 && supports(version, "bumpRevision") ? 1000 : 0;
      await using restored = await startEtcd(version, { snapshot, bump });
      await checkRestored(source, restored, revision, bump);
    }
  });
  return fc.assert(property, { numRuns, endOnFailure: true });
}

/** Checks that a restored member which has caught up has etcd's whole history and its leases, and takes more writes. */
export function catchUpMatchesEtcd(version, numRuns) {
  const steps = fc.array(step, { maxLength: 150, size: "max" });
  const property = fc.asyncProperty(steps, steps, async (before, after) => {
    using folder = scratch();
    await using source = await startEtcd(version);
    const { leaseClient } = source.client;
    for (const [ID, TTL] of Object.entries({ ...ttls, 5: 500 })) await leaseClient.leaseGrant({ ID, TTL });
    for (const step of before) await take(source.client, step);
    await source.save(`${folder.path}/snapshot`);
    await source.client.put("later").value("");
    for (const step of after) await take(source.client, step);
    await Promise.all([leaseClient.leaseRevoke({ ID: "5" }), leaseClient.leaseGrant({ ID: "6", TTL: 600 })]);
    const [segments, until] = [await record(source, 1), await source.revision()];
    const leases = await listLeases(source.client, 10, 5000);

    const catchUp = (database) => appendChanges(database, { segments: segments(), until }, leases);
    const edit = (database) => catchUp(database).then(() => catchUp(database));
    await using restored = await startEtcd(version, { snapshot: `${folder.path}/snapshot`, edit });

    expect(await restored.revision()).toBe(until);
    for (let revision = until; revision > 1; revision -= 7)
      expect(await restored.contents(revision)).toEqual(await source.contents(revision));
    expect(await listLeases(restored.client, 10, 5000)).toEqual(leases);
    expect([leases.get(5n), leases.get(6n)]).toEqual([undefined, 600]);
    for (const { client } of [source, restored])
      for (const step of [...after, { revoke: "1" }]) await take(client, step);
    expect(await restored.contents()).toEqual(await source.contents());
  });
  return fc.assert(property, { numRuns, endOnFailure: true });
}
