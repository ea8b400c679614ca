import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parsePoint, parseRevisions } from "../../src/cli/backup-reader/points.ts";
import { formatted } from "../../src/cli/backup-reader/print-keys.ts";

const found = (key: Buffer | string, value: Buffer | string) => ({
  kind: "key" as const,
  key: Buffer.from(key).toString("base64"),
  value: Buffer.from(value).toString("base64"),
  createRevision: 2,
  modRevision: 3,
  version: 2,
});

test.for([
  ["4711", { revision: 4711 }],
  ["2h", { time: 10_000_000 - 7_200_000 }],
  ["2026-03-01 15:30:00+01:00", { time: Date.parse("2026-03-01T14:30:00Z") }],
  ["now", {}],
] as const)("%s is a point in time", ([text, point]) => expect(parsePoint(text, 10_000_000)).toEqual(point));

test.for(["2026-03-01T14:30:00", "0", "-5", "yesterday", ""])("%j is no point in time", (text) => {
  expect(() => parsePoint(text)).toThrow(/with its zone/);
});

test.for([
  ["plain text", "größe: 1", "größe: 1"],
  ["an escape sequence", "\x1b[2J\x9b", '"\\u001b[2J\\u009b"'],
  ["a line break", "a\nb", '"a\\nb"'],
  ["a change of direction", "a\u202eb", '"a\\u202eb"'],
  ["bytes that are not text", Buffer.of(0xff, 0x41, 0), '"\\xffA\\x00"'],
  ["nothing", "", '""'],
] as const)("a value of %s is printed safely", ([, value, shown]) => {
  expect(formatted(found("k", value), { showBinary: true }, true)).toBe(`k\n${shown}\n`);
});

test.for([
  ["protobuf that is valid UTF-8", "k8s\0\x12\x07hunter2", "<binary, 13 B>"],
  ["bytes that are not text", Buffer.alloc(2048, 0xff), "<binary, 2 KiB>"],
  ["text with tabs and line breaks", "a\tb\r\n", '"a\\tb\\r\\n"'],
  ["text that looks like a size", "<binary, 1 B>", '"<binary, 1 B>"'],
] as const)("a value of %s is shown by its size only if it is binary", ([, value, shown]) => {
  expect(formatted(found("k", value), {}, true)).toBe(`k\n${shown}\n`);
});

test("--keys-only prints no value, in JSON either", () => {
  expect(formatted(found("k", "secret"), { keysOnly: true }, true)).toBe("k\n");
  const parsed = JSON.parse(String(formatted(found("k", "secret"), { keysOnly: true, output: "json" }, true)));
  expect(parsed).toEqual({ key: "k", createRevision: 2, modRevision: 3, version: 2 });
});

test("--revision takes one revision or a range", () => {
  expect(parseRevisions("4711")).toEqual({ firstRevision: 4711 });
  expect(parseRevisions("4711-4720")).toEqual({ firstRevision: 4711, lastRevision: 4720 });
  expect(() => parseRevisions("4720", { firstRevision: 4711 })).toThrow(/Pass it once/);
});

test.for(["", "0", "1", "-5", "5-", "9-5", "2-3-4", "2h", "5.5"])("--revision %j is refused", (text) => {
  expect(() => parseRevisions(text)).toThrow(/revision/);
});

test("JSON holds no control character, and gives back the exact bytes", async () => {
  const bytes = fc.oneof(fc.uint8Array(), fc.string({ unit: "binary" })).map((each) => Buffer.from(each));
  await fc.assert(
    fc.property(bytes, (value) => {
      const line = String(formatted(found("k", value), { output: "json" }, true)).slice(0, -1);
      const parsed = JSON.parse(line);
      expect(line).not.toMatch(/\p{C}/u);
      expect("value" in parsed ? Buffer.from(parsed.value) : Buffer.from(parsed.valueBase64, "base64")).toEqual(value);
    }),
  );
});

test("--print-value-only writes the exact bytes, except to a terminal", () => {
  expect(formatted(found("k", "\x1b"), { printValueOnly: true }, false)).toEqual(Buffer.of(0x1b));
  expect(formatted(found("k", "\x1b"), { printValueOnly: true }, true)).toBe('"\\u001b"\n');
});
