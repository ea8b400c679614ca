import { expect, test } from "vitest";
import { history } from "./history.ts";

const [count, first] = [Number(process.env.HISTORIES ?? 25), Number(process.env.FIRST ?? 1)];

test(
  "two sites never serve at once and lose no write, whatever else happens",
  { timeout: count * 30_000 },
  async () => {
    const seen = new Set();
    for (let seed = first; seed < first + count; seed++) for (const each of await history(seed)) seen.add(each);

    expect([...seen]).toEqual(
      expect.arrayContaining(["Handover", "Promotion", "Start", "Cancel", "Switchover Cancelled", "Site Replaced"]),
    );
    expect(seen).toContain("Handover with a catch-up");
  },
);
