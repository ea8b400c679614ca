/** Builds an EtcdUser's Secret. What is in it stays, for as long as it works. */
import { randomBytes } from "node:crypto";
import { ExplainedError, explained } from "../../api/reasons.ts";
import { controllerReference, type Secret } from "../../framework/index.ts";
import { annotationKeys, annotationOf } from "../../resources/cluster/annotations.ts";
import { controllerOf } from "../../resources/cluster/ownership.ts";
import { isIssuedBy, textOf } from "../../resources/cluster/tls/certificate-authorities.ts";
import { issuedAt } from "../../resources/cluster/tls/issued-certificates.ts";
import { type EtcdUser, users } from "../../resources/kinds.ts";
import { type Certified, certifiedBy, classicKeys } from "../../resources/secrets/certificates.ts";
import { passwordIn } from "../../resources/secrets/passwords.ts";
import { type Admission, loginStem } from "../../resources/users/admission.ts";
import type { Connection, Issuer } from "../../resources/users/offer.ts";
import { apiVersionOf } from "../../runtime/kube/resources.ts";

type Files = Record<string, string>;

export const holdsLogin = (secret: Secret | undefined, { name }: Admission) => annotationOf(secret, "login") === name;

/** Whether the operator made the Secret for this EtcdUser, or for an earlier one of its name. */
export const isSecretOf = (secret: Secret, user: EtcdUser) =>
  Boolean(annotationOf(secret, "login")?.startsWith(loginStem(user))) &&
  (controllerOf(secret)?.name ?? user.metadata.name) === user.metadata.name;

function certificateIn(secret: Secret | undefined): Certified | undefined {
  const { "tls.crt": cert = "", "tls.key": key = "" } = secret?.data ?? {};
  try {
    return secret && certifiedBy({ ...secret, data: { "tls.crt": cert, "tls.key": key, "ca.crt": cert } }, "");
  } catch (error) {
    if (error instanceof ExplainedError) return undefined;
    throw error;
  }
}

/** A user with a password gets a certificate without a common name, because etcd's JSON gateway refuses any other. */
async function certificateFor(admission: Admission, issuer: Issuer, held: Secret | undefined, now: number) {
  const { authority, life, renewalAge } = issuer;
  const commonName = admission.hasPassword ? undefined : admission.name;
  const present = certificateIn(held);
  if (present && present.certificate.toLegacyObject().subject.CN === commonName) {
    const { validFromDate, validToDate } = present.certificate;
    const renewAt = issuedAt(present.certificate) + renewalAge;
    const isValid = now >= validFromDate.getTime() && now < validToDate.getTime();
    const pair = { "tls.crt": textOf(held, "tls.crt"), "tls.key": textOf(held, "tls.key") };
    if (isValid && !authority.key) return { pair };
    // The duration may have been raised since, so the certificate's own life counts too.
    const due = Math.min(renewAt, (issuedAt(present.certificate) + 2 * validToDate.getTime()) / 3);
    if (isValid && now < due && !present.flaw && isIssuedBy(present, authority)) return { pair, renewAt: due };
  }
  if (!authority.key) {
    const { reason, message } = explained("RenewalDelayed", "the cluster's CA cannot issue a certificate yet");
    throw new ExplainedError(reason, message);
  }
  const { newLeaf } = await import("../../resources/cluster/tls/issue.ts");
  const leaf = { side: "client" as const, commonName, names: [], life };
  return { pair: await newLeaf(authority, admission.name, leaf, now), renewAt: now + renewalAge };
}

/** A person may put a password of their own into the Secret, or remove it to get a new one. */
function passwordFor(held: Secret | undefined): string {
  if (held?.data?.["password"] === undefined) return randomBytes(16).toString("hex");
  const password = passwordIn(held, held.metadata.namespace ?? "", held.metadata.name);
  if (typeof password !== "string") throw new ExplainedError(password.reason, password.message);
  return password;
}

/** The CoreOS operator's key names, which HyperShift and Cilium expect. */
function withClassicKeys(files: Files): Files {
  const { cert, key, ca } = classicKeys("etcd-client");
  const all = { ...files, [cert]: files["tls.crt"], [key]: files["tls.key"], [ca]: files["ca.crt"] };
  return Object.fromEntries(Object.entries(all).flatMap(([name, text]) => (text ? [[name, text]] : [])));
}

/** `held` is the Secret that has this login so far, whatever its name. */
export async function secretFor(
  admission: Admission,
  { endpoints, trusted, issuer }: Connection,
  { name, held, now }: { name: string; held: Secret | undefined; now: number },
): Promise<{ secret: Secret; renewAt?: number }> {
  const { user, hasPassword } = admission;
  const { pair, renewAt } = (issuer && (await certificateFor(admission, issuer, held, now))) ?? {};
  const files = withClassicKeys({
    endpoints: endpoints.join(","),
    "ca.crt": trusted,
    ...pair,
    ...(hasPassword && { username: admission.name, password: admission.ofPrimary?.password ?? passwordFor(held) }),
  });
  const owner = controllerReference({ ...user, apiVersion: apiVersionOf(users), kind: users.kind });
  const metadata = {
    name,
    namespace: user.metadata.namespace,
    annotations: { [annotationKeys.login]: admission.name },
    ownerReferences: [{ ...owner, blockOwnerDeletion: undefined }],
  };
  const data = Object.entries(files).map(([key, text]) => [key, Buffer.from(text).toString("base64")] as const);
  return { secret: { metadata, data: Object.fromEntries(data) }, renewAt };
}
