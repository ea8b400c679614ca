import { program } from "commander";
import { count } from "../bench/count.ts";
import { dump } from "../support/dump.ts";
import { Namespace } from "../support/namespace.ts";
import { withScope } from "../support/scope.ts";
import { chaos } from "./chaos.ts";

const { seed, faults } = program
  .name("npm run chaos --")
  .option("--seed <number>", "chooses the schedule", count, 1)
  .option("--faults <count>", "how many to inject", count, 200)
  .parse()
  .opts<{ seed: number; faults: number }>();

const ns = Namespace.fresh("chaos");
await ns.create();
await ns.installOperator({ replicas: 2 });
await withScope(async () => {
  try {
    console.log(await chaos(ns, { seed, count: faults, thorough: true }));
  } catch (error) {
    console.error(await dump(ns), `\nseed ${seed} failed:`, error);
    process.exitCode = 1;
  }
});
await ns.remove();
process.exit();
