// Decides whether a machine can run the lab, and what `npm test` runs on it. Nothing here does I/O.

export interface Machine {
  platform: string;
  isRoot: boolean;
  /** Has CAP_SYS_ADMIN and CAP_NET_ADMIN, which root lacks in a container that is not privileged. */
  isPrivileged: boolean;
  hasApt: boolean;
  hasMicromamba: boolean;
  /** The lab's tools are in its cache already, so micromamba is no longer needed. */
  hasTools: boolean;
}

const advice = {
  linux: "Linux. The lab is made of Linux namespaces and cgroups.",
  debian: "Debian. The lab installs containerd and network tools with apt-get.",
  root: 'Root. Run the command again with: sudo env "PATH=$PATH" npm ...',
  privileges: "The capabilities SYS_ADMIN and NET_ADMIN. In a container, start it with --privileged.",
  micromamba: "micromamba on PATH, to install Kubernetes from conda-forge. See https://mamba.readthedocs.io.",
};

export type Requirement = keyof typeof advice;

export function missingRequirements(machine: Machine): Requirement[] {
  // On another system, advice about root or micromamba would not help.
  if (machine.platform !== "linux") return ["linux"];
  const missing: Requirement[] = [];
  if (!machine.hasApt) missing.push("debian");
  if (!machine.isRoot) missing.push("root");
  else if (!machine.isPrivileged) missing.push("privileges");
  if (!machine.hasMicromamba && !machine.hasTools) missing.push("micromamba");
  return missing;
}

export const ownClusterAdvice =
  "You can also use a cluster that you already have, such as one from kind: set E2E_CONTEXT to its kubectl context.\n" +
  'See "On a cluster of your own" in docs/development.md.';

export function explainMissing(missing: Requirement[]): string {
  return [
    "The lab, which is a Kubernetes that runs on this machine, cannot start here. It needs:",
    ...missing.map((requirement) => `  - ${advice[requirement]}`),
    ownClusterAdvice,
  ].join("\n");
}

export interface TestRequest {
  /** The arguments for vitest. */
  args: string[];
  /** E2E_CONTEXT names a cluster, so no lab is needed. */
  hasOwnCluster: boolean;
  /** E2E_REQUIRED is set, as it is in `.ci/run`. */
  scenariosRequired: boolean;
}

/** The scenarios are left out only if nobody asked for them by name or required them. */
export function chooseTests(missing: Requirement[], request: TestRequest): "all" | "unit-only" | "fail" {
  if (request.hasOwnCluster || missing.length === 0) return "all";
  const namesScenarios = request.args.some((arg) => /^(--project=)?(scenarios|alone|long)$|(^|\/)e2e(\/|$)/.test(arg));
  return request.scenariosRequired || namesScenarios ? "fail" : "unit-only";
}
