import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { bundledFolders } from "../../scripts/bundle.ts";
import { librariesOf } from "../../scripts/image/archive.ts";
import { runtimeNotices } from "../../scripts/image/notices.ts";
import { fillProduct } from "../../scripts/image/operator.ts";
import { noticesFile, packageNotices } from "../../scripts/notices.ts";
import { inProject, manifest } from "../../scripts/project.ts";

const onLinux = process.platform === "linux";

function folderWith(files) {
  const folder = fs.mkdtempDisposableSync(`${os.tmpdir()}/notices-`);
  onTestFinished(() => folder.remove());
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(`${folder.path}/${name}`), { recursive: true });
    fs.writeFileSync(`${folder.path}/${name}`, text);
  }
  return folder.path;
}

const packageWith = (fields, files = {}) =>
  folderWith({ "package.json": JSON.stringify({ name: "a", version: "1.0.0", ...fields }), ...files });

test("a bundled file belongs to its innermost package, and one that was shaken out to none", () => {
  const files = ["src/a.ts", "node_modules/@scope/b/lib/b.js", "node_modules/c/node_modules/d/index.js"];
  const inputs = Object.fromEntries(files.map((file) => [file, {}]));

  const folders = bundledFolders({
    inputs: { ...inputs, "node_modules/unused/a.js": {} },
    outputs: { out: { inputs } },
  });

  expect([...folders]).toEqual(["node_modules/@scope/b", "node_modules/c/node_modules/d"]);
});

test("a package's notice has its licence and NOTICE files, once for each release", () => {
  const files = { "licence.md": "The licence.", "NOTICE.txt": "The notice.", "README.md": "The manual." };
  const [first, copy] = [1, 2].map(() => packageWith({ license: "Apache-2.0" }, files));

  expect(packageNotices([first, copy])).toEqual([
    { title: "a 1.0.0 (Apache-2.0)", text: "The notice.\n\nThe licence." },
  ]);
});

test("a package with no licence file is listed with its declared licence and its author", () => {
  const [notice] = packageNotices([packageWith({ license: "MIT", author: { name: "An Author" } })]);

  expect(notice.text).toMatch(/MIT[^]*An Author/);
});

test("a package with no licence at all fails the build", () => {
  expect(() => packageNotices([packageWith({})])).toThrow("a 1.0.0");
});

test("the npm package includes the notices", () => {
  expect(manifest.files).toContain(`dist/${noticesFile}`);
});

test.runIf(onLinux)("Node.js's licence is copied if it is beside the program, and reported if it is not", () => {
  const noticesWith = (files) => runtimeNotices(`${folderWith({ "bin/node": "", ...files })}/bin/node`);

  expect(noticesWith({ LICENSE: "Node.js is licensed." })).toMatchObject({
    notices: [{ text: "Node.js is licensed." }],
    withoutText: [],
  });
  expect(noticesWith({ LICENSE: "Of another program." }).withoutText).toEqual([`Node.js ${process.versions.node}`]);
});

test.runIf(onLinux)(
  "the image has notices for its dependencies, Node.js and each library, and for no build tool",
  async () => {
    const root = folderWith({});

    await fillProduct(root);

    const text = fs.readFileSync(`${root}/opt/etcd-operator/${noticesFile}`, "utf8");
    const listed = [...text.matchAll(/^={80}\n(\S+).*\n={80}$/gm)].map(([, name]) => name);
    // @smithy/core is bundled for the S3 client, and protobufjs is copied for gRPC.
    const expected = [...Object.keys(manifest.dependencies), "@smithy/core", "protobufjs", "Node.js"];
    expect(expected.filter((name) => !listed.includes(name))).toEqual([]);
    expect(listed.filter((name) => ["esbuild", "vitest", "azurite", manifest.name].includes(name))).toEqual([]);
    expect(text).toContain(fs.readFileSync(inProject("node_modules/zod/LICENSE"), "utf8").trim());
    for (const library of librariesOf(process.execPath))
      expect(text).toContain(path.basename(fs.realpathSync(library)));
  },
);
