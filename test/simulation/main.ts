// npm run simulate -- [COUNT [FIRST-SEED]]
import "../network-guard/guard.ts";
import { history } from "./history.ts";

const [count = 10_000, first = 1] = process.argv.slice(2).map(Number);
const outcomes = {};
for (let seed = first; seed < first + count; seed++) {
  const outcome = await history(seed).catch((error) => {
    console.error(count === 1 ? error.message : error.message.split("\n")[0]);
    process.exitCode = 1;
    return "failed";
  });
  outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
}
console.log(outcomes);
