// npm run chaos [-- --seed 2 --faults 50]
import { runOnKubernetes } from "../support/kubernetes.ts";

await runOnKubernetes([process.execPath, `${import.meta.dirname}/run.ts`, ...process.argv.slice(2)]);
