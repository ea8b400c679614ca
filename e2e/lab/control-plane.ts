import fs from "node:fs";
import { etcdProgram, installedEtcdVersions } from "./etcd-releases.ts";
import { eventually } from "./eventually.ts";
import { apiPort, controlAddress, controlHost, families, type Lab, readPlan } from "./layout.ts";
import { flags, run, script } from "./programs.ts";

import { startUnit, stopUnit } from "./units.ts";

/** Runs kubectl against the lab, from inside its network or outside. */
export function labKubectl(lab: Lab, ...args: string[]): Promise<string> {
  const own = [`--kubeconfig=${lab.file("kubeconfig")}`, `--cache-dir=${lab.file("kubectl-cache")}`];
  return run(["nsenter", `--net=/run/netns/${lab.network}`, "kubectl", ...own, ...args]);
}

export async function writeCredentials(lab: Lab): Promise<void> {
  const { token } = readPlan(lab);
  const names = `subjectAltName=IP:${controlAddress},IP:${families[0].apiService},DNS:kubernetes.default.svc`;
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", lab.file("api.key")];
  const certificate = ["-subj", "/CN=lab", "-addext", names, "-days", "365", "-out", lab.file("api.crt")];
  await run(["openssl", "req", "-x509", ...key, ...certificate]);
  fs.writeFileSync(lab.file("tokens.csv"), `${token},admin,admin,system:masters\n`);
  const cluster = {
    server: `https://${controlHost}:${apiPort}`,
    "certificate-authority-data": fs.readFileSync(lab.file("api.crt"), "base64"),
  };
  const kubeconfig = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "lab", cluster }],
    users: [{ name: "admin", user: { token } }],
    contexts: [{ name: "lab", context: { cluster: "lab", user: "admin", namespace: "default" } }],
    "current-context": "lab",
  };
  fs.writeFileSync(lab.file("kubeconfig"), JSON.stringify(kubeconfig), { mode: 0o600 });
}

export async function startControlPlane(lab: Lab): Promise<void> {
  const version = installedEtcdVersions().find((candidate) => candidate.startsWith("3.5."));
  startUnit(lab, "store", [etcdProgram(version ?? "", "etcd"), "--data-dir=store", "--unsafe-no-fsync"]);
  await startApiServer(lab);

  // The default rate limits would make side-by-side scenarios queue behind each other.
  const shared = flags({
    kubeconfig: "kubeconfig",
    "leader-elect": false,
    "secure-port": 0,
    "kube-api-qps": 500,
    "kube-api-burst": 1000,
  });
  startUnit(lab, "scheduler", ["kube-scheduler", ...shared]);
  startUnit(lab, "controller-manager", [
    "kube-controller-manager",
    ...shared,
    ...flags({
      "root-ca-file": "api.crt",
      "service-account-private-key-file": "api.key",
      "node-monitor-period": "2s",
      "node-monitor-grace-period": "20s",
      "pvclaimbinder-sync-period": "5s",
      "flex-volume-plugin-dir": lab.file("flex-volumes"),
    }),
  ]);
  fs.writeFileSync(lab.file("Corefile"), corefile(lab));
  startUnit(lab, "dns", ["coredns", "-conf", "Corefile"]);
  startUnit(lab, "provisioner", script("provisioner.ts"));
}

export async function startApiServer(lab: Lab): Promise<void> {
  startUnit(lab, "api-server", [
    "kube-apiserver",
    ...flags({
      "etcd-servers": "http://127.0.0.1:2379",
      "bind-address": controlAddress,
      "advertise-address": controlAddress,
      "secure-port": apiPort,
      "tls-cert-file": "api.crt",
      "tls-private-key-file": "api.key",
      "token-auth-file": "tokens.csv",
      "authorization-mode": "RBAC",
      "enable-priority-and-fairness": false,
      "enable-admission-plugins": "OwnerReferencesPermissionEnforcement",
      "service-cluster-ip-range": families.map(({ serviceRange }) => serviceRange).join(),
      "service-account-issuer": "https://kubernetes.default.svc",
      "service-account-key-file": "api.crt",
      "service-account-signing-key-file": "api.key",
      "kubelet-preferred-address-types": "InternalIP",
    }),
  ]);
  await eventually(() => labKubectl(lab, "get", "--raw=/readyz"), { interval: 500 });
}

export function stopApiServer(lab: Lab): Promise<void> {
  return stopUnit(lab, "api-server");
}

/**
 * CoreDNS caches answers, including NXDOMAIN, for 30 s. Most clusters do the same, and it delays the bootstrap of etcd.
 */
function corefile(lab: Lab): string {
  return `cluster.local in-addr.arpa ip6.arpa {
  bind ${controlAddress}
  cache 30
  kubernetes {
    kubeconfig ${lab.file("kubeconfig")} lab
    ttl 30
  }
}
. {
  bind ${controlAddress}
  template ANY ANY {
    rcode NXDOMAIN
  }
}
`;
}
