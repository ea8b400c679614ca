import * as fc from "fast-check";
import { expect, test } from "vitest";
import { StorageError } from "../../src/stores/error.ts";
import { parseIni } from "../../src/stores/credentials/aws.ts";
import { formatPath, parsePath } from "../../src/stores/path.ts";

const word = fc.stringMatching(/^[a-z][a-z_]{0,8}$/);
const settings = fc.uniqueArray(fc.tuple(word, fc.stringMatching(/^\w[\w+/=:#;.-]{0,20}$/)), {
  minLength: 1,
  selector: ([key]) => key,
});
const profiles = fc.uniqueArray(fc.tuple(word, settings), { selector: ([name]) => name });

const utf16 = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");
const styles = fc.record({
  lineEnd: fc.constantFrom("\n", "\r\n", "\r", " \n\n", "\n; a = comment\n", " # remark\r\n"),
  equals: fc.constantFrom("=", " = ", "\t=\t", ": "),
  indent: fc.constantFrom("", "  ", "\t"),
  quote: fc.constantFrom("", '"', "'"),
  heading: fc.constantFrom("", "profile ", " "),
  save: fc.constantFrom(
    (text) => Buffer.from(text),
    (text) => Buffer.from(`\uFEFF${text}`),
    utf16,
    (text) => utf16(text).swap16(),
  ),
});

test("an INI file reads the same in any encoding and formatting style", async () => {
  await fc.assert(
    fc.property(profiles, styles, (sections, { lineEnd, equals, indent, quote, heading, save }) => {
      const lines = sections.flatMap(([name, entries]) => [
        `[${heading}${name}]`,
        ...entries.map(([key, value]) => `${indent}${key}${equals}${quote}${value}${quote}`),
      ]);
      const read = parseIni(save(lines.join(lineEnd)));
      expect([...read].map(([name, section]) => [name, [...section]])).toEqual(sections);
    }),
  );
});

test("a path is refused with a StorageError, or stays inside its bucket once it is a URL", async () => {
  const piece = fc.oneof(fc.constantFrom("/", "\\", ".", "..", "%2e", "?", "#", "\t"), fc.string({ unit: "grapheme" }));
  await fc.assert(
    fc.property(fc.array(piece), (pieces) => {
      const text = `b/${pieces.join("")}`;
      let path;
      try {
        path = parsePath(text);
      } catch (error) {
        expect(error).toBeInstanceOf(StorageError);
        return;
      }
      expect(formatPath(path)).toBe(text.trim());
      const url = new URL(`https://store/b/${path.key.split("/").map(encodeURIComponent).join("/")}`);
      expect(decodeURIComponent(url.pathname)).toBe(`/${formatPath(path)}`);
    }),
    { numRuns: 1000 },
  );
});
