// Runs vitest, with the arguments given, against the lab or E2E_CONTEXT. Where neither is available it runs the unit
// tests and says what it left out, unless E2E_REQUIRED is set.
import { inProject } from "../scripts/project.ts";
import { labNamed } from "./lab/layout.ts";
import { isUp } from "./lab/lifetime.ts";
import { type Command, runInForeground } from "./lab/programs.ts";
import { chooseTests, explainMissing, missingRequirements } from "./lab/requirements.ts";
import { ensureTools, inspectMachine } from "./lab/tools.ts";
import { runOnKubernetes } from "./support/kubernetes.ts";

const vitest: Command = [process.execPath, inProject("node_modules/.bin/vitest"), "run"];
const onOwnLab = (...args: string[]): Command => [process.execPath, import.meta.filename, ...args];

/**
 * Scenarios that disturb a whole lab run one at a time and mostly wait, so two labs of them and the unit tests run in
 * parallel. The other scenarios use two cores fully, so they run afterwards, with nothing beside them.
 */
const phases: Record<string, Command>[] = [
  {
    nodes: onOwnLab("--project=alone", "e2e/cluster/", "e2e/chaos/"),
    alone: onOwnLab("--project=alone", "--exclude=e2e/{cluster,chaos}/**"),
    unit: [...vitest, "--project=unit", "--maxWorkers=1"],
  },
  { scenarios: onOwnLab("--project=scenarios") },
];

const { E2E_CONTEXT, E2E_LONG, E2E_REQUIRED, LAB_NAME } = process.env;
const asked = process.argv.slice(2);

const missing = missingRequirements(inspectMachine());
const choice = chooseTests(missing, {
  args: asked,
  hasOwnCluster: Boolean(E2E_CONTEXT),
  scenariosRequired: Boolean(E2E_REQUIRED),
});
if (choice === "fail") {
  console.error(`The end-to-end scenarios cannot run.\n${explainMissing(missing)}`);
  console.error("`npm run test:unit` needs only Node.js.");
  process.exit(1);
}
if (choice === "unit-only") {
  console.error("Running only the unit tests, because this machine cannot run the end-to-end scenarios.");
  process.on("SIGTERM", () => process.exit(130));
  const status = await runInForeground([...vitest, "--project=unit", ...asked]);
  // Printed last, so that the reader does not take vitest's summary for the result of the whole suite.
  console.error(`The unit tests ${status === 0 ? "passed" : "failed"}. The end-to-end scenarios in e2e/ were NOT run.`);
  console.error(explainMissing(missing));
  process.exit(status);
}

if (asked.length === 0 && !E2E_CONTEXT && !LAB_NAME && !isUp(labNamed())) {
  await ensureTools().catch((error: Error) => {
    console.error(error.message);
    process.exit(1);
  });
  process.on("SIGTERM", () => process.exit(130));
  const failed: string[] = [];
  for (const phase of phases) {
    await Promise.all(
      Object.entries(phase).map(async ([name, command]) => (await runInForeground(command)) === 0 || failed.push(name)),
    );
  }
  console.log(failed.length > 0 ? `These parts failed: ${failed.join(", ")}` : "Every part passed.");
  process.exit(failed.length > 0 ? 1 : 0);
}

const tags = `--tags-filter=${E2E_LONG ? "long" : "!long"}${E2E_CONTEXT ? " and !lab" : ""}`;
await runOnKubernetes([...vitest, tags, ...asked]);
