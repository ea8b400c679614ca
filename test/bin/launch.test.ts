import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { chart, clusterChart, inProject, manifest } from "../../scripts/project.ts";

test.each(Object.entries(manifest.bin))("%s reports a Node.js that is too old", (command, file) => {
  const pretend = 'data:text/javascript,Object.defineProperty(process.versions, "node", { value: "24.4.1" })';

  const { status, stderr } = spawnSync(process.execPath, ["--import", pretend, inProject(file)], { encoding: "utf8" });

  expect(status).toBe(1);
  expect(stderr).toContain(`${command} needs Node.js ${manifest.engines.node.replace(">=", "")} or later`);
});

test("the chart's default image is the one that `npm run image` tags", () => {
  const { appVersion } = parse(fs.readFileSync(`${chart}/Chart.yaml`, "utf8"));

  expect(appVersion).toBe(manifest.version);
});

test.for([chart, clusterChart])("%s has the package's version", (folder) => {
  expect(parse(fs.readFileSync(`${folder}/Chart.yaml`, "utf8")).version).toBe(manifest.version);
});
