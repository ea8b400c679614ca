/** Keeps the Secret of `TLS.auto.signer`, with which another program issues client certificates of its own. */
import { isDeepStrictEqual } from "node:util";
import { signerSecret } from "../../../../api/tls-policy.ts";
import { isIssued } from "../../../../resources/cluster/annotations.ts";
import { isIssuedBy, textOf } from "../../../../resources/cluster/tls/certificate-authorities.ts";
import { secrets } from "../../../../runtime/kube/resources.ts";
import { writeSecrets } from "../../manifests/secrets.ts";
import type { ClusterState } from "../../model/state.ts";
import type { Decision } from "../../model/steps.ts";
import { reconcileSecretOwners, secretConflict, secretTarget } from "../common/secrets.ts";

const reason = "Certifying";

/** Signers take the first certificate of the file for the issuer, and pass the whole file on to their clients. */
function filesFor({ tls: { auto, operator } }: ClusterState): Record<string, string> | undefined {
  const issuer = auto?.authorities?.current.client;
  if (!issuer?.key || !operator || !isIssuedBy(operator, issuer)) return undefined;
  return {
    "ca.crt": [...new Set([issuer.certificate, ...operator.authorities].map(String))].join(""),
    "ca.key": issuer.key,
    "tls.crt": textOf(auto?.secrets.operator, "tls.crt"),
    "tls.key": textOf(auto?.secrets.operator, "tls.key"),
  };
}

export function reconcileSigner(state: ClusterState): Decision | undefined {
  const { spec, stored, signer, dropped } = state;
  const name = signerSecret(state.name);
  const why = (verb: string) => ({ reason, message: `${verb} Secret ${name}` }) as const;
  if (!spec.TLS?.auto?.signer) {
    if (!stored.signerSecret || dropped?.includes("TLS")) return undefined;
    if (signer && isIssued(signer))
      return { kind: "delete", subjects: [{ resource: secrets, object: signer }], ...why("delete") };
    return { kind: "record", change: { signerSecret: undefined }, bookkeeping: true, ...why("forget") };
  }
  if (!stored.signerSecret) return { kind: "record", change: { signerSecret: name }, ...why("prepare") };
  const [files, found] = [filesFor(state), [signer ?? []].flat()];
  const held = Object.fromEntries(Object.keys(signer?.data ?? {}).map((key) => [key, textOf(signer, key)]));
  const obstacle = secretConflict(state, found, reason);
  if (obstacle || !files || isDeepStrictEqual(held, files)) return obstacle ?? reconcileSecretOwners(state, found);
  return { ...writeSecrets([{ ...secretTarget(state, name, signer, "signer"), files }]), ...why("write") };
}
