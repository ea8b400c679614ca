import type { Pod, Service } from "../../runtime/kube/objects.ts";
import { clientServiceName, type Named, podAddress, ports } from "./addresses.ts";
import { annotationOf, slotLabel } from "./annotations.ts";

/** The addresses that `spec.service` gives a cluster, besides the name of its client Service. */

interface Objects extends Named {
  services?: Service[];
  members?: { pod?: { object: Pod } }[];
}

const clientServiceOf = ({ name, services }: Objects) =>
  services?.find(({ metadata }) => metadata.name === clientServiceName(name));

export const slotOfService = ({ spec }: Service) => spec?.selector?.[slotLabel];

/** Clients may have been given these names, so leaving the field out does not remove them. */
export function memberServiceNames({ name, spec, services = [] }: Objects): string[] {
  const isWanted = spec.service?.perMember ?? services.some((service) => slotOfService(service) !== undefined);
  return isWanted ? Array.from({ length: spec.size }, (_, slot) => `${clientServiceName(name)}-${slot}`) : [];
}

const loadBalancerHosts = (service: Service | undefined) =>
  service?.status?.loadBalancer?.ingress?.flatMap(({ hostname, ip }) => [hostname ?? [], ip ?? []].flat()) ?? [];

/** The kubelet replaces this variable with the address of the Pod's node. */
export const nodeAddressVariable = "NODE_ADDRESS";

/**
 * The `host:port` that members advertise in place of their own names, because clients that sync their endpoints
 * connect to what is advertised.
 */
export function advertisedAddress(objects: Objects): string | undefined {
  const { type = "ClusterIP" } = objects.spec.service ?? {};
  if (type === "ClusterIP") return undefined;
  const service = clientServiceOf(objects);
  const [host] = loadBalancerHosts(service);
  const nodePort = service?.spec?.ports?.find(({ port }) => port === ports.client)?.nodePort;
  if (type === "LoadBalancer" && host) return podAddress(host);
  if (type === "NodePort" && nodePort) {
    return service?.spec?.ipFamilies?.[0] === "IPv6"
      ? `[$(${nodeAddressVariable})]:${nodePort}`
      : `$(${nodeAddressVariable}):${nodePort}`;
  }
  // The Service has no address at the moment, which is no reason to restart a member.
  return objects.members?.map(({ pod }) => annotationOf(pod?.object, "advertises")).find(Boolean);
}

/** The addresses that an automatic server certificate carries for `spec.service`. */
export function serviceAddresses(objects: Objects): string[] {
  const { service: policy } = objects.spec;
  if (!policy) return [];
  const service = clientServiceOf(objects);
  const nodes =
    policy.type === "NodePort" ? objects.members?.flatMap(({ pod }) => pod?.object.status?.hostIP ?? []) : [];
  return [...(service?.spec?.clusterIPs ?? []), ...loadBalancerHosts(service), ...(nodes ?? [])].sort();
}
