// node e2e/framework/bench/main.ts [COUNT...]
import { runOnKubernetes } from "../../support/kubernetes.ts";

// No Pod runs here, so no image is built.
process.env.E2E_IMAGE ??= "unused:0";
await runOnKubernetes([process.execPath, `${import.meta.dirname}/measure.ts`, ...process.argv.slice(2)]);
