// The Widget custom resource, and other helpers that the framework's scenarios share with its benchmark.
import { once } from "node:events";
import net from "node:net";
import { eventually } from "../lab/eventually.ts";
import { Objects } from "../support/objects.ts";

export const group = "framework.example.com";

/** A kind that takes any spec and status. Its short name is its first three letters and an x. */
export async function installKind(kind: string, { subresources = { status: {} } as object } = {}): Promise<void> {
  const singular = kind.toLowerCase();
  const names = {
    kind,
    singular,
    plural: `${singular}s`,
    shortNames: [`${singular.slice(0, 3)}x`],
    categories: ["toys"],
  };
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const objects = new Objects("default");
  await objects.apply({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${names.plural}.${group}` },
    spec: {
      group,
      names,
      scope: "Namespaced",
      versions: [{ name: "v1", served: true, storage: true, subresources, schema }],
    },
  });
  await soon(() => objects.list(names.plural));
}

export const soon = <T>(check: () => T | false | Promise<T | false>) =>
  eventually(check, { interval: 50, timeout: 60_000 });

export async function freePort(): Promise<number> {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as net.AddressInfo;
  await once(server.close(), "close");
  return port;
}
