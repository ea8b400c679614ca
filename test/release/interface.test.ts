import fs from "node:fs";
import { expect, test } from "vitest";
import { currentInterface } from "./interface.ts";

const linesOf = (file) =>
  fs
    .readFileSync(new URL(file, import.meta.url), "utf8")
    .trim()
    .split("\n");

test("no released field, command, flag, chart value, metric or export has gone", async () => {
  const current = new Set(await currentInterface());
  const released = linesOf("interface.txt");

  expect(released.length).toBeGreaterThan(500);
  expect(released.filter((line) => !current.has(line))).toEqual([]);
});

test("no released annotation, label, condition or reason has been renamed", () => {
  const files = fs.globSync(`${import.meta.dirname}/../../src/{api,resources,controllers,stores,cli}/**/*.ts`);
  const source = files.map((file) => fs.readFileSync(file, "utf8")).join("\n");
  const appears = (line) => {
    const [, kind, name] = /^(\w+) (.*)$/.exec(line);
    return kind === "key" ? source.includes(`qualified("${name}")`) : new RegExp(`"${name}"|\\b${name}:`).test(source);
  };

  expect(linesOf("names.txt").filter((line) => !appears(line))).toEqual([]);
});
