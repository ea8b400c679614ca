// Writes the bundle, its third-party notices and the framework's types to dist/.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { bundle, unbundledFolders } from "./bundle.ts";
import { packageNotices, writeNotices } from "./notices.ts";
import { inProject } from "./project.ts";

for (const folder of ["dist/cli", "dist/framework", "dist/runtime", "dist/chunks"])
  fs.rmSync(inProject(folder), { recursive: true, force: true });
const bundled = await bundle(inProject("dist"));
writeNotices(inProject("dist"), packageNotices([...bundled, ...unbundledFolders()]));
execFileSync(
  process.execPath,
  [inProject("node_modules/typescript/bin/tsc"), "-p", inProject("scripts/tsconfig.framework.json")],
  {
    stdio: "inherit",
  },
);
