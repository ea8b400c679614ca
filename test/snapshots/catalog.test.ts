import { expect, test } from "vitest";
import { timestamp } from "../../src/api/kind.ts";
import { atPath } from "../../src/resources/storage/locate.ts";
import { inOrder, listPeriodic, oneShotAt } from "../../src/snapshots/catalog/catalog.ts";
import { periodicName } from "../../src/snapshots/formats/names.ts";
import { toMetadata } from "../../src/snapshots/formats/record.ts";
import { StorageError } from "../../src/stores/error.ts";

const recordOf = (revision, time) => toMetadata({ lineage: "a", revision, startDate: timestamp(time) });

test.each([
  ["stored earlier in the same second", recordOf(4, 60_100), 60_200, "periodic"],
  ["started earlier, and stored or copied later", recordOf(4, 10_000), 900_000, "periodic"],
  ["stored in the same second, with no record", {}, 60_200, "periodic"],
  ["started later in the same second", recordOf(6, 60_900), 60_950, "one-shot"],
  ["started later, in a store whose clock is behind", recordOf(6, 70_000), 10_000, "one-shot"],
  ["stored later, with no record", {}, 61_000, "one-shot"],
])("a one-shot object takes its place beside a periodic one when it was %s", async (_, metadata, modified, newest) => {
  const periodic = periodicName("db", { revision: 5, time: 60_500 });
  const store = {
    async *list(prefix) {
      yield* ["db", periodic].filter((key) => key.startsWith(prefix)).map((key) => ({ key, size: 1, modified }));
    },
    stat: async (key) => ({ modified, metadata: key === "db" ? metadata : recordOf(5, 60_500) }),
  };
  const keys = inOrder([await oneShotAt(store, "db"), ...(await listPeriodic(store, "db"))]).map(({ key }) => key);
  expect(keys).toEqual(newest === "periodic" ? [periodic, "db"] : ["db", periodic]);
});

test("a path falls back to its one object where listing is denied, and not where a listed one cannot be read", async () => {
  const denied = () => Promise.reject(new StorageError("AccessDenied", "denied"));
  const stat = async (key) => (key === "db" ? { metadata: {} } : denied());
  const entriesBy = (list) => atPath({ list, stat }, { bucket: "b", key: "db" }, {});
  const unlisted = entriesBy(async function* () {
    yield await denied();
  });
  expect(await unlisted).toMatchObject([{ key: "db" }]);
  const unread = entriesBy(async function* () {
    yield { key: periodicName("db", { revision: 5, time: 0 }) };
  });
  await expect(unread).rejects.toMatchObject({ reason: "AccessDenied" });
});
