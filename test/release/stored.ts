// Opens what earlier releases stored. Each file in stored/ was recorded from that release's operator, in the lab.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { gunzipSync } from "node:zlib";
import { onTestFinished } from "vitest";

export const storedBy = (release, name) =>
  JSON.parse(fs.readFileSync(new URL(`stored/${release}/${name}.json`, import.meta.url), "utf8"));

export const unzipped = (base64) => gunzipSync(Buffer.from(base64, "base64"));

/** A folder that holds these files, and that is removed when the test ends. */
export function folderWith(files = {}) {
  const folder = fs.mkdtempDisposableSync(`${os.tmpdir()}/release-`);
  onTestFinished(() => folder.remove());
  for (const [name, gzip] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(`${folder.path}/${name}`), { recursive: true });
    fs.writeFileSync(`${folder.path}/${name}`, unzipped(gzip));
  }
  return folder.path;
}
