import fs from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { chart, inProject } from "../../scripts/project.ts";

test("each alert links to a section of the troubleshooting page, and each section has its alert", () => {
  const alerts = parse(fs.readFileSync(`${chart}/monitoring/alerts.yaml`, "utf8")).groups.flatMap(({ rules }) => rules);
  const page = fs.readFileSync(inProject("docs/troubleshooting.md"), "utf8");
  const sections = page.slice(0, page.indexOf("\n## Reasons\n")).match(/(?<=^### )\w+$/gm)!;
  expect(alerts.map(({ alert, annotations }) => [alert, annotations.runbook_url])).toEqual(
    sections.map((section) => [section, `docs/troubleshooting.md#${section.toLowerCase()}`]),
  );
});
