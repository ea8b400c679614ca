// A mutating webhook that gives every Pod of a namespace a sidecar, as a service mesh does.
import { once } from "node:events";
import https from "node:https";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { Json } from "../lab/api.ts";
import { controlAddress, controlHost } from "../lab/layout.ts";
import { newCA } from "./certificates.ts";
import { Objects } from "./objects.ts";
import { defer } from "./scope.ts";

const sidecar = {
  name: "a-proxy",
  image: "busybox:1.28.0-glibc",
  command: ["/bin/sh", "-c", "trap 'exit 0' TERM; while true; do sleep 1 & wait; done"],
  securityContext: { runAsUser: 1000 },
};

export async function injectSidecars(namespace: Objects): Promise<void> {
  const issuer = await newCA();
  const server = https.createServer(await issuer.issue("webhook", [controlAddress]), (request, response) => {
    void json(request).then((review: Json) => {
      const patch = btoa(JSON.stringify([{ op: "add", path: "/spec/containers/0", value: sidecar }]));
      const answer = { uid: review.request.uid, allowed: true, patchType: "JSONPatch", patch };
      response.end(JSON.stringify({ apiVersion: review.apiVersion, kind: review.kind, response: answer }));
    });
  });
  await once(server.listen(0, controlAddress), "listening");
  defer(() => server.close().closeAllConnections());

  const url = `https://${controlHost}:${(server.address() as AddressInfo).port}`;
  const webhook = {
    name: "sidecars.example.com",
    clientConfig: { url, caBundle: btoa(issuer.cert) },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }],
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": namespace.name } },
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
  };
  const kind = "MutatingWebhookConfiguration";
  await namespace.apply({
    apiVersion: "admissionregistration.k8s.io/v1",
    kind,
    metadata: { name: namespace.name },
    webhooks: [webhook],
  });
  defer(() => namespace.delete("mutatingwebhookconfigurations", namespace.name));
}
