// npm run bench [-- --rounds 5 create-3 grow]
import { runOnKubernetes } from "../support/kubernetes.ts";

await runOnKubernetes([process.execPath, `${import.meta.dirname}/rounds.ts`, ...process.argv.slice(2)]);
