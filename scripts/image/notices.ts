// Notices for what the image copies from the machine that builds it: Node.js and its shared libraries.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import type { Notice } from "../notices.ts";
import { librariesOf } from "./archive.ts";

const commonLicences = "/usr/share/common-licenses";

const read = (file: string) => fs.readFileSync(file, "utf8").trimEnd();

export interface RuntimeNotices {
  notices: Notice[];
  /** The parts whose licence text is not on this machine. Their notices only name them. */
  withoutText: string[];
}

export function runtimeNotices(node = process.execPath): RuntimeNotices {
  const parts = [nodeNotice(node), ...libraryNotices(librariesOf(node))];
  return {
    notices: [...parts, ...citedLicences(parts)],
    withoutText: parts.filter(({ hasText }) => !hasText).map(({ title }) => title),
  };
}

type Part = Notice & { hasText: boolean };

/** Node.js's LICENSE also covers what is compiled into it, such as V8, OpenSSL and ICU. */
function nodeNotice(node: string): Part {
  const title = `Node.js ${process.versions.node}`;
  const prefix = path.join(fs.realpathSync(node), "../..");
  // The places of the official archives and images, of the npm package `node`, and of Debian packages.
  const places = ["LICENSE", "node_modules/node-*/LICENSE", "share/doc/nodejs/{LICENSE,copyright}"];
  const file = places
    .flatMap((pattern) => fs.globSync(pattern, { cwd: prefix }).toSorted())
    .map((relative) => read(path.join(prefix, relative)))
    // Under a shared prefix such as /usr/local, a file called LICENSE may belong to another program.
    .find((text) => text.includes("Node.js"));
  const link = `The licence of Node.js is at https://github.com/nodejs/node/blob/${process.version}/LICENSE.`;
  return { title, text: file ?? link, hasText: file !== undefined };
}

/** One notice for each Debian package that owns some of the libraries, and one for each library that has no owner. */
function libraryNotices(libraries: string[]): Part[] {
  const names = libraries.map((library) => path.basename(fs.realpathSync(library))).toSorted();
  // Searched by file name, because dpkg may record a library under /lib while it is found under /usr/lib.
  const owned = dpkgQuery("--search", ...names.map((name) => `*/${name}`)).split("\n");
  const ownerOf = (name: string) => owned.find((line) => line.endsWith(`/${name}`))?.split(": ")[0];

  return [...Map.groupBy(names, (name) => ownerOf(name) ?? name)].map(([owner, files]) => {
    const copyright = `/usr/share/doc/${owner.split(":")[0]}/copyright`;
    if (!fs.existsSync(copyright)) {
      const text = "This is a system library of the machine that built the image. See that system for its licence.";
      return { title: files.join(", "), text, hasText: false };
    }
    const show = (format: string) => dpkgQuery("--show", `--showformat=${format}`, owner);
    const source = show("The source code is the distribution's source package ${source:Package} ${source:Version}.");
    const text = `Files: ${files.join(", ")}\n${source}\n\n${read(copyright)}`;
    return { title: show("${Package} ${Version}"), text, hasText: true };
  });
}

/** Debian's copyright files cite the GPL and other common licences by a path that the image does not have. */
function citedLicences(parts: Notice[]): Notice[] {
  const citation = new RegExp(`${commonLicences}/[\\w.-]*\\w`, "g");
  const files = new Set(parts.flatMap(({ text }) => text.match(citation) ?? []));
  return [...files]
    .filter((file) => fs.existsSync(file))
    .toSorted()
    .map((file) => ({ title: file, text: read(file) }));
}

/** Returns an empty string on a system that has no dpkg. */
function dpkgQuery(...args: string[]): string {
  return spawnSync("dpkg-query", args, { encoding: "utf8" }).stdout ?? "";
}
