// npm run demo [-- --keep]
import { program } from "commander";
import { cache } from "../lab/layout.ts";
import { runOnKubernetes } from "../support/kubernetes.ts";

const { keep } = program
  .name("npm run demo --")
  .description("Installs the operator, creates a cluster, shows it heal, and undoes a mistake from a backup.")
  .option("--keep", "leave everything running", false)
  .parse()
  .opts<{ keep: boolean }>();

console.error(
  process.env.E2E_CONTEXT
    ? "The demo needs kubectl and helm. It applies this checkout's CRDs to your cluster and creates one namespace there.\n"
    : "The demo starts a three-node Kubernetes on this machine. It needs root on Debian, and micromamba on PATH.\n" +
        `The first run installs containerd and network tools with apt-get, and downloads Kubernetes and etcd to ${cache}.\n`,
);
await runOnKubernetes([process.execPath, `${import.meta.dirname}/steps.ts`, ...(keep ? ["--keep"] : [])], { keep });
