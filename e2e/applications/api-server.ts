import { parse } from "yaml";
import { hostOf } from "../lab/layout.ts";
import { kubectl } from "../support/index.ts";
import type { Objects } from "../support/objects.ts";
import { labPrograms, manifestOf, settingsOf, startProgram } from "./programs.ts";
import { createUser } from "./verbs.ts";

export const userOfApiServer = (name: string) => parse(manifestOf("tenant-a").replaceAll("tenant-a", name)).spec;

/**
 * Starts a kube-apiserver on the cluster `main` as the recipe says, or on other `endpoints` of it. Resolves to a
 * function that runs kubectl there.
 */
export async function startApiServer(ns: Objects, name: string, endpoints?: string) {
  const settings = parse(settingsOf("kube-apiserver").replaceAll("tenant-a", name));
  if (endpoints) settings.env = [{ name: settings.env[0].name, value: endpoints }];
  await createUser(ns, name, userOfApiServer(name));
  const own = [
    "--cert-dir=/tmp",
    "--token-auth-file=/tmp/tokens",
    "--authorization-mode=AlwaysAllow",
    "--service-cluster-ip-range=10.200.0.0/24",
    "--endpoint-reconciler-type=none",
    "--service-account-issuer=https://tenant.invalid",
    "--service-account-key-file=/etcd/tls.crt",
    "--service-account-signing-key-file=/etcd/tls.key",
  ];
  const script = 'echo "token,admin,admin,system:masters" > tokens; exec /programs/bin/kube-apiserver "$@"';
  const httpHeaders = [{ name: "Authorization", value: "Bearer token" }];
  const readinessProbe = { httpGet: { scheme: "HTTPS", port: 6443, path: "/readyz", httpHeaders }, periodSeconds: 1 };
  const container = { command: ["sh", "-c", script, "sh", ...own], readinessProbe, ...settings };
  const { status } = await startProgram(ns, name, container, labPrograms);
  const server = [`--server=https://${hostOf(status.podIP)}:6443`, "--token=token", "--insecure-skip-tls-verify"];
  return (line: string) => kubectl(["--kubeconfig=/dev/null", ...server, "--request-timeout=3s", ...line.split(" ")]);
}

/** Starts the controller that empties a deleted namespace, for the kube-apiserver of this name. */
export async function startNamespaceController(ns: Objects, apiServer: string) {
  const { status } = await ns.get("pods", apiServer);
  const kubeconfig = {
    clusters: [
      { name: "it", cluster: { server: `https://${hostOf(status.podIP)}:6443`, "insecure-skip-tls-verify": true } },
    ],
    users: [{ name: "it", user: { token: "token" } }],
    contexts: [{ name: "it", context: { cluster: "it", user: "it" } }],
    "current-context": "it",
  };
  const flags = "--kubeconfig=config --controllers=namespace --leader-elect=false --secure-port=0";
  const script = `echo "$0" > config; exec /programs/bin/kube-controller-manager ${flags}`;
  const name = `${apiServer}-namespaces`;
  await ns.apply({ apiVersion: "v1", kind: "Secret", metadata: { name } });
  await startProgram(ns, name, { command: ["sh", "-c", script, JSON.stringify(kubeconfig)] }, labPrograms);
}
