/** Reads the entries of a Secret, however the files that they were made from were saved. */

/** Decodes by the byte order mark: PowerShell's `>` writes UTF-16. */
export function decodeText(bytes: Uint8Array): string {
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[Buffer.from(bytes.subarray(0, 2)).toString("hex")];
  return new TextDecoder(encoding).decode(bytes);
}

/** For the message about a key that is missing. */
export const keysOf = (files: object) => Object.keys(files).join(", ") || "none";
