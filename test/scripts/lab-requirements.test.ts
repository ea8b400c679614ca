import { expect, test } from "vitest";
import { chooseTests, explainMissing, missingRequirements } from "../../e2e/lab/requirements.ts";

const capable = {
  platform: "linux",
  isRoot: true,
  isPrivileged: true,
  hasApt: true,
  hasMicromamba: true,
  hasTools: false,
};
const plain = { args: [], hasOwnCluster: false, scenariosRequired: false };

test.each([
  ["root on Debian with micromamba", {}, []],
  ["a machine whose tools are installed, without micromamba", { hasMicromamba: false, hasTools: true }, []],
  ["a machine with neither tools nor micromamba", { hasMicromamba: false }, ["micromamba"]],
  ["an ordinary user", { isRoot: false, isPrivileged: false }, ["root"]],
  ["root in an unprivileged container", { isPrivileged: false }, ["privileges"]],
  ["a user on Fedora", { isRoot: false, hasApt: false, hasMicromamba: false }, ["debian", "root", "micromamba"]],
  ["macOS", { platform: "darwin", isRoot: false, hasApt: false }, ["linux"]],
])("what the lab lacks for %s", (_, differences, missing) => {
  expect(missingRequirements({ ...capable, ...differences })).toEqual(missing);
});

test("everything runs where the lab can start, or on the user's own cluster", () => {
  expect(chooseTests([], plain)).toBe("all");
  expect(chooseTests([], { ...plain, scenariosRequired: true })).toBe("all");
  expect(chooseTests(["linux"], { ...plain, hasOwnCluster: true })).toBe("all");
});

test.each([[[]], [["test/cli/flags.test.ts"]], [["--project", "unit"]]])(
  "without a lab, the arguments %j run the unit tests",
  (args) => expect(chooseTests(["root"], { ...plain, args })).toBe("unit-only"),
);

test.each([[["--project", "scenarios"]], [["--project=long"]], [["e2e/tls/secured.test.ts"]], [["./e2e"]]])(
  "without a lab, the arguments %j fail, because they ask for scenarios",
  (args) => expect(chooseTests(["root"], { ...plain, args })).toBe("fail"),
);

test("without a lab, a run that requires the scenarios fails", () => {
  expect(chooseTests(["micromamba"], { ...plain, scenariosRequired: true })).toBe("fail");
});

test("the explanation gives advice only for what is missing, and offers E2E_CONTEXT", () => {
  const text = explainMissing(["root"]);

  expect(text).toContain("sudo");
  expect(text).toContain("E2E_CONTEXT");
  expect(text).not.toContain("micromamba");
});
