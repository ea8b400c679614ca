/**
 * What the cluster controller tells the user controller after each reconcile. Hundreds of users share it, so that none
 * has to read the cluster, its CA or etcd.
 */
import type { Explanation } from "../../api/reasons.ts";
import type { ObjectRef } from "../../runtime/kube/objects.ts";
import type { CertificateAuthority } from "../cluster/tls/certificate-authorities.ts";
import type { EtcdUser } from "../kinds.ts";
import type { Admission } from "./admission.ts";

export interface Issuer {
  /** Without a key, no certificate can be issued at the moment, and those that there are must be kept. */
  authority: CertificateAuthority;
  /** How long a certificate lasts, and the age at which it is renewed. */
  life: number;
  renewalAge: number;
}

export interface Connection {
  endpoints: string[];
  /** The CAs of every certificate that a member may show, in PEM form. It is empty without client TLS. */
  trusted: string;
  issuer?: Issuer;
  /** Whether the members demand a certificate from clients, and whether that may be one of the issuer's. */
  demands?: "issued" | "provided";
}

export interface Grant extends Admission {
  /** Whether etcd has the login as it is described here. It is absent while that cannot be read. */
  isApplied?: boolean;
}

export interface Offer {
  /** By the EtcdUser's UID. */
  grants: Map<string, Grant>;
  connection: Connection;
  /** Why no Secret may be changed at the moment. */
  hold?: Explanation;
  /** Why a user gets no first Secret yet. Its application's Pod then waits for it, instead of crashing. */
  closed?: Explanation;
}

/** What the cluster controller needs of the user controller. */
export interface UserLink {
  usersOf(cluster: ObjectRef): EtcdUser[];
  /** Calls `wake` with the cluster of each user that has come, gone or changed. */
  onChange(wake: (cluster: ObjectRef) => void): void;
  /** The offer holds until the next one, or until `term` ends. */
  publish(cluster: ObjectRef, offer: Offer | undefined, term: AbortSignal): void;
}
