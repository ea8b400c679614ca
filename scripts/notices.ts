// Writes THIRD_PARTY_NOTICES. A bundle drops the licence files of its dependencies, and most licences require that a
// copy of the code comes with them.
import fs from "node:fs";
import path from "node:path";
import { inProject } from "./project.ts";

import kubernetes from "../src/api/kubernetes-schemas.json" with { type: "json" };

export const noticesFile = "THIRD_PARTY_NOTICES";

export interface Notice {
  title: string;
  text: string;
}

interface PackageJson {
  name: string;
  version: string;
  license?: string;
  author?: string | { name: string };
}

const licenceFile = /^(licen[cs]e|copying|copyright|notice|third[-_]?party[-_]?notice)/i;

/** One notice for each release among these package folders, sorted by name. */
export function packageNotices(folders: Iterable<string>): Notice[] {
  const notices = [...folders].map((folder) => packageNotice(path.resolve(inProject(), folder)));
  const byTitle = new Map(notices.map((notice) => [notice.title, notice]));
  return [...byTitle.values()].toSorted((a, b) => a.title.localeCompare(b.title, "en"));
}

function packageNotice(folder: string): Notice {
  const read = (file: string) => fs.readFileSync(path.join(folder, file), "utf8").replaceAll("\r\n", "\n").trimEnd();
  const { name, version, license, author } = JSON.parse(read("package.json")) as PackageJson;
  const title = `${name} ${version}${license ? ` (${license})` : ""}`;
  const files = fs
    .readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && licenceFile.test(entry.name))
    .map((entry) => entry.name)
    .toSorted();
  if (files.length > 0) return { title, text: files.map(read).join("\n\n") };
  if (!license) throw new Error(`${title} cannot be distributed: ${folder} has no licence file and no "license" field`);

  const lines = [
    `This package has no licence file. Its package.json declares the licence ${license}.`,
    `The text of that licence is listed at https://spdx.org/licenses/.`,
    ...(author ? [`Author: ${typeof author === "string" ? author : author.name}`] : []),
  ];
  return { title, text: lines.join("\n") };
}

export function writeNotices(folder: string, notices: Notice[]): void {
  const rule = "=".repeat(80);
  const introduction =
    "etcd-operator includes or depends on the third-party software below. Each part is under its own\n" +
    "licence. None of these licences is the licence of etcd-operator itself.";
  const schemas = {
    title: "Kubernetes API schemas (Apache-2.0)",
    text: `The CRDs include parts of this: ${kubernetes.source}\nThe licence is at https://www.apache.org/licenses/LICENSE-2.0.`,
  };
  const sections = [...notices, schemas].map(({ title, text }) => `${rule}\n${title}\n${rule}\n\n${text}`);
  fs.writeFileSync(path.join(folder, noticesFile), `${[introduction, ...sections].join("\n\n")}\n`);
}
