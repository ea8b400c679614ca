// npm run simulate -- [COUNT [FIRST-SEED]]
import "../network-guard/guard.ts";
import { history } from "./history.ts";

const [count = 10_000, first = 1] = process.argv.slice(2).map(Number);
const outcomes = { "converged by itself": 0, "converged after advice": 0, failed: 0 };
const advice = {};
for (let seed = first; seed < first + count; seed++) {
  try {
    const followed = await history(seed);
    outcomes[followed.length > 0 ? "converged after advice" : "converged by itself"]++;
    for (const name of followed) advice[name] = (advice[name] ?? 0) + 1;
  } catch (error) {
    console.error(count === 1 ? error.message : error.message.split("\n")[0]);
    outcomes.failed++;
    process.exitCode = 1;
  }
}
console.log({ ...outcomes, advice });
