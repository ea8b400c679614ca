/** Parses AWS's INI files, in any encoding and with any line endings that an editor may have saved them with. */

export type Section = Map<string, string>;

/** Decodes by the byte order mark: PowerShell's `>` writes UTF-16. */
export function decodeText(bytes: Uint8Array): string {
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[Buffer.from(bytes.subarray(0, 2)).toString("hex")];
  return new TextDecoder(encoding).decode(bytes);
}

/**
 * Sections by name, with `profile x` as `x`, and lines above the first under "". Keys are in lower case, and one that
 * is indented beneath `s3 =` is `s3.key`. The last of two values wins. Lines that are not settings are skipped.
 */
export function parseIni(bytes: Uint8Array): Map<string, Section> {
  const sections = new Map<string, Section>();
  let name = "";
  let parent: { key: string; indent: number } | undefined;

  for (const raw of decodeText(bytes).split(/\r\n|\r|\n/)) {
    const line = raw.trim();
    if (/^[#;]/.test(line)) continue;
    if (line.startsWith("[")) {
      name = valueOf((line.slice(1).split("]")[0] ?? "").trim().replace(/^profile\s+/, ""));
      parent = undefined;
      continue;
    }
    const separator = line.search(/[=:]/);
    if (separator < 1) continue;
    const key = line.slice(0, separator).trim().toLowerCase();
    const value = valueOf(line.slice(separator + 1));
    const indent = raw.search(/\S/);
    if (parent && indent <= parent.indent) parent = undefined;
    if (value)
      sections.set(
        name,
        (sections.get(name) ?? new Map<string, string>()).set(parent ? `${parent.key}.${key}` : key, value),
      );
    else parent ??= { key, indent };
  }
  return sections;
}

/** What is between quotes, or else what comes before a comment, which must be preceded by whitespace. */
const valueOf = (text: string) =>
  /^(["'])(.*?)\1(\s+[#;].*)?$/.exec(text.trim())?.[2] ?? text.replace(/\s[#;].*/, "").trim();
