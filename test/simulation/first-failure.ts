// node first-failure.ts FAULT FIRST-SEED COUNT: brings a fault back, and prints the first history that notices.
import "../network-guard/guard.ts";
import { undoFix } from "./undone-fixes.ts";

const [fault, first, count] = process.argv.slice(2);
undoFix(fault);
const { history } = await import("./history.ts");
try {
  for (let seed = Number(first); seed < Number(first) + Number(count); seed++) await history(seed);
} catch (error) {
  console.log(error.message.split("\n")[0]);
}
