// Each round runs the baseline ("floor") and every operation once, so that a busy period on the machine slows them
// equally.
import fs from "node:fs";
import os from "node:os";
import { Argument, program } from "commander";
import { eventually } from "../lab/eventually.ts";
import { closeAllRoutes } from "../support/dial.ts";
import { dump } from "../support/dump.ts";
import { Namespace } from "../support/namespace.ts";
import { prepareUnmanagedEtcd } from "../support/unmanaged-etcd.ts";
import { withScope } from "../support/scope.ts";
import { hasLab } from "../support/target.ts";
import { chart } from "./chart.ts";
import { count } from "./count.ts";
import { fastPolling, type Operation } from "./operation.ts";
import { bars, labelOf, report, type Sample } from "./report.ts";
import { startTrace } from "./trace.ts";

const floor: Operation = {
  name: "floor",
  operator: false,
  async run({ ns, time }) {
    const members = await prepareUnmanagedEtcd(ns, "floor");
    await time(() => members.start(fastPolling));
  },
};

/** Each file in groups/ exports `operations`. */
async function loadGroups(): Promise<Map<string, Operation[]>> {
  const groups = new Map<string, Operation[]>();
  for (const file of fs.readdirSync(`${import.meta.dirname}/groups`)) {
    const { operations } = (await import(`./groups/${file}`)) as { operations: Operation[] };
    groups.set(
      file.replace(/\.ts$/, ""),
      operations.filter(({ needsLab }) => hasLab || !needsLab),
    );
  }
  return groups;
}

async function measure(operation: Operation): Promise<Sample[]> {
  const samples: Sample[] = [];
  const ns = Namespace.fresh("bench");
  const record = (figure: string, value: number, unit: string) => void samples.push({ operation, figure, value, unit });
  async function time<T>(work: () => Promise<T>): Promise<T> {
    const [began, from] = [performance.now(), Date.now()];
    const result = await work();
    samples.unshift({ operation, value: (performance.now() - began) / 1000, unit: "s" });
    if (traced) console.error(await traced(from, Date.now()));
    return result;
  }

  await ns.create();
  const traced = trace && (await startTrace(ns));
  await withScope(async () => {
    try {
      if (operation.operator !== false) await ns.installOperator(operation.operator);
      await operation.run({ ns, time, record });
    } catch (error) {
      console.error(await dump(ns), `\n${operation.name} failed:`, error);
      process.exitCode = 1;
      samples.length = 0;
    }
  });
  await ns.remove();
  await eventually(async () => (await ns.list("pods")).length === 0);
  return samples;
}

const groups = await loadGroups();
const known = [...groups].flatMap(([group, operations]) => [group, ...operations.map(({ name }) => name)]);
program
  .name("npm run bench --")
  .addArgument(
    new Argument("[names...]", "operations or groups; all if none").choices([...new Set(["floor", ...known])]),
  )
  .option("--rounds <count>", "how often to run each", count, 3)
  .option("--chart <file>", "where to draw the times, as SVG")
  .option("--trace", "print each operation's steps")
  .parse();
const { rounds, trace, chart: chartFile } = program.opts<{ rounds: number; trace?: true; chart?: string }>();
const isAsked = (name: string) => program.args.length === 0 || program.args.includes(name);
const chosen = [...groups].flatMap(([group, operations]) =>
  operations.filter(({ name, onRequest }) =>
    onRequest ? program.args.includes(name) : isAsked(group) || isAsked(name),
  ),
);

const samples: Sample[] = [];
for (let round = 1; round <= rounds; round++) {
  for (const operation of [floor, ...chosen]) {
    for (const sample of await measure(operation)) {
      console.error(`round ${round} of ${rounds}: ${labelOf(sample)} ${sample.value.toFixed(2)} ${sample.unit}`);
      samples.push(sample);
    }
  }
}
console.log(
  `\nRounds: ${rounds}, on ${os.availableParallelism()} cores of ${os.cpus()[0]?.model}\n\n${report(samples)}`,
);
if (chartFile) fs.writeFileSync(chartFile, chart(bars(samples)));
closeAllRoutes();
process.exit();
