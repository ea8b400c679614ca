import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { loadKubeConfig } from "../../src/runtime/kube/config.ts";

function useFiles(files) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "kubeconfig-"));
  onTestFinished(() => (vi.unstubAllEnvs(), fs.rmSync(folder, { recursive: true })));
  const paths = files.map((text, index) => {
    if (text !== undefined) fs.writeFileSync(`${folder}/${index}`, text);
    return `${folder}/${index}`;
  });
  vi.stubEnv("KUBECONFIG", paths.join(":"));
}

const config = (name, port, current = true) =>
  [
    ...(current ? [`current-context: ${name}`] : []),
    `clusters: [{ name: ${name}, cluster: { server: "https://127.0.0.1:${port}" } }]`,
    "users: [{ name: admin, user: { token: t } }]",
    `contexts: [{ name: ${name}, context: { cluster: ${name}, user: admin } }]`,
  ].join("\n");

test.for([
  ["a missing file", [undefined, config("a", 1)]],
  ["an empty file", ["", config("a", 1)]],
  ["a repeated name", [config("a", 1), config("a", 2)]],
  ["two current contexts", [config("a", 1), config("b", 2)]],
  ["a current context in the second file", [config("b", 2, false), config("a", 1)]],
  ["a byte order mark and CRLF", [`\uFEFF${config("a", 1).replaceAll("\n", "\r\n")}`]],
])("a KUBECONFIG list with %s is read as kubectl reads it", async ([, files]) => {
  useFiles(files);
  expect((await loadKubeConfig()).getCurrentCluster().server).toBe("https://127.0.0.1:1");
});

test("a list with no file at all is refused", async () => {
  useFiles([undefined]);
  await expect(loadKubeConfig()).rejects.toThrow("no such file");
});
