import { expect, test } from "vitest";
import { inOrder } from "../../src/snapshots/catalog/catalog.ts";
import { conflictingRecord, groupByCluster, ownershipOf } from "../../src/snapshots/catalog/ownership.ts";
import { SitesFolder } from "../../src/snapshots/sites/folder.ts";
import { memoryStore } from "./memory-store.ts";

const ownerAt = (kubernetes, name = "stream") => ({ kubernetes, namespace: "ns", name, cluster: "db" });
const writerAt = (site, more = {}) => ({ owner: ownerAt(site), uid: site, clusterID: site, siblings: [], ...more });

function entry(sequence, writer, more = {}) {
  const record = { lineage: "data", clusterID: writer, backupUID: writer, owner: ownerAt(writer), sequence, ...more };
  return { key: `${writer}-${sequence}`, revision: sequence, time: sequence * 1000, size: 1, modified: 0, record };
}

const [beforeSites, ofParis] = [entry(1, "paris"), entry(2, "paris", { site: "paris", term: 1 })];
const ofLyon = entry(3, "lyon", { site: "lyon", term: 2 });

test("the sites own each other's snapshots, and still do after `site` is dropped", () => {
  const entries = [ofLyon, ofParis, beforeSites];

  expect(conflictingRecord(writerAt("lyon", { sharedLineage: "data" }), entries.slice(1))).toBeUndefined();
  expect(entries.every(ownershipOf(writerAt("lyon"), entries))).toBe(true);
  expect(groupByCluster(entries)).toHaveLength(1);
});

test.for([
  ["a cluster that is no site", writerAt("clone")],
  ["the site of another cluster", writerAt("rome", { sharedLineage: "other" })],
  ["a backup of another name", writerAt("lyon", { sharedLineage: "data", owner: ownerAt("lyon", "nightly") })],
])("%s may not write to the sites' path", ([, writer]) => {
  expect(conflictingRecord(writer, [ofParis, beforeSites])).toBe(ofParis.record);
});

test("a snapshot that a replaced site stores later is not the newest", () => {
  const late = entry(4, "paris", { site: "paris", term: 1 });

  expect(inOrder([ofParis, late, ofLyon])).toEqual([ofLyon, late, ofParis]);
});

const paris = { name: "paris", id: "a" };
const claimBy = (primary) => ({ version: 1, sequence: 1, kind: "Claim", group: "g", term: 1, primary });

test("a record is not replaced, even by a store that ignores the condition", async () => {
  const store = memoryStore();
  const folder = new SitesFolder({ ...store, put: (key, body) => store.put(key, body) }, "base");

  await folder.append(claimBy(paris));
  await folder.append(claimBy({ name: "lyon", id: "b" }));

  expect((await folder.read(paris)).last.primary).toEqual(paris);
});

test.for([
  ["is damaged", "{"],
  ["is of a newer format", JSON.stringify({ ...claimBy(paris), sequence: 2, version: 2 })],
  ["is a copy of another", JSON.stringify(claimBy(paris))],
])("no site goes by an earlier record if the last one %s", async ([, text]) => {
  const store = memoryStore();
  const folder = new SitesFolder(store, "base");
  await folder.append(claimBy(paris));
  await store.put("base_sites/record_0000000002", Buffer.from(text));

  await expect(folder.read(paris)).rejects.toThrow("record_0000000002");
});

test("silence is measured by the store's clock", async () => {
  let now = 0;
  const folder = new SitesFolder(memoryStore({ now: () => now }), "base");
  await folder.report({ version: 1, name: "lyon", id: "b" });
  now = 50_000;
  await folder.report({ version: 1, ...paris });

  expect((await folder.read(paris)).others).toMatchObject([{ name: "lyon", silence: 50_000 }]);
});
