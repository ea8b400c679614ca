import { hash, X509Certificate } from "node:crypto";
import { type KubeConfig, loginWith } from "../runtime/kube/config.ts";
import { readPem } from "./secrets/pem.ts";

/** Identifies a Kubernetes cluster without any permission: by the key of the CA that signs its API server's certificate. */
export async function kubernetesIDOf(kubeConfig: KubeConfig): Promise<string> {
  const { ca, server } = await loginWith(kubeConfig);
  const [certificate] = readPem(Buffer.from(String(ca ?? ""))).blocks;
  const key = certificate && new X509Certificate(certificate.der).publicKey.export({ type: "spki", format: "der" });
  return hash("sha256", key ?? server).slice(0, 16);
}
