import { describe, expect, test } from "vitest";
import { chooseEntries } from "../../src/resources/storage/choose-cluster.ts";

const entry = (key, record?) => ({
  key,
  record: record && { lineage: "a", clusterID: key, backupUID: key, revision: 3, ...record },
});
const chosen = (entries, wanted = {}) =>
  chooseEntries(entries, { subject: "it", asked: {}, target: {}, ...wanted }).map(({ key }) => key);
const backup = { kubernetes: "home", namespace: "shop", name: "nightly", uid: "production" };

describe("among several lineages", () => {
  const entries = [entry("b", { lineage: "b" }), entry("a", {}), entry("old")];

  test("one is asked for", () => {
    expect(() => chosen(entries, { backup })).toThrow(/2 clusters: b \(.*; a \(.*Set etcdBackup.lineage/);
  });

  test("objects with no record go with a single lineage, or with a cluster's own", () => {
    expect(chosen(entries.slice(1))).toEqual(["a", "old"]);
    expect(chosen(entries, { target: { lineage: "a" } })).toEqual(["a", "old"]);
  });

  test("one that a person names must be recorded", () => {
    expect(chosen(entries, { asked: { lineage: "a" } })).toEqual(["a"]);
    expect(() => chosen(entries, { asked: { lineage: "typo" } })).toThrow(
      "has no snapshot of lineage typo; it holds b",
    );
  });
});

describe("where release 1.0 let staging write to production's path", () => {
  const entries = [entry("staging", {}), entry("restored", { backupUID: "production" }), entry("production", {})];

  test("production's EtcdBackup gives production's data, from before and after a restore", () => {
    expect(chosen(entries, { backup })).toEqual(["restored", "production"]);
  });

  test("the path alone is refused, and a cluster ID settles it", () => {
    expect(() => chosen(entries)).toThrow(expect.objectContaining({ reason: "SeveralClusters" }));
    expect(chosen(entries, { asked: { clusterID: "staging" } })).toEqual(["staging"]);
  });
});

test.each([{ namespace: "other" }, { kubernetes: "away" }])(
  "a backup that was refused its path does not take the data of an owner in %j for its own",
  (place) => {
    const entries = [entry("theirs", { owner: { ...backup, cluster: "db", ...place } })];

    expect(chosen(entries, { backup })).toEqual(["theirs"]);
    expect(() => chosen(entries, { backup, ownOnly: true })).toThrow("another cluster: EtcdCluster");
  },
);
