// npm run bench:fleet [-- 100 1000 --churn 60 --backups --shared]
import { runOnKubernetes } from "../support/kubernetes.ts";

// No Pod really runs here, so there is no image and no real node.
process.env.E2E_IMAGE ??= "unused:0";
await runOnKubernetes([process.execPath, `${import.meta.dirname}/measure.ts`, ...process.argv.slice(2)], { nodes: 0 });
