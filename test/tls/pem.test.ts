import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readPem, writePem } from "../../src/resources/secrets/pem.ts";

const block = fc.record({
  label: fc.constantFrom("CERTIFICATE", "EC PRIVATE KEY"),
  der: fc.uint8Array({ minLength: 1, maxLength: 200, size: "max" }).map((bytes) => Buffer.from(bytes)),
});

test.each([
  ["as written", (text) => Buffer.from(text), undefined],
  ["with CRLF", (text) => Buffer.from(text.replaceAll("\n", "\r\n")), undefined],
  ["below a comment", (text) => Buffer.from(`# subject=CN = etcd\n\n${text.trim()}`), undefined],
  ["with a byte order mark", (text) => Buffer.from(`\uFEFF${text}`), "a byte order mark"],
  ["as UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le"), "UTF-16 text"],
  ["indented", (text) => Buffer.from(text.replace(/^/gm, "  ")), expect.stringContaining("indented")],
])("any blocks read back %s, with what etcd would mind", async (_, save, flaw) => {
  await fc.assert(
    fc.property(fc.array(block, { minLength: 1, maxLength: 4 }), (blocks) => {
      expect(readPem(save(writePem(blocks).toString()))).toEqual({ blocks, flaw });
    }),
  );
});
