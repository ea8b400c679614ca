import { parse } from "yaml";
import { hostOf } from "../lab/layout.ts";
import { kubectl } from "../support/index.ts";
import type { Objects } from "../support/objects.ts";
import { labPrograms, manifestOf, settingsOf, startProgram } from "./programs.ts";
import { createUser } from "./verbs.ts";

/** Starts a kube-apiserver on the cluster `main` as the recipe says. Resolves to a function that runs kubectl there. */
export async function startApiServer(ns: Objects, name: string) {
  const [user, settings] = [manifestOf("tenant-a"), settingsOf("kube-apiserver")].map((text) =>
    parse(text.replaceAll("tenant-a", name)),
  );
  await createUser(ns, name, user.spec);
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
