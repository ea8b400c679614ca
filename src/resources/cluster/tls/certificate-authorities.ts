/**
 * The certificate authorities (CAs) of `spec.TLS.auto`, and how the CA Secret stores them. Peers and clients have
 * separate CAs because the peer port requires no login, so it must not accept an application's certificate.
 */
import { createPrivateKey, X509Certificate } from "node:crypto";
import { timestamp } from "../../../api/kind.ts";
import type { Secret } from "../../../framework/index.ts";
import type { Certified } from "../../secrets/certificates.ts";

export interface CertificateAuthority {
  certificate: X509Certificate;
  /** Absent where the CA Secret was lost, and only the certificate could be found again. */
  key?: string;
}

export const sides = ["client", "peer"] as const;
export type Side = (typeof sides)[number];
export type Generation = Record<Side, CertificateAuthority>;

export interface CertificateAuthorities {
  /** Still trusted, for the members and clients that have not loaded a new certificate yet. */
  previous?: Generation;
  /** Issues certificates. */
  current: Generation;
  /** Already trusted. It starts to issue certificates once every member and client trusts it. */
  next?: Generation;
  /** When every Secret had been updated for the current stage of a rotation. */
  since?: number;
  /** The value of the `rotate-ca` annotation that was last acted on. */
  request?: string;
}

const ages = ["previous", "current", "next"] as const;

export const idOf = ({ fingerprint256 }: X509Certificate) =>
  fingerprint256.replaceAll(":", "").slice(0, 12).toLowerCase();

export const isIssuedBy = ({ certificate }: Certified, authority: CertificateAuthority) =>
  certificate.verify(authority.certificate.publicKey);

/** Lists the oldest CA first, so that the file stays the same when the next generation becomes the current one. */
export const bundleOf = (authorities: CertificateAuthorities, side: Side) =>
  ages.map((age) => authorities[age]?.[side].certificate.toString() ?? "").join("");

export const textOf = (secret: Secret | undefined, key: string) =>
  Buffer.from(secret?.data?.[key] ?? "", "base64").toString();

function authorityIn(secret: Secret, stem: string, now: number): CertificateAuthority | undefined {
  try {
    const certificate = new X509Certificate(textOf(secret, `${stem}.crt`));
    const key = textOf(secret, `${stem}.key`);
    const signs = key && now < certificate.validToDate.getTime() && certificate.checkPrivateKey(createPrivateKey(key));
    return { certificate, key: signs ? key : undefined };
  } catch {
    return undefined;
  }
}

export const canIssue = (generation: Generation) => sides.every((side) => generation[side].key);

/** Returns undefined if the Secret is too damaged to use, which is treated as if it were missing. */
export function readAuthorities(secret: Secret, now: number): CertificateAuthorities | undefined {
  const [previous, current, next] = ages.map((age) => {
    const [client, peer] = sides.map((side) => authorityIn(secret, `${age}-${side}`, now));
    return client && peer && { client, peer };
  });
  return (
    current && {
      previous,
      current,
      next: next && canIssue(next) ? next : undefined,
      since: Date.parse(textOf(secret, "since")) || undefined,
      request: textOf(secret, "request") || undefined,
    }
  );
}

export function filesOf(authorities: CertificateAuthorities): Record<string, string> {
  const { since, request } = authorities;
  const files: Record<string, string> = { ...(since && { since: timestamp(since) }), ...(request && { request }) };
  for (const age of ages) {
    for (const side of sides) {
      const { certificate, key } = authorities[age]?.[side] ?? {};
      if (certificate) files[`${age}-${side}.crt`] = certificate.toString();
      if (key && age !== "previous") files[`${age}-${side}.key`] = key;
    }
  }
  return files;
}

/**
 * Recovers the CA certificates that issued the members' certificates from the members' Secrets. The keys are not there.
 */
export function salvage(server: Certified | undefined, peers: Certified | undefined): Generation | undefined {
  const [client, peer] = [server, peers].map((leaf) =>
    leaf?.authorities.map((certificate) => ({ certificate })).find((authority) => isIssuedBy(leaf, authority)),
  );
  return client && peer && { client, peer };
}
