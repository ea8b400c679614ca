/** The source's side of an import from one EtcdCluster into another. */
import { explained } from "../../../../api/reasons.ts";
import { leafFor } from "../../../../resources/cluster/tls/issued-certificates.ts";
import type { ClusterState } from "../../model/state.ts";
import { blocked, type Step, wait, type Wait } from "../../model/steps.ts";
import { confirmRecoveryCommand } from "../rebuild/stop-proof.ts";
import { importRecordStep } from "./record.ts";

/** Once its last member has been removed, the source can no longer ask etcd what became of it. */
export function recordSuccessor(state: ClusterState): Step {
  const { successor } = state;
  const message = successor ? `leave the membership to EtcdCluster ${successor}` : "manage the membership again";
  return { ...importRecordStep(state, { successor }), reason: "HandingOver", message };
}

/** The successor's Service leads to a source of one member through a gateway, and clients then see this certificate. */
export function withSuccessorNames(state: ClusterState): ClusterState {
  const { spec, successor = "" } = state;
  if (!spec.TLS?.auto) return state;
  const [namespace = "", name = ""] = successor.split("/");
  const extraSANs = leafFor({ name, namespace, spec }, "server").names;
  return { ...state, spec: { ...spec, TLS: { ...spec.TLS, auto: { ...spec.TLS.auto, extraSANs } } } };
}

export function reportHandover(state: ClusterState): Wait {
  const { quorum, successor } = state;
  if (quorum) {
    const message = `EtcdCluster ${successor} is importing this cluster, so no member is added, replaced or restarted; if it no longer exists, remove its members with etcdctl member remove`;
    return wait("HandingOver", message, 1000);
  }
  const { message } = explained(
    "HandedOver",
    `EtcdCluster ${successor} was importing this cluster, and no member of this one serves`,
  );
  const ifLost = `Only if that cluster is lost, rebuild this one from its own data: ${confirmRecoveryCommand(state)}`;
  return blocked("HandedOver", `${message}. ${ifLost}`, 3000);
}
