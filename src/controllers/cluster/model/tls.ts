/** A cluster's TLS Secrets, as they were read. */
import type { Explanation } from "../../../api/reasons.ts";
import type { TlsPolicy } from "../../../api/tls-policy.ts";
import type { Secret } from "../../../framework/index.ts";
import type { Certified } from "../../shared/certificates.ts";
import type { CertificateAuthorities } from "./certificate-authorities.ts";
import type { Use } from "./certificates.ts";

export interface Certificates {
  peer?: Certified;
  server?: Certified;
  operator?: Certified;
}

/** The Secrets of `spec.TLS.auto` that exist, and what could be parsed from them. */
export interface Issued {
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

/** A policy, and what its Secrets hold. */
export interface TlsSettings {
  policy: TlsPolicy;
  tls: Tls;
}
