/** The source's side of an import from one EtcdCluster into another. */
import type { ClusterSpec } from "../../../../api/cluster.ts";
import { explained } from "../../../../api/reasons.ts";
import { canAbandon } from "../../../../api/rebuild.ts";
import { leafFor } from "../../../../resources/cluster/tls/issued-certificates.ts";
import type { Observation } from "../../model/observation.ts";
import type { Procedure } from "../../model/procedure.ts";
import { type ClusterState, underWay } from "../../model/state.ts";
import { blocked, type Step, wait, type Wait } from "../../model/steps.ts";
import { importRecordStep } from "../import/record.ts";
import { confirmRecoveryCommand, isRecoveryConfirmed } from "../rebuild/stop-proof.ts";

/** Once its last member has been removed, the source can no longer ask etcd what became of it. */
function recordSuccessor(state: ClusterState): Step | undefined {
  const { successor, stored } = state;
  if (underWay(state, "Import") || successor === stored.import?.successor) return undefined;
  const message = successor ? `leave the membership to EtcdCluster ${successor}` : "manage the membership again";
  return { ...importRecordStep(state, { successor }), reason: "HandingOver", message };
}

function reportHandover(state: ClusterState): Wait {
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

/** The successor's Service leads to a source of one member through a gateway, and clients then see this certificate. */
function withSuccessorNames(spec: ClusterSpec, successor: string): ClusterSpec {
  if (!spec.TLS?.auto) return spec;
  const [namespace = "", name = ""] = successor.split("/");
  const extraSANs = leafFor({ name, namespace, spec }, "server").names;
  return { ...spec, TLS: { ...spec.TLS, auto: { ...spec.TLS.auto, extraSANs } } };
}

/** A person may give the successor up for lost, and rebuild this cluster from its own data. */
const isTakenBack = (state: Observation) =>
  (state.stored.rebuild && !canAbandon(state.stored.rebuild)) || (!state.quorum && isRecoveryConfirmed(state));

export const handover: Procedure = {
  name: "Handover",
  title: "the handover",
  // The successor does the work, so nothing here holds it back.
  effect: "keepRecords",
  assess(state) {
    const { spec, members, successor } = state;
    if (!successor || isTakenBack(state)) return undefined;
    return { spec: withSuccessorNames(spec, successor), shared: { otherVoters: [], size: members.length } };
  },
  progress: (state) =>
    state.successor
      ? { phase: isTakenBack(state) ? "TakingBack" : "HandingOver", subject: state.successor }
      : undefined,
  resume: ({ subject: successor }) => ({ import: { successor } }),
  rules: { keepRecords: [recordSuccessor] },
  steps: (phase) => (phase === "HandingOver" ? { startMembers: [reportHandover] } : {}),
};
