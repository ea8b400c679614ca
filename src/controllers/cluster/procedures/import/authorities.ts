/** Gives a new cluster the CAs of the EtcdCluster that it imports, so that members and clients trust both clusters. */
import { annotationOf } from "../../../../resources/cluster/annotations.ts";
import { canIssue, filesOf, idOf, readAuthorities } from "../../../../resources/cluster/tls/certificate-authorities.ts";
import { missingSecret } from "../../../../resources/secrets/certificates.ts";
import { writeSecrets } from "../../manifests/secrets.ts";
import type { ClusterState } from "../../model/state.ts";
import { blocked, type Decision } from "../../model/steps.ts";
import { secretTarget } from "../../rules/common/secrets.ts";

const checkAgainAfter = 5000;

/** It runs before the cluster has a member, so the CAs that were made for it meanwhile can simply be replaced. */
export function takeOverAuthorities(state: ClusterState): Decision | undefined {
  const { cluster, namespace, spec, tls, importSecrets, now } = state;
  const name = spec.import?.caSecret;
  if (!name) return undefined;
  const own = tls.auto?.secrets.ca;
  if (!own) {
    const message =
      "spec.import.caSecret is for a cluster whose certificates the operator issues; give this cluster the source's spec.TLS and spec.auth";
    return blocked("SourceUnsuitable", message, checkAgainAfter);
  }
  if (!importSecrets?.ca) {
    const { reason, message } = missingSecret(namespace, name);
    return blocked(reason, `${message}, as a copy of the Secret with the source's CAs`, checkAgainAfter);
  }
  const { current, next } = readAuthorities(importSecrets.ca, now) ?? {};
  if (!current || !canIssue(current) || next) {
    const problem = next
      ? "is from the middle of a CA rotation; let the source finish it, and renew any copy"
      : "holds no usable CAs; name the source's Secret <name>-ca or <name>-peers-ca, or a copy of it";
    return blocked("SecretInvalid", `Secret "${name}" ${problem}`, checkAgainAfter);
  }
  const held = tls.auto?.authorities?.current;
  if (held && idOf(held.peer.certificate) === idOf(current.peer.certificate)) return undefined;
  const files = filesOf({ current, request: annotationOf(cluster, "rotateCa") });
  const write = writeSecrets([{ ...secretTarget(state, own.metadata.name, own, "authorities"), files }]);
  return { ...write, reason: "Certifying", message: `take over the CAs in Secret ${name}` };
}
