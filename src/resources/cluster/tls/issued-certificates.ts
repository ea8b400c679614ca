/** What each certificate of `spec.TLS.auto` must contain, and when it is due for renewal. */
import type { X509Certificate } from "node:crypto";
import { defaultDuration } from "../../../api/tls-policy.ts";
import { milliseconds } from "../../../api/units.ts";
import { clientServiceName, type Named } from "../addresses.ts";
import { memberServiceNames, serviceAddresses } from "../client-service.ts";
import type { Side } from "./certificate-authorities.ts";

export const uses = ["peer", "server", "operator", "client"] as const;
export type Use = (typeof uses)[number];

export interface Leaf {
  side: Side;
  /** etcd treats the common name as a user name, so only the operator's certificate has one. */
  commonName?: string;
  /** The subject alternative names. A certificate without any can only be used by a client. */
  names: string[];
  life: number;
}

/** Certificates are valid from this long before they are issued, in case a node's clock is behind. */
export const backdating = 60_000;

/** A kubelet takes up to 90 s to refresh a mounted Secret. */
export const refreshDelay = 120_000;

export const durationOf = ({ spec }: Named) => milliseconds(spec.TLS?.auto?.duration ?? defaultDuration);

export const renewalAge = (cluster: Named) => Math.round((durationOf(cluster) * 2) / 3);

export const issuedAt = ({ validFromDate }: X509Certificate) => validFromDate.getTime() + backdating;

export const renewalOf = (cluster: Named, certificate: X509Certificate) => issuedAt(certificate) + renewalAge(cluster);

export function leafFor(cluster: Named, use: Use): Leaf {
  const { name, namespace, spec } = cluster;
  const life = Math.max(durationOf(cluster), renewalAge(cluster) + refreshDelay);
  const inFull = (host: string) =>
    ["", spec.pod?.ClusterDomain || ".cluster.local"].map((domain) => `${host}.${namespace}.svc${domain}`);
  const members = inFull(`*.${name}`);
  const services = [clientServiceName(name), name, ...memberServiceNames(cluster)].flatMap((host) => [
    host,
    `${host}.${namespace}`,
    ...inFull(host),
  ]);
  const served = [
    ...members,
    ...services,
    "localhost",
    "127.0.0.1",
    "::1",
    ...(spec.TLS?.auto?.extraSANs ?? []),
    ...serviceAddresses(cluster),
  ];
  const leaves: Record<Use, Omit<Leaf, "life">> = {
    peer: { side: "peer", names: members },
    server: { side: "client", names: [...new Set(served)] },
    operator: { side: "client", names: [], commonName: "root" },
    client: { side: "client", names: [] },
  };
  return { ...leaves[use], life };
}
