import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { undoneFixes } from "./undone-fixes.ts";

const program = `${import.meta.dirname}/first-failure.ts`;

// A change to the model or the operator changes what each seed does. The search then takes longer, but still ends.
test.for(Object.entries(undoneFixes))("the simulation notices if %s", { timeout: 900_000 }, async ([name, fault]) => {
  const { stdout } = await promisify(execFile)(process.execPath, [program, name, String(fault.seed), "3000"]);
  expect(stdout).toMatch(new RegExp(`^seed \\d+: ${fault.check}`));
});
