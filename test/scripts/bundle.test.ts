import { build } from "esbuild";
import { expect, test } from "vitest";
import { namedImportsOfCommonJS } from "../../scripts/bundle.ts";
import { inProject } from "../../scripts/project.ts";

test.each([
  ['(await import("yaml")).stringify({})', ["src/example.ts loads the CommonJS package yaml"]],
  ['(await import("yaml")).default.stringify({})', []],
  ['new (await import("age-encryption")).Decrypter()', []],
])("the build checks %s", async (contents, faults) => {
  const stdin = { contents, sourcefile: "src/example.ts", resolveDir: inProject() };
  const options = { bundle: true, format: "esm", platform: "node", metafile: true, write: false };
  const { metafile } = await build({ stdin, absWorkingDir: inProject(), ...options });
  expect(namedImportsOfCommonJS(metafile, () => contents)).toEqual(faults);
});
