/** Reads the URLs of an etcd that a spec names, and keeps a tenant from using the operator's place in the network to reach another's etcd. */
import { isIP } from "node:net";
import { ExplainedError } from "../../api/reasons.ts";
import type { Endpoint } from "../../etcd/connection.ts";
import { type KubeClient, pods, services } from "../../framework/index.ts";

export interface Address {
  /** An IPv6 address has no brackets. */
  host: string;
  port: number;
}

/** As with etcd's own client, the scheme is optional. `clientTLSSecret` decides whether TLS is used. */
export function parseAddress(field: string, text: string, tls: boolean): Address {
  const [, scheme = "", rest] = /^(?:(\w+):\/\/)?(.*)$/s.exec(text.trim()) ?? [];
  // The URL parser drops ports 80 and 443 for http and https, but keeps them for an unknown scheme.
  const url = URL.parse(`etcd://${rest}`);
  const refuse = (problem: string) =>
    new ExplainedError("InvalidSpec", `${field}: ${JSON.stringify(text.replace(/[^/]*@/, ""))} ${problem}`);
  if (url?.username || url?.password) throw refuse("may not hold a user or password; use credentialsSecret");
  const host = url?.hostname.toLowerCase().replace(/^\[(.*)\]$/, "$1") ?? "";
  if (!url || !/^(https?)?$/i.test(scheme) || !/^\/*$/.test(url.pathname) || !(isIP(host) || /^[\w.-]+$/.test(host))) {
    throw refuse("is not one URL such as http://example-client:2379");
  }
  if (scheme.toLowerCase() === "https" && !tls) throw refuse("needs clientTLSSecret");
  return { host, port: Number(url.port || 2379) };
}

const hostAndPort = ({ host, port }: Address) => (host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`);

/** A bare Service name refers to the spec's namespace, not to the operator's. */
const qualifiedHost = (host: string, namespace: string) =>
  /[.:]/.test(host) || host === "localhost" ? host : `${host}.${namespace}.svc`;

/**
 * The host to dial for a Service, member or address of `namespace`; anything else is refused.
 * A name's domain is dropped, since `etcd.team.svc.example.com` could resolve to anything.
 */
export async function confinedHost(client: KubeClient, namespace: string, host: string): Promise<string> {
  const own = isIP(host) ? await ownAddress(client, namespace, host) : await ownName(client, namespace, host);
  if (own) return own;
  throw new ExplainedError(
    "ForeignEndpoint",
    `etcd endpoint ${host} is not a Pod, or a Service with a selector, in namespace ${namespace}; ` +
      "name one that is, or run the operator with --allow-foreign-endpoints",
  );
}

async function ownName(client: KubeClient, namespace: string, host: string) {
  const pattern = new RegExp(`^((?:[a-z0-9-]+\\.)??([a-z0-9-]+))\\.${namespace}(?:$|\\.svc(?:$|\\.))`);
  const [, local, name] = pattern.exec(qualifiedHost(host, namespace)) ?? [];
  const spec = name ? (await client.get(services, { namespace, name }))?.spec : undefined;
  return spec?.selector && spec.type !== "ExternalName" ? `${local}.${namespace}.svc` : undefined;
}

async function ownAddress(client: KubeClient, namespace: string, address: string) {
  const holders = await client.list(pods, { namespace, fieldSelector: `status.podIP=${address},status.phase=Running` });
  if (holders.some(({ spec }) => !spec?.hostNetwork)) return address;
  const all = await client.list(services, { namespace });
  return all.some(({ spec }) => spec?.selector && spec.clusterIPs?.includes(address)) ? address : undefined;
}

/** How to reach an address that a spec in `namespace` names. If `confined`, it must belong to that namespace. */
export async function endpointFor(
  client: KubeClient,
  { namespace, confined }: { namespace: string; confined?: boolean },
  { host, port }: Address,
  tls: Endpoint["tls"],
): Promise<Endpoint> {
  const dialled = confined ? await confinedHost(client, namespace, host) : qualifiedHost(host, namespace);
  // A bare Service name is verified in its qualified form, because that is what the certificate lists.
  const serverName = isIP(host) || !host.includes(".") ? undefined : host;
  return { address: hostAndPort({ host: dialled, port }), tls: tls && { ...tls, serverName } };
}
