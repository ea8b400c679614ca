/** A cluster's TLS Secrets, as they were read. */
import type { Explanation } from "../../../api/reasons.ts";
import type { SecretNames, TlsPolicy } from "../../../api/tls-policy.ts";
import type { Secret } from "../../../framework/index.ts";
import type { Certified } from "../../secrets/certificates.ts";
import type { CertificateAuthorities } from "./certificate-authorities.ts";
import type { Use } from "./issued-certificates.ts";

export interface Certificates {
  peer?: Certified;
  server?: Certified;
  operator?: Certified;
}

/** The Secrets that the operator issues, and what could be parsed from them. They may be for peers alone. */
export interface Issued {
  names: SecretNames & { ca: string };
  /** Every Secret that has one of the expected names, even if the operator did not create it. */
  secrets: Partial<Record<Use | "ca", Secret>>;
  leaves: Partial<Record<Use, Certified>>;
  authorities?: CertificateAuthorities;
}

export interface Tls extends Certificates {
  /** Every Secret that the spec names could be read, so Pods can be built. */
  complete: boolean;
  problem?: Explanation;
  /** A fault that only clients of etcd's JSON gateway meet. */
  gatewayProblem?: Explanation;
  auto?: Issued;
  /** Other kinds of TLS than the spec's, which members still run with. */
  earlier?: TlsSettings[];
}

export const issuesForClients = ({ auto }: Tls) => auto?.names.server !== undefined;

/** A policy, and what its Secrets hold. */
export interface TlsSettings {
  policy: TlsPolicy;
  tls: Tls;
}
